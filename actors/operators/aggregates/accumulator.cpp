#include <weir/actors/operators/aggregates/accumulator_kinds.hpp>

#include <weir/actors/operators/aggregates/cell_counts.hpp>
#include <weir/serialization/rows/order.hpp>
#include <weir/serialization/rows/values.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

namespace weir {
namespace {

struct count_state {
  bool as_text = false;
  std::int64_t rows = 0;

  void read(accumulator_reader& stored) { rows = stored.next<std::int64_t>(); }
  void write(byte_buffer& to) const { append_value(to, rows); }
  void add(const call_input& input) { rows += input.count; }
  void merge(const count_state& other) { rows += other.rows; }
  void write_result(byte_buffer& to) const { write_count(rows, as_text, to); }
};

/// Cannot take rows back. Of equal values that look different, their content decides.
struct extreme_state {
  bool greatest = false;
  std::int64_t rows = 0;
  cell best = {};

  void read(accumulator_reader& stored) {
    rows = stored.next<std::int64_t>();
    best = stored.next_cell();
  }

  void write(byte_buffer& to) const {
    append_value(to, rows);
    row_writer{to}.add(best);
  }

  void add(const call_input& input) {
    if (rows == 0 || beats_best(input.value)) best = input.value;
    rows += input.count;
  }

  void merge(const extreme_state& other) {
    if (other.rows != 0) add({.value = other.best, .count = other.rows});
  }

  void write_result(byte_buffer& to) const { row_writer{to}.add(best); }

  [[nodiscard]] bool beats_best(cell value) const {
    if (value.kind == cell_kind::integer && best.kind == cell_kind::integer)
      return greatest ? value.integer() > best.integer() : value.integer() < best.integer();
    if (value.kind == best.kind && equal_short(value.bytes, best.bytes)) return false;
    std::weak_ordering order = compare(value, best);
    if (std::is_eq(order)) order = compare_content(value, best);
    return greatest ? std::is_gt(order) : std::is_lt(order);
  }
};

struct boolean_state {
  bool needs_all = false;
  std::int64_t rows = 0;
  std::int64_t true_rows = 0;

  void read(accumulator_reader& stored) {
    rows = stored.next<std::int64_t>();
    true_rows = stored.next<std::int64_t>();
  }

  void write(byte_buffer& to) const { append_value(to, std::array{rows, true_rows}); }

  void add(const call_input& input) {
    rows += input.count;
    if (boolean_of(input.value)) true_rows += input.count;
  }

  void merge(const boolean_state& other) {
    rows += other.rows;
    true_rows += other.true_rows;
  }

  void write_result(byte_buffer& to) const {
    row_writer{to}.add(rows == 0 ? cell{}
                                 : boolean_cell(needs_all ? true_rows == rows : true_rows > 0));
  }
};

/// Counts the rows that have each bit, so that they can be taken back.
struct bits_state {
  enum class rule : std::uint8_t { all, any, odd };

  rule sets = rule::all;
  std::int64_t rows = 0;
  std::array<std::int64_t, 64> ones = {};

  void read(accumulator_reader& stored) {
    rows = stored.next<std::int64_t>();
    for (std::int64_t& each : ones) each = stored.next_cell().integer();
  }

  void write(byte_buffer& to) const {
    append_value(to, rows);
    for (const std::int64_t each : ones) row_writer{to}.integer(each);
  }

  void add(const call_input& input) {
    rows += input.count;
    const std::int64_t value = input.value.integer();
    for (std::size_t bit = 0; bit < ones.size(); ++bit)
      ones[bit] += (value >> bit & 1) * input.count;
  }

  void merge(const bits_state& other) {
    rows += other.rows;
    for (std::size_t bit = 0; bit < ones.size(); ++bit) ones[bit] += other.ones[bit];
  }

  void write_result(byte_buffer& to) const {
    if (rows == 0) return write_null(to);
    std::uint64_t value = 0;
    for (std::size_t bit = 0; bit < ones.size(); ++bit) {
      const std::int64_t count = ones[bit];
      if (sets == rule::all ? count == rows : sets == rule::any ? count > 0 : count % 2 != 0)
        value |= std::uint64_t{1} << bit;
    }
    row_writer{to}.integer(static_cast<std::int64_t>(value));
  }
};

} // namespace

void input_reader::add_column(std::size_t index) {
  if (index >= columns_.size()) columns_.resize(index + 1);
  columns_[index].resize(capacity_);
  read_rows();
}

void input_reader::read_rows() {
  if (rows_.size() > capacity_) {
    capacity_ = std::bit_ceil(rows_.size());
    for (std::vector<read_cell>& each : columns_) each.resize(each.empty() ? 0 : capacity_);
  }
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    cell_reader cells = rows_[row]->row().cells();
    for (std::vector<read_cell>& each : columns_) {
      const auto [kind, bytes] = cells.next();
      if (each.empty()) continue;
      // A filter's cell is `true`, `false` or null, and branching on which would be mispredicted.
      each[row] = {bytes.data(), static_cast<std::uint32_t>(bytes.size()), kind, bytes.size() == 4};
    }
  }
}

input_list input_reader::of(const aggregate_call& call, row_range rows) {
  const read_cell* filter = call.filter ? column(*call.filter) : nullptr;
  if (call.arguments.empty()) {
    std::int64_t count = 0;
    for (std::size_t row = rows.start; row < rows.end; ++row)
      count += rows_[row]->count * (filter == nullptr ? 1 : static_cast<int>(filter[row].is_true));
    counted_.count = count;
    return {&counted_, 1};
  }
  if (latest_ != nullptr && latest_rows_ == rows && latest_->filter == call.filter &&
      std::ranges::equal(latest_->arguments, call.arguments))
    return inputs_;
  latest_ = &call;
  latest_rows_ = rows;
  const read_cell* values = column(call.arguments[0]);
  const read_cell* seconds = call.arguments.size() > 1 ? column(call.arguments[1]) : nullptr;
  inputs_.clear();
  for (std::size_t row = rows.start; row < rows.end; ++row) {
    if ((filter != nullptr && !filter[row].is_true) || values[row].kind == cell_kind::null ||
        (seconds != nullptr && seconds[row].kind == cell_kind::null))
      continue;
    call_input& added = inputs_.emplace_back();
    added.value = values[row].value();
    if (seconds != nullptr) added.second = seconds[row].value();
    added.count = rows_[row]->count;
  }
  return inputs_;
}

void write_count(std::int64_t count, bool as_text, byte_buffer& to) {
  if (!as_text) {
    row_writer{to}.integer(count);
    return;
  }
  std::array<char, 20> digits{};
  char* end = std::to_chars(digits.begin(), digits.end(), count).ptr;
  row_writer{to}.json({digits.begin(), end});
}

std::unique_ptr<accumulator> make_accumulator(const aggregate_call& call, const schema& input) {
  const call_family family = family_of(call);
  if (family == call_family::count) return accumulator_for(count_state{is_plain(call)});
  const column& argument = input.at(call.arguments.at(0));
  if (is_plain(call)) return make_plain_accumulator(call, argument);
  switch (family) {
  case call_family::extreme: return accumulator_for(extreme_state{call.function == "max"});
  case call_family::boolean: return accumulator_for(boolean_state{call.function != "bool_or"});
  case call_family::bits:
    return accumulator_for(bits_state{call.function == "bit_and"  ? bits_state::rule::all
                                      : call.function == "bit_or" ? bits_state::rule::any
                                                                  : bits_state::rule::odd});
  default:
    WEIR_ASSERT(has_accumulator(call, true));
    const bool floats =
        argument.type.is(column_type::real) || argument.type.is(column_type::float4);
    return floats ? make_float_accumulator(call) : make_exact_accumulator(call, argument.type.id);
  }
}

} // namespace weir
