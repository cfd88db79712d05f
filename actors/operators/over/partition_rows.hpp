#pragma once

#include <weir/actors/operators/keyed_state.hpp>
#include <weir/actors/operators/windows/numbered_values.hpp>

namespace weir {

/// The rows of partitions, by their number in its order. One partition is open at a time.
class partition_rows {
public:
  struct entry {
    timestamp time;
    /// Peers share it. It rises by one from each group of them to the next.
    std::int64_t group = 0;
    row_view row;
  };

  explicit partition_rows(operator_context& context)
      : values_{context.blocks(), "numbered", keyed_options_for(context)},
        slice_{context.limits().batch_rows} {}

  void open(const state_key& partition) {
    key_bytes_.assign(partition.bytes());
    key_ = {partition.hash(), key_bytes_};
  }

  [[nodiscard]] const state_key& key() const { return key_; }

  /// Its view lasts until the row is erased, or until the store is compacted.
  entry operator[](std::int64_t number) {
    ++work_;
    const auto [head, row] = packed_value<header>::read(values_.get(key_, number).value());
    return {head.time, head.group, row_view{row}};
  }

  void put(std::int64_t number, const entry& added) {
    ++work_;
    values_.put(key_, number,
                packed_value<header>{{added.time, added.group}, added.row.bytes()}.write(value_));
  }

  void erase(std::int64_t number) {
    ++work_;
    values_.erase(key_, number);
  }

  /// Enough rows were touched that the stores should be compacted. Loops stop here, and go on from
  /// their cursors after `compact`.
  [[nodiscard]] bool slice_is_spent() const { return work_ >= slice_; }

  bool compact() {
    work_ = 0;
    return values_.store().compact();
  }

  keyed_store& store() { return values_.store(); }
  [[nodiscard]] std::size_t size() const { return values_.size(); }

private:
  struct header {
    timestamp time;
    std::int64_t group = 0;
  };

  numbered_values values_;
  std::size_t slice_;
  std::size_t work_ = 0;

  std::string key_bytes_;
  state_key key_{0, {}};
  byte_buffer value_;
};

/// Rows by number, from `start` to before `end`.
struct row_span {
  std::int64_t start = 0;
  std::int64_t end = 0;

  [[nodiscard]] std::int64_t size() const { return end - start; }
  bool operator==(const row_span&) const = default;
};

/// The row whose results are being computed.
struct current_row {
  std::int64_t number = 0;
  partition_rows::entry stored;
  row_span peers;

  /// Those of the partition that are known so far.
  std::int64_t rows = 0;
};

} // namespace weir
