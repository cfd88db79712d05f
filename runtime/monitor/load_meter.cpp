#include <weir/runtime/monitor/load_meter.hpp>

#include <weir/runtime/monitor/figures.hpp>

#include <algorithm>

namespace weir {
namespace {

constexpr duration rate_window = std::chrono::seconds{5};
constexpr duration longest_rate_window = std::chrono::seconds{30};

/// Rows that come further apart than this are measured from one arrival to the next.
constexpr duration sparse_gap = std::chrono::seconds{1};
constexpr int most_sparse_gaps = 4;

/// A share of a shorter time would make every hiccup look like overload.
constexpr duration shortest_share_window = std::chrono::seconds{1};

double per_second(std::uint64_t from, std::uint64_t to, duration span) {
  return to > from && span > duration::zero() ? static_cast<double>(to - from) / to_seconds(span)
                                              : 0;
}

/// Weighs the instances by their present input, or by their past if they take none for now.
void find_hot_key(const stage_status& stage, std::vector<double> weights, stage_load& load) {
  double total = load.rows_in;
  for (std::size_t index = 0; load.rows_in == 0 && index < weights.size(); ++index)
    total += weights[index] = static_cast<double>(stage.instances[index].rows_in);
  for (std::size_t index = 0; total > 0 && index < weights.size(); ++index) {
    const double share = stage.instances[index].hot_key_share * weights[index] / total;
    if (!(share > load.hot_key_share)) continue;
    load.hot_instance = index;
    load.hot_key_share = std::min(share, 1.0);
  }
}

} // namespace

void load_meter::series::add(const reading& latest) {
  readings_.push_back(latest);
  while (readings_.size() > 2 && latest.at - readings_[1].at >= longest_rate_window)
    readings_.pop_front();
}

duration load_meter::series::last_gap() const {
  return readings_.size() < 2 ? duration::zero() : last().at - readings_[readings_.size() - 2].at;
}

bool load_meter::series::takes_rows() const {
  return readings_.size() > 1 && last().rows_in > readings_[readings_.size() - 2].rows_in;
}

const load_meter::reading& load_meter::series::window_start() const {
  const auto found = std::find_if(readings_.rbegin(), readings_.rend(), [&](const reading& each) {
    return last().at - each.at >= rate_window;
  });
  return found == readings_.rend() ? readings_.front() : *found;
}

double load_meter::series::rate_of(std::uint64_t reading::*count) const {
  if (empty()) return 0;
  // A fixed window would catch now one arrival of a trickle, now two, and now none.
  const reading* newest = nullptr;
  const reading* oldest = nullptr;
  int gaps = -1;
  for (std::size_t index = readings_.size() - 1; index > 0 && gaps < most_sparse_gaps; --index) {
    const reading& each = readings_[index];
    if (each.*count == readings_[index - 1].*count) continue;
    if (oldest != nullptr && oldest->at - each.at <= sparse_gap) break;
    if (newest == nullptr) newest = &each;
    oldest = &each;
    ++gaps;
  }
  if (gaps > 0 && last().at - newest->at <= 2 * (newest->at - oldest->at) / gaps)
    return per_second(oldest->*count, newest->*count, newest->at - oldest->at);
  const reading& start = window_start();
  return per_second(start.*count, last().*count, last().at - start.at);
}

double load_meter::series::share_of(duration reading::*time) const {
  if (empty()) return 0;
  const reading& start = window_start();
  const duration span = std::max(last().at - start.at, shortest_share_window);
  return std::clamp(to_seconds(last().*time - start.*time) / to_seconds(span), 0.0, 1.0);
}

std::vector<stage_load> load_meter::measure(const job_status& status) {
  const bool running = status.phase == job_phase::running;
  if (std::exchange(attempt_, status.attempts) != status.attempts || !running) stages_.clear();
  stages_.resize(status.stages.size());
  std::vector<stage_load> loads(status.stages.size());
  for (std::size_t index = 0; running && index < loads.size(); ++index)
    loads[index] = measure_stage(status, status.stages[index], stages_[index]);
  return loads;
}

stage_load load_meter::measure_stage(const job_status& status, const stage_status& stage,
                                     stage_meter& meter) const {
  stage_load load;
  bool rate_known = true;
  bool hot_instance_is_held = false;
  std::vector<double> inflows;
  meter.instances.resize(stage.instances.size(), {.heard_at = status.elapsed});
  for (std::size_t index = 0; index < stage.instances.size(); ++index) {
    const instance_status& now = stage.instances[index];
    auto& [figures, heard_at] = meter.instances[index];
    // In a later attempt, the counts start from whatever was carried over.
    if (figures.empty() && attempt_ <= 1) figures.add({});
    if (now.age && (figures.empty() || *now.age > figures.last().at)) {
      figures.add({*now.age, now.rows_in, now.rows_out, now.busy, now.blocked, now.paced});
      heard_at = status.elapsed;
    }
    const duration unheard = load.unheard_for.emplace_back(status.elapsed - heard_at);
    const bool in_long_step = unheard >= notable_wait_for_report;
    rate_known = rate_known && !(in_long_step && unheard > 2 * figures.last_gap());

    load.rows_in += inflows.emplace_back(figures.rate_of(&reading::rows_in));
    load.rows_out += figures.rate_of(&reading::rows_out);
    const double paced = figures.share_of(&reading::paced);
    const double busy = in_long_step ? 1 : figures.share_of(&reading::busy) + paced;
    if (index == meter.hot_instance && now.hot_key_share > 0)
      hot_instance_is_held = in_long_step || (!figures.takes_rows() &&
                                              busy + figures.share_of(&reading::blocked) >= 0.1);
    load.paced = std::max(load.paced, paced);
    load.busy = std::clamp(busy, load.busy, 1.0);
    if (!in_long_step) load.blocked = std::max(load.blocked, figures.share_of(&reading::blocked));
  }
  find_hot_key(stage, std::move(inflows), load);
  // A key that has brought its instance to a halt has not gone, though only others get rows now.
  if (hot_instance_is_held && meter.hot_key_share > load.hot_key_share) {
    load.hot_instance = meter.hot_instance;
    load.hot_key_share =
        std::min(meter.hot_key_share, stage.instances[meter.hot_instance].hot_key_share);
  }
  meter.hot_instance = load.hot_instance;
  meter.hot_key_share = load.hot_key_share;
  load.rate = stage.type == "sink" ? load.rows_in : load.rows_out;
  if (!rate_known) load.rate.reset();
  if (stage.type == "sink") measure_commits(status.elapsed, stage, meter, load);
  return load;
}

void load_meter::measure_commits(duration now, const stage_status& sink, stage_meter& meter,
                                 stage_load& load) {
  if (meter.commits.empty() || now > meter.commits.last().at)
    meter.commits.add({.at = now, .busy = sink.commit_time});
  const duration in_finished = sink.commit_time - sink.committing_for;
  if (meter.committed.empty() || in_finished > meter.committed.last().at)
    meter.committed.add({.at = in_finished, .rows_out = sink.written});

  load.committing = meter.commits.share_of(&reading::busy);
  load.commit_takes = std::max(sink.committing_for, meter.committed.last_gap());
  load.busy = std::max(load.busy, load.committing);
  if (load.commit_takes < notable_wait_for_report || load.committing < 0.5) return;
  // The task takes rows by fits and starts; it is the commits that get rid of them.
  load.rate = meter.committed.rate_of(&reading::rows_out) * load.committing;
  if (sink.committing_for > 2 * meter.committed.last_gap()) load.rate.reset();
  if (!sink.trouble.empty()) load.rate = 0;
}

} // namespace weir
