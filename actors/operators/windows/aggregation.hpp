#pragma once

#include <weir/serialization/rows/batch.hpp>

#include <array>
#include <functional>
#include <memory>
#include <span>

namespace weir {

/// Sums rows up in accumulators. These are bytes, so that state can hold them; no bytes stand for
/// no rows. Rows and accumulators come in any order and grouping. Each instance of an operator has
/// its own aggregation.
class aggregation {
public:
  using row_list = std::span<const record* const>;

  aggregation() = default;
  aggregation(const aggregation&) = delete;
  aggregation& operator=(const aggregation&) = delete;
  virtual ~aggregation() = default;

  /// What these three return may be passed to the next call of any, and lasts no longer.
  std::string_view add(std::string_view accumulator, row_list rows) {
    byte_buffer& to = spare();
    write_added(accumulator, rows, to);
    return to.view();
  }

  /// May return an argument.
  std::string_view merge(std::string_view one, std::string_view other) {
    if (one.empty() || other.empty()) return one.empty() ? other : one;
    byte_buffer& to = spare();
    write_merged(one, other, to);
    return to.view();
  }

  /// The same as `add` for this many rows, whose key cells are `spelled`. Only if it `counts_rows`.
  std::string_view add_count(std::string_view accumulator, row_view spelled, std::int64_t rows) {
    byte_buffer& to = spare();
    write_counted(accumulator, spelled, rows, to);
    return to.view();
  }

  /// Whether it reads nothing of a row but its key.
  [[nodiscard]] virtual bool counts_rows() const { return false; }

  /// Appends the result's cells. `distinct` has a count for each of `distinct_columns`.
  virtual void write_result(std::string_view accumulator, std::span<const std::uint64_t> distinct,
                            byte_buffer& to) = 0;

  /// The columns whose distinct values the operator must count, which no accumulator could do in
  /// constant space.
  [[nodiscard]] virtual std::vector<std::size_t> distinct_columns() const { return {}; }

  /// Appends the cells of a stored key, as the rows spelled it.
  virtual void write_key(std::string_view key, std::string_view /*accumulator*/,
                         byte_buffer& to) const {
    to.append(key);
  }

protected:
  virtual void write_added(std::string_view accumulator, row_list rows, byte_buffer& to) = 0;
  virtual void write_merged(std::string_view one, std::string_view other, byte_buffer& to) = 0;
  virtual void write_counted(std::string_view /*accumulator*/, row_view /*spelled*/,
                             std::int64_t /*rows*/, byte_buffer& /*to*/) {}

private:
  byte_buffer& spare() {
    turn_ ^= 1U;
    buffers_[turn_].clear();
    return buffers_[turn_];
  }

  std::array<byte_buffer, 2> buffers_;
  std::size_t turn_ = 0;
};

using aggregation_factory = std::function<std::unique_ptr<aggregation>()>;

} // namespace weir
