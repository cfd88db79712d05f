#include <weir/runtime/cluster/coordination.hpp>

#include <weir/actors/cluster/coordinator_links.hpp>
#include <weir/actors/control/placement.hpp>
#include <weir/runtime/cluster/addresses.hpp>
#include <weir/runtime/cluster/caf_transport.hpp>
#include <weir/runtime/execution/cluster_role.hpp>

#include <algorithm>
#include <thread>

namespace weir {
namespace {

/// Longer than a worker's pause between tries to join.
constexpr std::chrono::milliseconds time_to_come_home{600};

class coordination final : public cluster_role {
public:
  coordination(cluster_options options, std::string bundle)
      : options_{std::move(options)}, bundle_{std::move(bundle)} {
    if (options_.workers == 0) throw error{errc::invalid_job, "a cluster needs at least 1 worker"};
    check_security(options_.security, {options_.listen});
  }

  [[nodiscard]] cluster_needs needs() const override { return {options_.workers, options_.labels}; }

  [[nodiscard]] std::unique_ptr<dispatcher> open(const std::shared_ptr<const job_setup>& setup,
                                                 const std::string& job_id, std::uint32_t term,
                                                 const run_options& run) const override {
    check_labels(*setup);
    std::unique_ptr<dispatcher> actors = make_linked_dispatcher(coordinator_address.node);
    std::unique_ptr<transport> network =
        make_caf_transport(*actors, options_.security, setup->limits);
    transport& door = *network;
    actors->spawn(
        link_address,
        make_coordinator_links(
            *actors, std::move(network), setup, {job_id, term},
            {.bundle = bundle_, .memory = run.memory, .once = run.once, .fresh = run.fresh}),
        threading::own);
    const std::string where = door.listen(options_.listen);
    if (options_.on_listening) options_.on_listening(where);
    return actors;
  }

  void send_workers_home(const std::shared_ptr<const job_setup>& setup) const override {
    const std::unique_ptr<dispatcher> actors = open(setup, "", 0, {});
    actors->send(link_address, dismiss{.why = close_reason::done});
    std::this_thread::sleep_for(time_to_come_home);
  }

private:
  void check_labels(const job_setup& setup) const {
    for (const stage& each : setup.job.stages()) {
      if (each.label.empty() || !is_bound_to_coordinator(setup, each) ||
          std::ranges::count(options_.labels, each.label) > 0)
        continue;
      throw error{errc::invalid_job,
                  "'" + each.name + "' has the label '" + each.label +
                      "', but can only run beside the coordinator; drop the label, or give it to "
                      "the coordinator. Workers take files with shared = true, and PostgreSQL "
                      "tables with a mirror in S3"};
    }
  }

  cluster_options options_;
  std::string bundle_;
};

} // namespace

std::shared_ptr<const cluster_role> coordinate(cluster_options options, std::string bundle) {
  return std::make_shared<coordination>(std::move(options), std::move(bundle));
}

std::shared_ptr<const cluster_role> coordinate(cluster_options options) {
  return coordinate(std::move(options), "");
}

} // namespace weir
