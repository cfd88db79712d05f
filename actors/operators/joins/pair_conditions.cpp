#include <weir/actors/operators/joins/pair_conditions.hpp>

#include <weir/actors/operators/error_rows.hpp>
#include <weir/serialization/text/cell_text.hpp>

namespace weir {
namespace {

schema side_by_side(schema left, const schema& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

} // namespace

pair_conditions::pair_conditions(const schema& left, const schema& right,
                                 std::vector<expression> conditions)
    : conditions_{side_by_side(left, right), std::move(conditions), {}} {}

void pair_conditions::add(row_view left, row_view right, timestamp time, std::int64_t count) {
  pairs_.row().cells(left).cells(right);
  pairs_.finish_row(time, made_rank, count);
  left_sizes_.push_back(left.bytes().size());
}

std::span<const pair_conditions::verdict> pair_conditions::judge(batch_builder& errors,
                                                                 bool as_events) {
  verdicts_.clear();
  if (pairs_.empty()) return {};
  judged_ = pairs_.take();
  for (const record& each : judged_.records) {
    const std::string_view both = each.row().bytes();
    const std::size_t split = left_sizes_[verdicts_.size()];
    verdicts_.push_back({row_view{both.substr(0, split)}, row_view{both.substr(split)}});
  }
  left_sizes_.clear();
  for (const std::uint32_t kept : conditions_.select(judged_.records))
    verdicts_[kept].matches = true;
  for (const row_error& failure : conditions_.errors()) {
    const record& pair = judged_.records[failure.row];
    const std::string row = to_string(pair.row());
    for (std::int64_t left = as_events ? pair.count : 1; left > 0; --left) {
      errors.row().text(failure.reason).text(failure.formula).text(row);
      errors.finish_row(pair.time, made_rank, as_events ? 1 : pair.count);
    }
  }
  return verdicts_;
}

void add_conditions(const plan& job, const std::vector<expression>& conditions, stage& join) {
  if (conditions.empty()) return;
  for (const expression& each : conditions) join.settings["conditions"] += to_string(each) + ";";
  const bool retracts =
      job.stream(join.inputs[0].from).changelog || job.stream(join.inputs[1].from).changelog;
  join.outputs.push_back(error_stream(join.name, retracts));
}

std::function<std::optional<pair_conditions>()>
conditions_maker(const plan& job, const stage& join, const std::vector<expression>& conditions) {
  return [conditions, left = job.stream(join.inputs[0].from).columns,
          right = job.stream(join.inputs[1].from).columns]() -> std::optional<pair_conditions> {
    if (conditions.empty()) return std::nullopt;
    return pair_conditions{left, right, conditions};
  };
}

} // namespace weir
