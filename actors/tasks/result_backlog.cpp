#include <weir/actors/tasks/result_backlog.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/serialization/wire/columns.hpp>

#include <algorithm>
#include <numeric>

namespace weir {
namespace {

/// Beyond this a step waits for its reader after all.
constexpr std::size_t most_backlog_bytes = std::size_t{256} << 20;

constexpr duration backlog_patience = std::chrono::milliseconds{250};

/// Only these joins fan out and promise no order. A commit of a view, or of anything that takes
/// rows back, must have all the results of the rows that it covers.
bool may_put_off_results(const plan& job, const stage& which) {
  const auto needs_whole_answers = [](const stage& each) {
    return each.type == "view" || each.takes_feedback ||
           std::ranges::any_of(each.outputs, [](const stream_info& output) {
             return output.changes() == change_mode::retracts;
           });
  };
  return (which.type == "interval_join" || which.type == "window_join") &&
         which.outputs.size() == 1 && std::ranges::none_of(job.stages(), needs_whole_answers);
}

std::string describe_results(const stage& which) {
  const schema& columns = which.outputs.at(0).columns;
  key_columns all(columns.size());
  std::iota(all.begin(), all.end(), 0);
  return describe_key(columns, all);
}

} // namespace

bool has_backlog(const stage_state& stored) {
  return std::ranges::any_of(
      stored.snapshots, [](const snapshot& each) { return each.find(backlog_part) != nullptr; });
}

result_backlog::result_backlog(const task_place& place, block_manager& blocks)
    : place_{place}, blocks_{blocks}, allowed_{
                                          may_put_off_results(place.job(), place.own_stage())} {}

void result_backlog::restore(const stage_state& stored) {
  if (!has_backlog(stored)) return;
  // An earlier instance's go to the owner of its first keys, since that is given its blocks.
  std::size_t next = 0;
  for (std::size_t group = 0; group < key_groups; ++group) {
    if (owner_of_group(group, stored.snapshots.size()) != next) continue;
    const state_part* part = stored.snapshots[next++].find(backlog_part);
    if (part == nullptr || owner_of_group(group, place_.instances()) != place_.instance) continue;
    if (part->data != describe_results(place_.own_stage())) {
      throw error{errc::incompatible_state,
                  "the last checkpoint holds results that '" + place_.own_stage().name +
                      "' has yet to send, and its columns have changed; run the job as it was and "
                      "stop it cleanly before you change it"};
    }
    for (const block& each : part->blocks)
      add(blocks_.adopt(each), decode_batch(each.bytes).records.size(), {});
  }
}

bool result_backlog::takes(std::size_t sent_bytes, duration waited) const {
  // Steps of an ordinary size must feel a slow reader, or the backlog would always be full.
  return allowed_ && sent_bytes >= place_.limits().credit_bytes && waited >= backlog_patience &&
         bytes_ < most_backlog_bytes && blocks_.heap_bytes() <= blocks_.budget();
}

void result_backlog::push(const batch& results, frontier promised) {
  add(blocks_.seal(encode_batch(results.records)), results.records.size(), promised);
}

void result_backlog::add(held_block bytes, std::size_t count, frontier promised) {
  bytes_ += bytes->bytes.view.size();
  rows_ += count;
  batches_.push_back({std::move(bytes), promised});
}

batch result_backlog::pop() {
  batch results = decode_batch(batches_.front().bytes->bytes);
  bytes_ -= batches_.front().bytes->bytes.view.size();
  rows_ -= results.records.size();
  batches_.pop_front();
  return results;
}

void result_backlog::save(snapshot& to) const {
  if (empty()) return;
  state_part part{.name = backlog_part, .data = describe_results(place_.own_stage())};
  part.blocks.reserve(batches_.size());
  for (const stored_batch& each : batches_) part.blocks.push_back(*each.bytes);
  to.parts.push_back(std::move(part));
}

} // namespace weir
