#include <weir/actors/operators/groups/combiner.hpp>

#include <algorithm>

namespace weir {
namespace {

class combiner_stage final : public stream_operator {
public:
  combiner_stage(operator_context& context, const key_columns& key, const combining& how)
      : context_{context}, key_{key}, groups_{key}, combine_{how.make()},
        hot_rows_{std::max(how.least_rows, context.limits().batch_rows / 128)} {}

  step on_batch(std::size_t /*input*/, const batch& rows) override {
    const std::size_t given = rows.records.size();
    if (context_.instances() == 1 || given < hot_rows_) {
      context_.forward(rows, 0);
    } else if (rest_ > 0) {
      --rest_;
      context_.forward(rows, 0);
    } else if (2 * combine(rows) * context_.instances() < 3 * given) {
      // These rows would not have swamped an instance, so grouping them twice does not pay.
      rest_ = batches_of_rest;
    }
    return {};
  }

private:
  static constexpr std::size_t batches_of_rest = 31;

  /// Returns how many rows it has saved.
  std::size_t combine(const batch& rows) {
    batch cold = rows;
    for (record& each : cold.records) each.hash = hash_key(each.row(), key_);
    is_hot_.assign(cold.records.size(), 0);
    const std::size_t before = context_.out().rows();
    for (const row_groups::group& group : groups_.as_they_came(cold)) {
      if (group.rows.size() < hot_rows_) continue;
      combine_(group.rows, context_.out());
      for (const record* row : group.rows)
        is_hot_[static_cast<std::size_t>(row - cold.records.data())] = 1;
    }
    std::size_t kept = 0;
    for (std::size_t index = 0; index < is_hot_.size(); ++index) {
      if (is_hot_[index] == 0) cold.records[kept++] = cold.records[index];
    }
    cold.records.resize(kept);
    const std::size_t saved = is_hot_.size() - kept - (context_.out().rows() - before);
    context_.forward(cold, 0);
    return saved;
  }

  operator_context& context_;
  key_columns key_;
  row_groups groups_;
  group_combiner combine_;
  std::size_t hot_rows_;

  /// The batches to pass on as they are before the next try.
  std::size_t rest_ = 0;
  std::vector<char> is_hot_;
};

} // namespace

stream_id add_combiner(plan& job, const std::string& name, stream_id from, const key_columns& key,
                       combining how) {
  stream_info result = job.stream(from);
  result.name = name + "/partial";
  if (how.extra) result.columns.push_back(*how.extra);
  auto make = [key, how = std::move(how)](operator_context& context) {
    return std::make_unique<combiner_stage>(context, key, how);
  };
  return job.add({.name = name + "/partial",
                  .type = "partial",
                  .inputs = {{.from = from}},
                  .outputs = {std::move(result)},
                  .spec = operator_spec{.make = std::move(make)}});
}

} // namespace weir
