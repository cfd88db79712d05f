#include <weir/actors/event_time/aligner.hpp>

#include <algorithm>

namespace weir {
namespace {

/// For each stage up to `target`, the greatest lead that an aligned path from it to `target` needs.
std::vector<std::optional<duration>> needed_leads(const plan& job, std::size_t target) {
  std::vector<std::optional<timestamp>> ahead(target + 1);
  ahead[target] = timestamp{};
  std::vector<std::optional<duration>> leads(target + 1);
  for (std::size_t index = target + 1; index-- > 0;) {
    if (!ahead[index]) continue;
    leads[index] = ahead[index]->time_since_epoch();
    for (const edge& input : job.stages()[index].inputs) {
      if (!input.aligned) continue;
      ahead[input.from.stage] = std::max(ahead[input.from.stage].value_or(timestamp{}),
                                         shifted(*ahead[index], input.needed_lead));
    }
  }
  return leads;
}

} // namespace

watermark_aligner::watermark_aligner(dispatcher& actors, const plan& job, const layout& tasks,
                                     std::size_t stage, std::uint32_t attempt)
    : actors_{actors}, self_{aligner_address(stage, attempt)},
      align_{std::get<operator_spec>(job.stages()[stage].spec).align} {
  const auto leads = needed_leads(job, stage);
  for (const std::size_t source : job.sources_of({.stage = stage})) {
    const auto& spec = std::get<source_spec>(job.stages()[source].spec);
    for (std::size_t instance = 0; instance < tasks.instances(source); ++instance) {
      members_.push_back(
          {.at = source_address{task_address(tasks, tasks.task(source, instance), attempt)},
           .needed_lead = leads[source],
           .may_idle = spec.connector->endless() || spec.time.idle_after});
    }
  }
}

void watermark_aligner::on(source_progress news) {
  const source_progress* slowest = nullptr;
  timestamp highest = start_of_time;
  for (member& each : members_) {
    if (each.at.index == news.task) each.progress = news;
    if (!each.needed_lead) continue;
    const source_progress& seen = each.progress;
    highest = std::max(highest, seen.watermark);
    if (seen.activity == source_activity::absent) continue;
    if (slowest == nullptr || seen.watermark < slowest->watermark) slowest = &seen;
  }
  for (member& each : members_) {
    // With nobody active, time has come as far as any rows have taken it, and not to its end.
    read_limit next{.stage = self_.index,
                    .limit = end_of_time,
                    .idle_watermark = slowest == nullptr ? highest : slowest->watermark};
    if (slowest != nullptr && align_.enabled && each.needed_lead) {
      next.limit = shifted(slowest->watermark, align_.lead);
      // While the slowest has rows to read, a longer lead would only make state wait for it.
      if (slowest->activity == source_activity::waiting)
        next.limit = shifted(next.limit, *each.needed_lead);
    }
    if (!each.needed_lead) next.idle_watermark = start_of_time;
    if (is_news_to(each, next)) actors_.send(each.at, *(each.told = next));
  }
}

/// Each message wakes a thread, so a source that is far ahead hears nothing until it may go on.
bool watermark_aligner::is_news_to(const member& source, const read_limit& next) {
  if (source.told == next) return false;
  if (!source.told || source.may_idle) return true;
  if (source.progress.activity == source_activity::absent) return false;
  return next.limit < source.told->limit || next.limit >= source.progress.watermark;
}

bool watermark_aligner::fail(const error& cause) {
  actors_.send(coordinator_address, actor_failed{self_, cause.code(), cause.what()});
  return false;
}

} // namespace weir
