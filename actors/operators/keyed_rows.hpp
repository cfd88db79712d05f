#pragma once

// What the operators share that keep whole rows in state/keyed.

#include <weir/actors/operators/keyed_state.hpp>
#include <weir/actors/plan/plan.hpp>
#include <weir/state/keyed/state_key.hpp>
#include <weir/state/keyed/time_queue.hpp>

#include <vector>

namespace weir {

/// The rules for restoring values that are `header` bytes and then a row of `input`.
keyed_restore restore_rows(const operator_context& context, restored_state& from, std::size_t input,
                           std::size_t header = 0);

/// A row, and the key that finds its state.
struct keyed_record {
  record row;
  state_key key;
};

/// Finds the keys of many rows at once, so that their state can be fetched ahead.
class keyed_records {
public:
  /// `hashed` says that rows come with the hash of this key.
  explicit keyed_records(key_columns columns, bool hashed = true)
      : columns_{std::move(columns)}, hashed_{hashed} {}

  /// Valid until the next call.
  std::span<const keyed_record> of(std::span<const record> rows);

  [[nodiscard]] const key_columns& columns() const { return columns_; }

private:
  key_columns columns_;
  bool hashed_;
  byte_buffer keys_;
  std::vector<std::size_t> ends_;
  std::vector<keyed_record> found_;
};

/// Takes rows out of a queue a slice at a time.
class queue_slices {
public:
  /// The first few rows with times below `limit`, valid until the next call.
  std::span<const record> take_before(time_queue& from, timestamp limit);

private:
  byte_buffer bytes_;
  std::vector<record> rows_;
};

} // namespace weir
