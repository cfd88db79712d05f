#pragma once

#include <weir/actors/operators/aggregates/call_family.hpp>
#include <weir/serialization/rows/batch.hpp>

#include <memory>
#include <span>

namespace weir {

using record_list = std::span<const record* const>;

/// The arguments that a call gets from `count` equal rows. A negative count takes rows back.
struct call_input {
  cell value;
  cell second;
  std::int64_t count = 0;
};

using input_list = std::span<const call_input>;

/// Whether the row passes the call's `FILTER`.
inline bool passes_filter(const aggregate_call& call, row_view row) {
  return !call.filter || row[*call.filter].bytes == "true";
}

inline call_input input_of(const aggregate_call& call, row_view row, std::int64_t count) {
  const std::vector<std::size_t>& columns = call.arguments;
  return {row[columns.front()], columns.size() > 1 ? row[columns[1]] : cell{}, count};
}

inline call_input input_of(const aggregate_call& call, const record& row) {
  return input_of(call, row.row(), row.count);
}

/// Rows by their place in a list, from `start` to before `end`.
struct row_range {
  std::size_t start = 0;
  std::size_t end = 0;

  bool operator==(const row_range&) const = default;
};

/// Finds what accumulators get from rows. It walks each row once, for all the columns that it has
/// ever been asked about, and calls in a row on the same columns share their inputs.
class input_reader {
public:
  struct read_cell {
    const char* data = nullptr;
    std::uint32_t size = 0;
    cell_kind kind = cell_kind::null;
    /// As a filter.
    bool is_true = false;

    [[nodiscard]] cell value() const { return {kind, {data, size}}; }
  };

  void start(record_list rows) {
    rows_ = rows;
    latest_ = nullptr;
    if (!columns_.empty()) read_rows();
  }

  [[nodiscard]] record_list rows() const { return rows_; }

  /// A cell for each row. Valid until the next `start`.
  const read_cell* column(std::size_t index) {
    if (index >= columns_.size() || columns_[index].empty()) [[unlikely]] {
      add_column(index);
    }
    return columns_[index].data();
  }

  /// Leaves out rows that fail the filter or have a null argument. Valid until the next call.
  input_list of(const aggregate_call& call) { return of(call, {0, rows_.size()}); }
  input_list of(const aggregate_call& call, row_range rows);

private:
  void add_column(std::size_t index);
  void read_rows();

  record_list rows_;
  /// Empty for those that nobody reads; the others have room for `capacity_` rows.
  std::vector<std::vector<read_cell>> columns_;
  std::size_t capacity_ = 1;

  const aggregate_call* latest_ = nullptr;
  row_range latest_rows_;
  std::vector<call_input> inputs_;
  call_input counted_;
};

/// Reads the parts of stored accumulators in turn. Past the end they are zero or null, so no bytes
/// stand for no rows.
class accumulator_reader {
public:
  explicit accumulator_reader(std::string_view bytes) : rest_{bytes} {}

  template <class T>
  T next() {
    if (rest_.empty()) return T{};
    const T value = load<T>(rest_.data());
    rest_.remove_prefix(sizeof value);
    return value;
  }

  cell next_cell() {
    cell_reader cells{rest_};
    const cell found = cells.next();
    rest_ = cells.rest();
    return found;
  }

private:
  std::string_view rest_;
};

/// Computes one aggregate on stored bytes. Rows and accumulators may come in any order and
/// grouping, and give the same result. The layout of each kind is part of the stored format.
class accumulator {
public:
  accumulator() = default;
  accumulator(const accumulator&) = delete;
  accumulator& operator=(const accumulator&) = delete;
  virtual ~accumulator() = default;

  /// Each reads this aggregate's part from its readers, and appends to `to`.
  virtual void add(accumulator_reader& stored, input_list inputs, byte_buffer& to) = 0;
  virtual void merge(accumulator_reader& one, accumulator_reader& other, byte_buffer& to) = 0;

  /// Appends one cell, or throws `bad_input` in PostgreSQL's words.
  virtual void write_result(accumulator_reader& stored, byte_buffer& to) = 0;
};

inline void write_null(byte_buffer& to) { row_writer{to}.null(); }

/// As a `bigint`, or for a call that `is_plain` as a JSON number.
void write_count(std::int64_t count, bool as_text, byte_buffer& to);

/// For a call that `has_accumulator`. The caller sees to `DISTINCT`.
std::unique_ptr<accumulator> make_accumulator(const aggregate_call& call, const schema& input);

} // namespace weir
