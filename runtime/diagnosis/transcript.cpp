#include <weir/runtime/diagnosis/transcript.hpp>

#include <boost/range/adaptor/reversed.hpp>

#include <set>

namespace weir::diagnostics {
namespace {

/// Sharing the bytes instead would keep blocks alive that the run counts as freed.
batch copy_of_batch(const batch& rows) {
  batch_builder builder;
  for (const record& each : rows.records) builder.add(each);
  batch copy = builder.take();
  for (std::size_t index = 0; index < copy.records.size(); ++index)
    copy.records[index].hash = rows.records[index].hash;
  return copy;
}

} // namespace

simulation::mail_tap transcript::tap() const {
  return [all = attempts_](address to, const message& mail) {
    if (const auto* order = std::get_if<deploy>(&mail)) {
      noted_attempt& begun = (*all)[order->attempt];
      begun.tasks = order->tasks;
      if (order->restored) begun.restored = order->restored->id;
    }
    const auto* carried = std::get_if<frame>(&mail);
    if (carried == nullptr || to.kind != role::task || (!carried->rows && !carried->cut)) return;
    noted_attempt& current = all->at(to.attempt);
    current.by_stage[current.tasks.stage_of(to.index)].push_back(
        {.input = carried->input,
         .sender = carried->sender,
         .receiver = current.tasks.instance_of(to.index),
         .rows = carried->rows ? copy_of_batch(*carried->rows) : batch{},
         .barrier = carried->cut ? carried->cut->id : 0});
  };
}

arrivals transcript::received(const plan& job, std::size_t stage) const {
  // Of each attempt, the rows count that came before the barrier of the checkpoint which a later
  // one went on from. An attempt that itself began at that checkpoint has left nothing.
  std::map<std::uint32_t, checkpoint_id> counts_until;
  checkpoint_id until = UINT64_MAX;
  for (const auto& [attempt, noted] : boost::adaptors::reverse(*attempts_)) {
    if (noted.restored < until) counts_until[attempt] = std::exchange(until, noted.restored);
  }

  arrivals rows;
  for (const auto& [attempt, last] : counts_until) {
    std::set<std::tuple<std::uint32_t, std::uint32_t, std::size_t>> closed;
    for (const noted_frame& each : attempts_->at(attempt).by_stage[stage]) {
      const std::tuple channel{each.input, each.sender, each.receiver};
      if (closed.contains(channel)) continue;
      if (each.barrier >= last) closed.insert(channel);
      const routing route = job.stages()[stage].inputs[each.input].route;
      for (const record& row : each.rows.records) {
        const bool to_all =
            route == routing::broadcast || (route == routing::by_key && row.count == 0);
        if (!to_all || each.receiver == 0)
          rows.push_back({row, each.input, attempt, each.sender, each.receiver, to_all});
      }
    }
  }
  return rows;
}

} // namespace weir::diagnostics
