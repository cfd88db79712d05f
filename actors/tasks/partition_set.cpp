#include <weir/actors/tasks/partition_set.hpp>

#include <weir/actors/contracts/replay.hpp>
#include <weir/actors/contracts/transactional_source.hpp>

#include <algorithm>
#include <array>

namespace weir {
namespace {

/// Names the stand-in that holds the watermark while an endless source has no partition.
constexpr const char* vacancy = "";

partition_state state_of(const open_partition& each, const read_ahead& ahead) {
  if (each.ended()) return partition_state::finished;
  if (each.idle) return partition_state::idle;
  if (ahead.pauses(each.clock.watermark())) return partition_state::paused;
  return each.status == read_status::waiting ? partition_state::waiting : partition_state::reading;
}

} // namespace

std::string open_partition::label() const {
  std::string given = reader ? reader->label() : "";
  return given.empty() ? name : given;
}

partition_set::partition_set(const task_place& place, connector_context context,
                             source_state restored)
    : spec_{std::get<source_spec>(place.own_stage().spec)}, context_{std::move(context)},
      endless_{spec_.connector->endless()}, once_{endless_ && place.setup->once},
      ranks_{std::move(restored.ranks)}, stored_{std::move(restored.partitions)},
      last_heard_{std::move(restored.last_heard)}, passed_{restored.passed} {
  std::sort(stored_.begin(), stored_.end(),
            [](const auto& one, const auto& other) { return one.name < other.name; });
}

void partition_set::refresh(duration now) {
  if (!listed_) {
    began_ = now;
    began_on_ = context_.now();
  }
  if (!reader_)
    reader_ = spec_.connector->open(context_, source_state{.partitions = stored_}.positions());
  const std::vector<partition> all = reader_->partitions();
  if (!endless_) ranks_.label_listing(all);
  std::set<std::string_view> names;
  for (const partition& each : all) {
    names.insert(each.name);
    if (each.ordinal % context_.instances == context_.instance && !open_.contains(each.name))
      open(each, now);
  }
  std::erase_if(open_, [&](const auto& entry) {
    return entry.second.ended() && !names.contains(entry.first);
  });
  std::erase_if(ranks_.labels, [&](const auto& entry) { return !open_.contains(entry.first); });
  listed_ = true;
  lacks_partitions_ = all.empty();
  stored_.clear();

  const bool vacant = endless_ && std::all_of(all.begin(), all.end(), [&](const partition& each) {
                        const auto found = open_.find(each.name);
                        return found != open_.end() && found->second.ended();
                      });
  if (!vacant) {
    if (open_.contains(vacancy)) unfile(open_.at(vacancy));
    open_.erase(vacancy);
  } else if (!open_.contains(vacancy)) {
    open_partition added{.name = context_.name + " (no partition yet)",
                         .clock = {spec_.time, 0},
                         .status = read_status::waiting,
                         .caught_up = true,
                         .heard_at = heard_before(vacancy, now)};
    added.clock.raise(passed_);
    file(open_.emplace(vacancy, std::move(added)).first->second);
  }
}

void partition_set::open(const partition& which, duration now) {
  open_partition added{.name = which.name,
                       .clock = {spec_.time, ranks_.first_rank_of(which)},
                       .heard_at = heard_before(which.name, now)};
  const auto stored =
      std::lower_bound(stored_.begin(), stored_.end(), which.name,
                       [](const auto& each, const auto& name) { return each.name < name; });
  if (stored == stored_.end() || stored->name != which.name) {
    added.reader = reader_->open(which, std::nullopt);
  } else {
    cell_reader cells{stored->clock};
    added.clock.restore(cells);
    if (stored->ended) {
      added.status = read_status::ended;
      added.caught_up = true;
      added.end_position = stored->position;
    } else {
      added.reader = reader_->open(which, stored->position);
    }
  }
  if (!added.ended()) added.clock.raise(passed_);
  file(open_.emplace(which.name, std::move(added)).first->second);
}

void partition_set::unfile(open_partition& each) {
  flowing_.erase(&each);
  resting_.erase(each.name);
  readable_.erase(&each);
  loading_.erase(each.name);
}

void partition_set::file(open_partition& each) {
  unfile(each);
  each.filed_at = each.clock.watermark();
  highest_ = std::max(highest_, each.filed_at);
  if (each.status != read_status::waiting) each.idle = false;
  if (each.ended()) return;
  if (each.status == read_status::more && !is_over(each)) {
    flowing_.insert(&each);
  } else {
    resting_.emplace(each.name, &each);
  }
  if (!each.caught_up) loading_.insert(each.name);
  if (is_readable(each)) readable_.insert(&each);
}

bool partition_set::is_readable(const open_partition& each) const {
  const bool is_wanted = each.reader && (!is_over(each) || each.short_of_cut);
  return is_wanted && (each.status == read_status::more || each.worth_a_look);
}

duration partition_set::last_heard(const open_partition& each) const {
  return flowing_.contains(&each) ? std::max(each.heard_at, paused_at_) : each.heard_at;
}

duration partition_set::heard_before(const std::string& name, duration now) const {
  const auto found = last_heard_.find(name);
  return once_ && found != last_heard_.end() ? now - (began_on_ - found->second) : now;
}

bool partition_set::is_over(const open_partition& each) const {
  return each.ended() || (once_ && each.caught_up);
}

bool partition_set::needs_polling() const {
  const auto waits = [](const auto& entry) { return entry.second->status == read_status::waiting; };
  return !once_ && (endless_ || std::any_of(resting_.begin(), resting_.end(), waits));
}

void partition_set::look_again() {
  for (const auto& [name, each] : resting_) {
    each->worth_a_look = true;
    if (is_readable(*each)) readable_.insert(each);
  }
}

void partition_set::feed_back(const batch& rows) {
  for (auto& [name, each] : open_) {
    if (each.reader) each.reader->feedback(rows);
  }
  look_again();
}

open_partition* partition_set::next_to_read(const read_ahead& ahead) const {
  if (keeps_turn_ != nullptr && readable_.contains(keeps_turn_)) return keeps_turn_;
  if (readable_.empty() || ahead.pauses((*readable_.begin())->filed_at)) return nullptr;
  return *readable_.begin();
}

void partition_set::note_read(open_partition& from, bool keeps_turn) {
  from.heard_at = last_heard(from);
  keeps_turn_ = keeps_turn && !from.ended() ? &from : nullptr;
  file(from);
}

bool partition_set::reach_cut(checkpoint_id id) {
  if (as_transactional(*spec_.connector) == nullptr) return true;
  open_partition& only = open_.begin()->second;
  only.short_of_cut = !dynamic_cast<transactional_reader&>(*only.reader).reach_cut(id);
  file(only);
  return !only.short_of_cut;
}

void partition_set::lose_touch(duration now) {
  for (auto& entry : open_) entry.second.heard_at = now;
}

frontier partition_set::advance(duration now, timestamp wall_clock, const read_ahead& ahead) {
  if (!listed_) return {.watermark = passed_};
  const time_policy& policy = spec_.time;
  if (once_) {
    // A partition that has caught up is not read again, so it is known only up to the run's start.
    now = began_;
    wall_clock = began_on_;
  }
  std::optional<timestamp> least_active;
  if (!flowing_.empty()) {
    least_active = (*flowing_.begin())->filed_at;
    if (!once_ && ahead.pauses((*flowing_.rbegin())->filed_at)) paused_at_ = now;
  }
  for (const auto& entry : resting_) {
    open_partition& each = *entry.second;
    if (!once_ && ahead.pauses(each.clock.watermark())) each.heard_at = now;
    const bool silent =
        each.status == read_status::waiting && (once_ ? each.caught_up : each.heard_at < now);
    if (silent && policy.wall_clock_lag)
      each.clock.promise(shifted(wall_clock, -*policy.wall_clock_lag));
    each.idle = silent && policy.idle_after && now - each.heard_at >= *policy.idle_after;
    highest_ = std::max(highest_, each.clock.watermark());
    if (!each.idle)
      least_active = std::min(least_active.value_or(end_of_time), each.clock.watermark());
  }

  // An idle partition is carried along rather than ignored. Its own clock then knows which of its
  // rows are late when it wakes, and nothing downstream needs to know about idleness.
  const timestamp carried =
      std::max(ahead.idle_watermark(), least_active.value_or(once_ ? highest_ : start_of_time));
  frontier least{.watermark = flowing_.empty() ? end_of_time : (*flowing_.begin())->filed_at,
                 .loaded = loading_.empty()};
  std::vector<open_partition*> moved;
  for (const auto& [name, each] : resting_) {
    if (each->idle) each->clock.raise(carried);
    least.watermark = std::min(least.watermark, each->clock.watermark());
    if (each->clock.watermark() != each->filed_at) moved.push_back(each);
  }
  for (open_partition* each : moved) file(*each);
  // An instance that has no partition for now may yet get one.
  if (endless_ && least.watermark == end_of_time) least.watermark = carried;
  if (const auto* bounded = dynamic_cast<const bounded_source*>(spec_.connector.get()))
    least = drained() ? bounded->bound() : least_of(std::array{least, bounded->bound()});
  passed_ = std::max(passed_, least.watermark);
  return {passed_, least.loaded};
}

source_progress partition_set::progress() const {
  if (!listed_) return {.activity = source_activity::waiting, .watermark = passed_};
  const open_partition* last = flowing_.empty() ? nullptr : *flowing_.begin();
  for (const auto& [name, each] : resting_) {
    if (is_over(*each) || each->idle) continue;
    if (last == nullptr || further_behind{}(each, last)) last = each;
  }
  if (last == nullptr)
    return {.activity = source_activity::absent, .watermark = once_ ? passed_ : highest_};
  const bool reading = last->status == read_status::more && !spec_.rate;
  return {.activity = reading ? source_activity::reading : source_activity::waiting,
          .watermark = last->clock.watermark()};
}

bool partition_set::drained() const {
  return listed_ && (once_ || !endless_) && flowing_.empty() &&
         std::all_of(resting_.begin(), resting_.end(),
                     [&](const auto& entry) { return is_over(*entry.second); });
}

void partition_set::save(source_state& to) const {
  WEIR_ASSERT(listed_);
  to.passed = passed_;
  to.ranks = ranks_;
  to.partitions.clear();
  to.last_heard.clear();
  for (const auto& [name, each] : open_) {
    if (endless_ && spec_.time.idle_after)
      to.last_heard[name] = began_on_ + (last_heard(each) - began_);
    if (name == vacancy) continue;
    byte_buffer clock;
    each.clock.save(row_writer{clock});
    to.partitions.push_back({name, each.reader ? each.reader->position() : each.end_position,
                             each.ended(), std::string{clock.view()}});
  }
}

void partition_set::committed(const std::vector<stored_partition>& positions) {
  for (const stored_partition& each : positions) {
    const auto found = open_.find(each.name);
    if (found != open_.end() && found->second.reader)
      found->second.reader->committed(each.position);
  }
}

std::vector<partition_status> partition_set::slowest(duration now, const read_ahead& ahead) const {
  constexpr std::size_t most_shown = 16;
  std::vector<const open_partition*> order;
  order.reserve(resting_.size() + 2 * most_shown);
  const auto add = [&](const open_partition* each) { order.push_back(each); };
  std::for_each_n(flowing_.begin(), std::min(flowing_.size(), most_shown), add);
  for (const auto& entry : resting_) add(entry.second);
  for (auto entry = open_.begin(); entry != open_.end() && order.size() < most_shown; ++entry) {
    if (entry->second.ended()) add(&entry->second);
  }
  std::ranges::sort(order, {}, [](const open_partition* each) {
    return std::tuple{each->ended(), each->idle, each->clock.watermark(),
                      std::string_view{each->name}};
  });
  order.resize(std::min(order.size(), most_shown));
  std::vector<partition_status> shown;
  shown.reserve(order.size());
  for (const open_partition* each : order) {
    const partition_state state = lacks_partitions_ && !each->reader && !each->ended()
                                      ? partition_state::absent
                                      : state_of(*each, ahead);
    shown.push_back({each->label(), state, each->clock.watermark(), now - last_heard(*each)});
  }
  return shown;
}

} // namespace weir
