#include <weir/runtime/connectors/keyed/newest_stage.hpp>

#include <weir/actors/operators/joins/newest_changes.hpp>
#include <weir/actors/operators/windows/row_groups.hpp>

#include <algorithm>

namespace weir {
namespace {

class newest_stage final : public stream_operator {
public:
  newest_stage(operator_context& context, const key_columns& key)
      : context_{context}, keys_{key}, newest_{std::in_place, context} {}

  step restore(restored_state& from) override {
    newest_->restore(keyed_restore_for(context_, from));
    co_await compact_all(context_, *newest_);
  }

  step on_batch(std::size_t /*input*/, const batch& rows) override {
    for (const keyed_record& change : keys_.of(rows.records)) {
      // Stored as if each were a deletion: only its time matters, and only until the watermark.
      if (newest_->apply(change, {}, nullptr)) context_.out().add(change.row);
      if (context_.full()) co_await context_.room();
    }
    co_await compact_all(context_, newest_.value());
  }

  step on_frontier(std::span<const frontier> inputs) override {
    if (inputs[0].watermark == end_of_time) newest_.reset();
    if (newest_) co_await newest_->forget_before(inputs[0].watermark);
  }

  void save(snapshot& to) override {
    if (newest_) newest_->save(to);
  }

  [[nodiscard]] std::size_t state_rows() const override { return newest_ ? newest_->size() : 0; }

private:
  operator_context& context_;
  keyed_records keys_;
  std::optional<newest_changes> newest_;
};

} // namespace

std::vector<std::string> with_change_marks(const stream_info& from,
                                           std::vector<std::string> chosen) {
  if (chosen.empty() || !from.changelog) return chosen;
  const auto keep = [&](std::size_t index) {
    const std::string& name = from.columns[index].name;
    if (std::ranges::find(chosen, name) == chosen.end()) chosen.push_back(name);
  };
  std::ranges::for_each(from.changelog->key, keep);
  if (from.changelog->op) keep(*from.changelog->op);
  if (from.changelog->deleted) keep(*from.changelog->deleted);
  return chosen;
}

stream_id add_newest_stage(plan& job, const std::string& sink, stream_id from) {
  stream_info changes = job.stream(from);
  changes.name = sink + "/newest";
  const key_columns key = changes.changelog.value().key;
  const auto make = [key](operator_context& context) {
    return std::make_unique<newest_stage>(context, key);
  };
  return job.add(
      {.name = changes.name,
       .type = "newest",
       .settings = {{"key", describe_key(changes.columns, key)}},
       .inputs = {{.from = from, .route = routing::by_key, .key = key}},
       .outputs = {changes},
       .spec = operator_spec{
           .make = make, .stateful = true, .changelog_inputs = {0}, .align = {.enabled = false}}});
}

} // namespace weir
