#include <weir/runtime/connectors/keyed/view_key_stage.hpp>

#include <weir/actors/operators/joins/join_state.hpp>
#include <weir/actors/operators/windows/row_groups.hpp>
#include <weir/state/keyed/keyed_store.hpp>

namespace weir {
namespace {

/// A key that has a row downstream is stored. Its value is a null, and a cell for each `+` that
/// waits. The row downstream need not be kept: a `-` that matches none of those must be its own.
class view_key_stage final : public stream_operator {
public:
  view_key_stage(operator_context& context, const key_columns& key, std::size_t op)
      : context_{context}, keys_{key}, op_{op} {
    taken_.emplace(context.blocks(), "taken", keyed_options_for(context));
  }

  step restore(restored_state& from) override {
    taken_->restore(keyed_restore_for(context_, from));
    co_await compact_all(context_, *taken_);
  }

  step on_batch(std::size_t /*input*/, const batch& rows) override {
    for (const keyed_record& change : keys_.of(rows.records)) {
      change.row.row()[op_].bytes == "-" ? take_back(change) : add(change);
      if (context_.full()) co_await context_.room();
    }
    co_await compact_all(context_, taken_.value());
  }

  step on_frontier(std::span<const frontier> inputs) override {
    if (inputs[0].watermark == end_of_time) taken_.reset();
    co_return;
  }

  void save(snapshot& to) override {
    if (taken_) taken_->save(to);
  }

  [[nodiscard]] std::size_t state_rows() const override { return taken_ ? taken_->size() : 0; }

private:
  void add(const keyed_record& change) {
    value_.clear();
    if (const auto stored = taken_.value().get(change.key)) {
      row_writer{value_}.cells(row_view{*stored}).text(change.row.row().bytes());
    } else {
      row_writer{value_}.null();
      context_.out().add(change.row);
    }
    taken_.value().put(change.key, value_.view());
  }

  void take_back(const keyed_record& change) {
    keyed_store& taken = taken_.value();
    cell_reader cells{taken.get(change.key).value_or("")};
    waiting_.clear();
    for (cells.skip(1); !cells.done();) waiting_.emplace_back(cells.next().bytes);

    auto leaving = std::ranges::find_if(
        waiting_, [&](row_view added) { return is_taken_back(added, change.row.row()); });
    if (leaving == waiting_.end()) {
      context_.out().add(change.row);
      if (waiting_.empty()) {
        taken.erase(change.key);
        return;
      }
      leaving = waiting_.begin();
      context_.out().row().cells(*leaving);
      context_.out().finish_row(change.row.time, change.row.rank);
    }
    waiting_.erase(leaving);
    value_.clear();
    row_writer{value_}.null();
    for (const row_view each : waiting_) row_writer{value_}.text(each.bytes());
    taken.put(change.key, value_.view());
  }

  [[nodiscard]] bool is_taken_back(row_view added, row_view removal) const {
    cell_reader one = added.cells();
    cell_reader other = removal.cells();
    for (std::size_t column = 0; !one.done(); ++column) {
      if (one.next() != other.next() && column != op_) return false;
    }
    return true;
  }

  operator_context& context_;
  keyed_records keys_;
  std::size_t op_;

  /// Dropped once no change can come.
  std::optional<keyed_store> taken_;

  std::vector<row_view> waiting_;
  byte_buffer value_;
};

} // namespace

stream_id add_view_key_stage(plan& job, const std::string& sink, stream_id from,
                             const key_columns& key) {
  stream_info view = job.stream(from);
  view.name = sink + "/key";
  const auto make = [key, op = view.changelog.value().op.value()](operator_context& context) {
    return std::make_unique<view_key_stage>(context, key, op);
  };
  const operator_spec spec{
      .make = make, .stateful = true, .changelog_inputs = {0}, .align = {.enabled = false}};
  return job.add({.name = view.name,
                  .type = "view_key",
                  .settings = {{"key", describe_key(view.columns, key)}},
                  .inputs = {{.from = from, .route = routing::by_key, .key = key}},
                  .outputs = {view},
                  .spec = spec});
}

} // namespace weir
