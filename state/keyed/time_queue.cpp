#include <weir/state/keyed/time_queue.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/state/keyed/sortable.hpp>

namespace weir {
namespace {

/// In a run the order is the time, the key is the rank and the payload, and the value is the hash.
record record_of(const run_entry& stored) {
  const std::string_view payload = stored.key.substr(sizeof(row_rank));
  return {time_at_order(stored.order), load_sortable(stored.key.data()), payload.data(),
          static_cast<std::uint32_t>(payload.size()), load<key_hash>(stored.value.data())};
}

} // namespace

time_queue::time_queue(block_manager& manager, std::string name, const keyed_options& options)
    : name_{std::move(name)}, runs_{{&manager, options.sealed_at()}, equal_entries::keep_all},
      share_{manager} {}

std::optional<record> time_queue::pop_through(timestamp limit) {
  const bool recent_is_due = recent_.size() > 0 && recent_.front_time() <= limit;
  if (!runs_.runs().empty() && runs_.runs()[first_run_].front_order() <= order_of(limit)) {
    const record stored = record_of(runs_.runs()[first_run_].front());
    if (!recent_is_due || !comes_before(recent_.front(), stored)) {
      const record popped = keep(stored);
      runs_.pop_front(first_run_);
      find_first_run();
      return popped;
    }
  }
  if (!recent_is_due) return std::nullopt;
  const record popped = keep(recent_.front());
  recent_.pop_front();
  return popped;
}

record time_queue::keep(record popped) {
  popped_.clear();
  popped_.append(popped.row().bytes());
  popped.data = popped_.data();
  return popped;
}

void time_queue::find_first_run() {
  const std::vector<sorted_run>& runs = runs_.runs();
  first_run_ = 0;
  for (std::size_t index = 1; index < runs.size(); ++index) {
    if (std::is_lt(compare_fronts(runs[index], runs[first_run_]))) first_run_ = index;
  }
}

timestamp time_queue::next_time() const {
  const timestamp recent = recent_.size() > 0 ? recent_.front_time() : end_of_time;
  if (runs_.runs().empty()) return recent;
  return std::min(recent, time_at_order(runs_.runs()[first_run_].front_order()));
}

void time_queue::write_recent() {
  run_writer run{runs_.format()};
  byte_buffer key;
  for (recent_.sort_all(); recent_.size() > 0; recent_.pop_front()) {
    const record next = recent_.front();
    key.clear();
    append_sortable(key, next.rank);
    key.append(next.row().bytes());
    run.add({order_of(next.time), key.view(), bytes_of(std::span{&next.hash, 1})});
  }
  recent_ = {};
  share_.set(0);
  runs_.push(run.finish());
  find_first_run();
}

bool time_queue::compact() {
  recent_.reclaim();
  share_.set(recent_.heap_bytes());
  if (share_.must_shrink()) {
    write_recent();
  } else if (runs_.merge_some()) {
    find_first_run();
  } else if (!unsifted_.empty()) {
    refill_some();
  } else {
    return false;
  }
  return true;
}

void time_queue::save(snapshot& to) {
  WEIR_ASSERT(unsifted_.empty());
  write_recent();
  to.parts.push_back(runs_.save(name_, size()));
}

void time_queue::restore(keyed_restore from) {
  WEIR_ASSERT(empty());
  std::vector<sorted_run> found = runs_.load(from.snapshots, name_).runs;
  if (from.keeps || from.rewrite) {
    unsifted_ = std::move(found);
    rules_ = std::move(from);
    return;
  }
  for (sorted_run& run : found) runs_.push(std::move(run));
  find_first_run();
}

void time_queue::refill_some() {
  // A rewritten payload may sort elsewhere, so the entries take the way of new ones.
  sorted_run& run = unsifted_.back();
  const std::size_t slice = runs_.format().slice_bytes() / 4;
  byte_buffer rewritten;
  for (std::size_t done = 0; done <= slice && !run.empty(); run.pop_front()) {
    const record found = record_of(run.front());
    if (rules_.keeps && !rules_.keeps(found.hash)) continue;
    push(found.time, found.rank, found.hash, rules_.rewritten({}, found.row().bytes(), rewritten));
    done += run.front().stored_bytes();
  }
  if (run.empty()) unsifted_.pop_back();
}

} // namespace weir
