#include <weir/runtime/monitor/job_history.hpp>

#include <weir/runtime/monitor/figures.hpp>
#include <weir/runtime/monitor/json_text.hpp>

#include <algorithm>
#include <cmath>

namespace weir {
namespace {

/// A plot needs no more, and the text is a third as long.
boost::json::value in_thousandths(std::optional<double> number) {
  if (!number || !std::isfinite(*number)) return nullptr;
  return std::round(*number * 1000) / 1000;
}

boost::json::value in_thousandths(std::optional<duration> span) {
  return span ? in_thousandths(std::optional{to_seconds(*span)}) : boost::json::value{};
}

} // namespace

void job_history::add(const job_view& job) {
  const job_status& status = job.status;
  if (status.phase != job_phase::running && status.phase != job_phase::recovering) return;
  if (!points_.empty() && status.elapsed / spacing <= points_.back().elapsed / spacing) return;
  if (points_.size() == most_points) points_.pop_front();
  point& added = points_.emplace_back();
  added.elapsed = status.elapsed;
  if (status.checkpoints.completed > 0 || status.checkpoints.pending_for > duration::zero())
    added.checkpoint = std::max(status.checkpoints.latest_duration, status.checkpoints.pending_for);
  for (std::size_t stage = 0; stage < status.stages.size(); ++stage) {
    added.rates.push_back(job.loads[stage].rate);
    added.lags.push_back(status.stages[stage].type != "sink" ? job.lag_of(stage) : std::nullopt);
  }
}

std::string job_history::json() const {
  const auto column = [&](const auto& value_at) {
    boost::json::array values;
    for (const point& each : points_) values.push_back(in_thousandths(value_at(each)));
    return values;
  };
  boost::json::array stages;
  for (std::size_t stage = 0; !points_.empty() && stage < points_.back().rates.size(); ++stage) {
    boost::json::object series{
        {"rows_per_second", column([&](const point& each) { return each.rates.at(stage); })}};
    if (std::ranges::any_of(points_,
                            [&](const point& each) { return each.lags.at(stage).has_value(); }))
      series["lag_seconds"] = column([&](const point& each) { return each.lags.at(stage); });
    stages.push_back(std::move(series));
  }
  return json_text(boost::json::object{
             {"elapsed_seconds",
              column([](const point& each) { return std::optional{each.elapsed}; })},
             {"checkpoint_seconds", column([](const point& each) { return each.checkpoint; })},
             {"stages", stages}}) +
         '\n';
}

} // namespace weir
