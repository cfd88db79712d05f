#pragma once

// The rows that a sink sets aside are known only at a checkpoint or after it, and the job has no
// way back from a sink. So they enter it again at a source of their own, just before a barrier.

#include <weir/actors/plan/plan.hpp>
#include <weir/serialization/json/json_encoder.hpp>

namespace weir {

/// The reason, and the row as a JSON object.
schema rejected_columns();

/// The name of the source of a sink's rejected rows, and that sink's name again.
std::string rejected_source_name(const std::string& sink);
std::optional<std::string> sink_of_rejected_source(std::string_view stage_name);

/// That source, if anything reads the sink's rejected rows.
std::optional<std::size_t> rejected_source_of(const plan& job, std::size_t sink);

/// Puts into words what one sink's destination has rejected.
class rejection_writer {
public:
  rejection_writer(const plan& job, std::size_t sink);

  /// Whether such rows are set aside, rather than end the job.
  [[nodiscard]] bool skips() const { return skips_; }

  /// Adds a row of `rejected_columns`.
  void add(const record& row, const std::string& reason, batch_builder& to) const;

  [[nodiscard]] std::string warning(const record& row, const std::string& reason) const;

  /// `durable` says that a checkpoint holds the row, so that no change upstream can stop it.
  [[nodiscard]] error failure(const record& row, const std::string& reason, bool durable) const;

private:
  [[nodiscard]] std::string json_of(const record& row) const;

  std::string sink_;
  bool skips_;
  json_encoder encoder_;
};

} // namespace weir
