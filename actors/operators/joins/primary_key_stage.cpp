#include <weir/actors/operators/joins/primary_key_stage.hpp>

#include <weir/actors/operators/joins/newest_changes.hpp>
#include <weir/actors/operators/windows/row_groups.hpp>
#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

/// Keeps only each row's join key. The row itself is stored once, by the next stage.
class primary_key_stage final : public stream_operator {
public:
  primary_key_stage(operator_context& context, const stream_info& changes, key_columns join_key)
      : context_{context}, deleted_{changes.changelog.value().deleted}, join_key_{std::move(
                                                                            join_key)},
        key_parts_(changes.columns.size()), primary_keys_{changes.changelog.value().key},
        join_keys_{std::in_place, context} {
    for (std::size_t part = 0; part < join_key_.size(); ++part) key_parts_[join_key_[part]] = part;
  }

  step restore(restored_state& from) override {
    join_keys_->restore(keyed_restore_for(context_, from));
    co_await compact_all(context_, *join_keys_);
  }

  step on_batch(std::size_t /*input*/, const batch& rows) override {
    const std::span<const keyed_record> changes = primary_keys_.of(rows.records);
    for (std::size_t index = 0; index < changes.size(); ++index) {
      prefetch_ahead(join_keys_.value(), changes, index);
      apply(changes[index]);
      if (context_.full()) co_await context_.room();
    }
    co_await compact_all(context_, join_keys_.value());
  }

  step on_frontier(std::span<const frontier> inputs) override {
    if (inputs[0].watermark == end_of_time) join_keys_.reset();
    if (join_keys_) co_await join_keys_->forget_before(inputs[0].watermark);
  }

  void save(snapshot& to) override {
    if (join_keys_) join_keys_->save(to);
  }

  [[nodiscard]] std::size_t state_rows() const override {
    return join_keys_ ? join_keys_->size() : 0;
  }

  void count(counters& into) const override { into["overtaken_changes"] += overtaken_; }

private:
  void apply(const keyed_record& change) {
    const row_view row = change.row.row();
    new_key_.clear();
    if (!is_deletion(row, deleted_)) write_key(row, join_key_, row_writer{new_key_});
    if (!join_keys_->apply(change, new_key_.view(), &old_key_)) {
      ++overtaken_;
      return;
    }
    batch_builder& out = context_.out();
    if (!old_key_.empty() && old_key_.view() != new_key_.view()) {
      out.row().text("-");
      cell_reader cells = row.cells();
      for (const std::optional<std::size_t>& part : key_parts_) {
        const cell value = cells.next();
        out.row().add(part ? row_view{old_key_.view()}[*part] : value);
      }
      out.finish_row(change.row.time, change.row.rank);
    }
    if (!new_key_.empty()) {
      out.row().text("+").cells(row);
      out.finish_row(change.row.time, change.row.rank);
    }
  }

  operator_context& context_;
  std::optional<std::size_t> deleted_;
  key_columns join_key_;

  /// For each column, its place in the join key.
  projection::picks key_parts_;
  keyed_records primary_keys_;

  /// By primary key. Dropped once no change can come.
  std::optional<newest_changes> join_keys_;

  std::uint64_t overtaken_ = 0;
  byte_buffer old_key_;
  byte_buffer new_key_;
};

} // namespace

stream_id add_primary_key_stage(plan& job, const stage& join, std::size_t side) {
  const edge& input = join.inputs[side];
  const stream_info changes = job.stream(input.from);
  if (find_column(changes.columns, op_column)) {
    throw error{errc::invalid_job,
                fmt::format("'{}': '{}' has a column '{}', a name that the join needs for itself; "
                            "leave it out of the source's columns",
                            join.name, changes.name, op_column)};
  }
  stream_info result = changes;
  result.name = join.name + (side == left_side ? "/left" : "/right");
  result.columns.insert(result.columns.begin(), {op_column, column_type::text});
  result.changelog = {.key = changes.changelog.value().key, .op = 0};
  for (std::size_t& part : result.changelog->key) ++part;

  const auto make = [changes, join_key = input.key](operator_context& context) {
    return std::make_unique<primary_key_stage>(context, changes, join_key);
  };
  stage first{
      .name = result.name,
      .type = join.type,
      .settings = {{"join key", describe_key(changes.columns, input.key)}},
      .inputs = {{.from = input.from, .route = routing::by_key, .key = changes.changelog->key}},
      .outputs = {result},
      .spec = operator_spec{
          .make = make, .stateful = true, .changelog_inputs = {0}, .align = {.enabled = false}}};
  describe_changelog(changes, first.settings);
  return job.add(std::move(first));
}

} // namespace weir
