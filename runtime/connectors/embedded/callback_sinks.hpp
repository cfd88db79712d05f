#pragma once

// Sinks that end in an application's function. None calls its function from two threads at once.
// A function of one row rejects it by a `bad_input` error.

#include <weir/actors/contracts/sink.hpp>

namespace weir::detail {

using row_callback = std::function<void(row_view)>;

/// Passes rows on as they come, and so again after a rollback.
std::shared_ptr<const sink_connector> make_immediate_sink(row_callback deliver);
bool is_immediate(const sink_connector& sink);

/// Passes on each transaction that has rows.
std::shared_ptr<const sink_connector>
make_transaction_sink(std::function<void(const sink_transaction&)> deliver);

/// Passes on each committed row with its number.
std::shared_ptr<const sink_connector>
make_numbered_sink(std::function<void(row_view, std::uint64_t)> deliver);

/// Passes on each committed row with a key that no other row of any job has. After an exception it
/// has the runtime back off, and goes on at that row; `attempts` failures in a row fail the commit.
std::shared_ptr<const sink_connector>
make_side_effect_sink(std::function<void(row_view, const std::string& key)> perform,
                      std::optional<std::size_t> attempts);

} // namespace weir::detail
