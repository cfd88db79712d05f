#pragma once

// For tests that call a sink's committer as the runtime would.

#include <weir/runtime/connectors/keyed/keyed_sink.hpp>
#include <weir/serialization/base/error.hpp>

namespace weir::test {

using text_rows = std::vector<std::vector<std::string>>;

/// An empty cell is null.
inline sink_transaction transaction(std::uint64_t first_row, const text_rows& rows) {
  batch_builder built;
  for (const auto& cells : rows) {
    for (const std::string& each : cells)
      each.empty() ? built.row().null() : built.row().text(each);
    built.finish_row(start_of_time);
  }
  return {.id = first_row + 1,
          .first_row = first_row,
          .rows = rows.size(),
          .for_each_batch = [held = built.take()](const auto& visit) { visit(held.records); }};
}

inline sink_transaction no_checkpoint() {
  return {.for_each_batch = [](const auto&) {}};
}

inline connector_context context_of_attempt(std::uint32_t attempt) {
  return {.name = "out",
          .job_id = "job",
          .attempt = attempt,
          .now = [] { return timestamp{}; },
          .warn = [](const std::string&) {}};
}

inline std::unique_ptr<sink_committer>
committer_of(const std::shared_ptr<const sink_connector>& sink, const stream_info& from,
             std::uint32_t attempt) {
  const auto& keyed = dynamic_cast<const keyed_sink&>(*sink);
  return keyed.fitted_to({"out", from, keyed.key()})->open_committer(context_of_attempt(attempt));
}

/// The message of the error that `work` throws, if that has this code.
template <class Work>
std::string failure_of(errc code, Work work) {
  try {
    work();
  } catch (const error& cause) {
    if (cause.code() == code) return cause.what();
    throw;
  }
  return {};
}

/// Repeats `work` after an outage, as the runtime does, but not for ever.
template <class Work>
void with_retries(Work work, int most_tries = 50) {
  while (--most_tries > 0 && !failure_of(errc::unavailable, work).empty()) continue;
  if (most_tries == 0) work();
}

} // namespace weir::test
