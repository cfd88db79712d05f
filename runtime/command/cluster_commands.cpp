#include <weir/runtime/command/cluster_commands.hpp>

#include <weir/runtime/cluster/certificates.hpp>
#include <weir/runtime/cluster/coordination.hpp>
#include <weir/runtime/cluster/worker.hpp>
#include <weir/runtime/cluster/worker_job.hpp>
#include <weir/runtime/command/signals.hpp>
#include <weir/serialization/base/error.hpp>

#include <fmt/format.h>

namespace weir {
namespace {

std::vector<parameter> with_node_flags(std::vector<parameter> flags) {
  flags.push_back({.name = "--label",
                   .value = "LABEL",
                   .help = "Take the operators that have this label; may be repeated",
                   .repeats = true});
  flags.push_back({"--tls", "DIR", "Use mutual TLS, with a node's folder that `certs` has made"});
  flags.push_back({"--insecure", "", "Allow links beyond loopback without TLS"});
  return flags;
}

link_security security_of(const arguments& values) {
  if (values.text("--tls") == "") throw error{errc::invalid_job, "--tls needs a folder"};
  return {values.text("--tls").value_or(""), values.has("--insecure")};
}

int run_worker(invocation& call) {
  using namespace std::chrono_literals;
  const arguments& values = call.values();
  if (!values.has("--join"))
    throw error{errc::invalid_job, "a worker needs --join HOST:PORT, its coordinator's address"};
  console& messages = call.messages();
  worker_options options{.join = fmt::to_string(fmt::join(values.all("--join"), ",")),
                         .advertise = values.text("--advertise").value_or(""),
                         .listen = values.text("--listen").value_or(""),
                         .labels = values.all("--label"),
                         .spare = values.has("--spare"),
                         .cache_dir = values.text("--cache-dir").value_or(""),
                         .security = security_of(values),
                         .log = [&](log_level level, const std::string& text) {
                           level == log_level::info ? messages.info(text) : messages.warn(text);
                         }};

  const stop_signals signals;
  const auto build = [&](const std::string& bundle) {
    job_definition job = call.job_from(bundle);
    return worker_job{std::move(job.graph), std::move(job.options.mirror)};
  };
  worker running{build, std::move(options), tuning{}};
  for (bool leaving = false; !running.wait_for(100ms);) {
    if (leaving || !stop_signals::received()) continue;
    leaving = true;
    messages.info("Leaving after a checkpoint; interrupt again to end at once.");
    running.leave();
  }
  running.wait();
  return 0;
}

int run_certs(invocation& call) {
  const std::filesystem::path folder = call.values().text("DIR").value_or("");
  std::vector<std::string> nodes = call.values().all("--node");
  if (nodes.empty()) nodes = {"coordinator", "worker"};
  make_certificates(folder, nodes,
                    std::chrono::days{call.values().number("--days", 1, 36500).value_or(3650)});
  for (const std::string& node : nodes)
    call.messages().info(fmt::format("Made {}; pass it to --tls.", (folder / node).string()));
  call.messages().info(fmt::format("Keep {} off the nodes: it is needed only to add more.",
                                   (folder / "ca-key.pem").string()));
  return 0;
}

} // namespace

std::vector<parameter> coordinator_flags() {
  return with_node_flags(
      {{"--listen", "HOST:PORT", "Coordinate workers, which join at this address"},
       {"--workers", "N", "Start once so many workers have joined (default: 1)"}});
}

void coordinate_if_asked(invocation& call, job_definition& job) {
  const arguments& values = call.values();
  for (const parameter& flag : coordinator_flags()) {
    if (values.has(flag.name) && !values.has("--listen"))
      throw error{errc::invalid_job, flag.name + " is for a cluster, and needs --listen HOST:PORT"};
  }
  if (!values.has("--listen")) return;
  const auto announce = [&messages = call.messages()](const std::string& where) {
    messages.figures("Listening for workers on " + where);
  };
  job.options.cluster =
      coordinate({.listen = values.text("--listen").value_or(""),
                  .workers = values.number("--workers", 1, key_groups).value_or(1),
                  .labels = values.all("--label"),
                  .security = security_of(values),
                  .on_listening = announce},
                 job.bundle);
}

command worker_command() {
  return {.name = "worker",
          .summary = "Run a share of a coordinator's job",
          .parameters = with_node_flags(
              {{.name = "--join",
                .value = "HOST:PORT",
                .help = "The coordinator's address; repeat it, or use commas, for its standbys",
                .repeats = true},
               {"--advertise", "HOST:PORT", "Where other workers reach this one; port 0 for any"},
               {"--listen", "HOST:PORT", "Listen there, if not on the advertised address"},
               {"--spare", "", "Work only in the place of a worker that is missing"},
               {"--cache-dir", "DIR", "Keep state here, so that a restart need not fetch it"}}),
          .run = run_worker};
}

command certs_command() {
  return {
      .name = "certs",
      .summary = "Make a cluster's CA, and certificates for its nodes",
      .parameters = {{.name = "DIR", .help = "The CA's folder; it is made if need be"},
                     {.name = "--node",
                      .value = "NAME",
                      .help = "Make DIR/NAME; may be repeated (default: coordinator and worker)",
                      .repeats = true},
                     {"--days", "N", "How long the certificates last (default: 3650)"}},
      .run = run_certs};
}

} // namespace weir
