#pragma once

// The tables of a database are sources of their own, but their changes come from one log, in
// transactions. A checkpoint must cut all of them at the same place, between two transactions.

#include <weir/actors/contracts/source.hpp>

namespace weir {

class transactional_reader : public partition_reader {
public:
  /// Asks for the cut of a checkpoint, and says whether all rows before it have been read. Until
  /// this has said so once, `read` yields no row behind that cut.
  virtual bool reach_cut(std::uint64_t checkpoint) = 0;
};

/// Has one partition, with a `transactional_reader`. Alignment never pauses it, since the other
/// tables could then not be read either.
class transactional_source : public source_connector {
public:
  using group = std::vector<std::shared_ptr<const transactional_source>>;

  [[nodiscard]] std::size_t max_instances() const final { return 1; }

  /// Given all of a job's sources of its kind, itself among them: what to run in their places.
  [[nodiscard]] virtual group joined(const group& all) const { return all; }

  /// Equal for the sources that share one reader of a log, and so must run in one process. They
  /// leave the coordinator's only if the workers use the mirror, and it is not `local`.
  [[nodiscard]] virtual const void* shared_log() const { return this; }

  /// Before every run and check, altering nothing: throws `invalid_job` if the server is not set
  /// up for it.
  virtual void check(const connector_context& /*context*/) const {}

  /// Frees what the server keeps for this job, which then cannot resume. Returns its name, or
  /// nothing if there was none.
  [[nodiscard]] virtual std::string discard(const connector_context& /*context*/) const {
    return {};
  }

  /// The rows as they are now, read without leaving anything on the server.
  [[nodiscard]] virtual std::shared_ptr<const source_connector> sample() const { return nullptr; }
};

inline const transactional_source* as_transactional(const source_connector& source) {
  return dynamic_cast<const transactional_source*>(&source);
}

} // namespace weir
