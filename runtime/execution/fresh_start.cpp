#include <weir/runtime/execution/fresh_start.hpp>

#include <weir/actors/contracts/transactional_source.hpp>
#include <weir/actors/tasks/sink_state.hpp>
#include <weir/runtime/execution/resume.hpp>
#include <weir/runtime/migration/migration.hpp>

#include <algorithm>

namespace weir {
namespace {

/// For each stage, the job whose output it may discard. Damaged state vouches for no single file.
std::vector<job_record> output_owners(const job_setup& setup, checkpoint_store& store) {
  std::shared_ptr<const checkpoint> stored;
  try {
    stored = store.latest();
  } catch (const error& failure) {
    if (failure.code() != errc::damaged_state) throw;
  }
  std::vector<sink_transaction> written(1);
  for (std::size_t index = 0; stored && index < stored->stages.size(); ++index) {
    if (stored->stages[index].type != "sink") continue;
    written.push_back(summary_of(sink_in_current_format(stored->stages[index], stored->format)));
  }
  std::vector<job_record> owners(setup.job.stages().size());
  for (std::size_t stage = 0; stage < owners.size(); ++stage) {
    const auto* sink = std::get_if<sink_spec>(&setup.job.stages()[stage].spec);
    if (sink == nullptr) continue;
    const connector_context context = context_before_start(setup, stage, store.job());
    const auto accounts = [&](const sink_transaction& each) {
      return sink->connector->accounts_for_output(context, each);
    };
    if (std::ranges::any_of(written, accounts)) owners[stage] = store.job();
  }
  return owners;
}

} // namespace

std::vector<std::string> free_servers(const job_setup& setup, const job_record& job) {
  std::vector<std::string> freed;
  for (std::size_t stage = 0; !job.id.empty() && stage < setup.job.stages().size(); ++stage) {
    const auto* source = std::get_if<source_spec>(&setup.job.stages()[stage].spec);
    const auto* table = source == nullptr ? nullptr : as_transactional(*source->connector);
    if (table == nullptr) continue;
    std::string name = table->discard(context_before_start(setup, stage, job));
    if (!name.empty()) freed.push_back(std::move(name));
  }
  return freed;
}

void start_afresh(const job_setup& setup, checkpoint_store& store) {
  try {
    // A run that is still alive must stop before its slots and its output go.
    store.take_over();
  } catch (const error& failure) {
    if (failure.code() != errc::damaged_state) throw;
  }
  const std::vector<job_record> owners = output_owners(setup, store);
  // Only the state knows the names of its replication slots.
  for (const std::string& name : free_servers(setup, store.job())) setup.inform("dropped " + name);
  // State goes first: output without state is refused, but state without its output would resume.
  store.clear();
  for (std::size_t stage = 0; stage < setup.job.stages().size(); ++stage) {
    if (const auto* sink = std::get_if<sink_spec>(&setup.job.stages()[stage].spec)) {
      sink->connector->discard(context_before_start(setup, stage, owners[stage]));
    }
  }
}

} // namespace weir
