#pragma once

#include <weir/runtime/execution/run_options.hpp>

namespace weir {

/// Links on loopback need neither of these. Any other address needs one.
struct link_security {
  /// A folder with `ca.pem`, `cert.pem` and `key.pem`, as `weir certs` makes it. Every link is then
  /// mutual TLS, and only processes with a certificate from that CA get in.
  std::filesystem::path tls_dir = {};

  /// Lets whoever reaches the ports read and alter the job's data.
  bool insecure = false;
};

struct cluster_options {
  /// HOST:PORT. Port 0 takes any that is free.
  std::string listen = {};

  /// The job starts once so many have joined.
  std::size_t workers = 1;

  /// Operators with one of these labels run in this process if no worker has it.
  std::vector<std::string> labels = {};

  link_security security = {};

  /// Gets the address, with its port, before the job starts.
  std::function<void(const std::string&)> on_listening = {};
};

/// For `run_options::cluster`: makes the process the coordinator of workers. Throws `invalid_job`
/// if the address or the certificates will not do.
std::shared_ptr<const cluster_role> coordinate(cluster_options options);

struct worker_options {
  /// The coordinator's HOST:PORT. With standbys, those of all coordinators, parted by commas.
  std::string join = {};

  /// HOST:PORT, where other workers reach this one. By default, the address from which it reaches
  /// the coordinator, with any free port.
  std::string advertise = {};

  /// HOST:PORT to listen on, if that is not the advertised one, as behind a port mapping.
  std::string listen = {};

  std::vector<std::string> labels = {};

  /// Works only in the place of a worker that is missing.
  bool spare = false;

  /// Keeps the worker's state here, so that it need not be fetched after a restart. By default,
  /// only what exceeds `memory` goes to disk, into a file that vanishes with the process.
  std::filesystem::path cache_dir = {};

  /// Bytes of state kept in RAM; 0 for what the job says, or else a share of this machine's.
  std::size_t memory = 0;

  link_security security = {};

  /// As in `run_options`.
  std::function<void(log_level, const std::string&)> log = {};

  /// The coordinator's, if that is in S3: the worker writes and fetches its own state there.
  std::shared_ptr<const checkpoint_mirror> mirror = {};
};

} // namespace weir
