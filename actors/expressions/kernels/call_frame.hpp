#pragma once

#include <weir/actors/expressions/kernels/datum.hpp>

#include <map>
#include <memory>
#include <span>
#include <string>

namespace weir {

struct scalar_function;

/// Fails the row that is being computed. `reason` is in PostgreSQL's words.
[[noreturn]] void fail_row(const std::string& reason);

/// No function makes a larger value, so that one row cannot take all memory.
inline constexpr std::size_t largest_value = std::size_t{64} << 20;

inline void check_value_size(std::size_t size) {
  if (size > largest_value) fail_row("requested length too large: a value can have 64 MiB");
}

/// The values of one expression, by the places of their rows.
struct operand {
  const datum* values = nullptr;
  /// Zero for a constant, which has one value for all rows.
  std::uint32_t mask = UINT32_MAX;

  [[nodiscard]] bool is_constant() const { return mask == 0; }
  datum operator[](std::uint32_t row) const { return values[row & mask]; }
};

/// One call in one evaluator: what its kernel reads and writes, and what it keeps between batches.
class call_frame {
public:
  struct argument {
    operand values;
    data_type type;
    /// What `prepared` has made of this argument's texts, and the last one that it gave.
    std::map<std::string, std::shared_ptr<void>, std::less<>> made = {};
    std::string_view last_text = {};
    void* last = nullptr;
  };

  const scalar_function* function = nullptr;
  std::vector<argument> arguments;
  data_type result_type;
  datum* results = nullptr;
  arena* memory = nullptr;

  /// The places to compute, ascending, and the one that the kernel has reached.
  std::span<const std::uint32_t> rows;
  std::uint32_t row = 0;

  [[nodiscard]] datum at(std::size_t index) const { return arguments[index].values[row]; }
  [[nodiscard]] const data_type& type_at(std::size_t index) const { return arguments[index].type; }

  /// The value as a cell, which describes itself.
  cell as_cell(datum value, const data_type& type);
  cell cell_at(std::size_t index) { return as_cell(at(index), type_at(index)); }

  /// An empty buffer in which to build a result, which `keep` then returns.
  byte_buffer& start() {
    built_.clear();
    return built_;
  }

  std::string_view keep() {
    check_value_size(built_.size());
    return memory->keep(built_.view());
  }

  /// A `T`, such as a pattern or a zone, made from a text argument. That happens once for a
  /// constant, and otherwise once for each of the latest texts.
  template <class T>
  T& prepared(std::size_t index) {
    argument& from = arguments[index];
    if (from.last == nullptr ||
        (!from.values.is_constant() && from.last_text != at(index).bytes())) {
      prepare(from, [](std::string_view text) -> std::shared_ptr<void> {
        return std::make_shared<T>(text);
      });
    }
    return *static_cast<T*>(from.last);
  }

  /// What a kernel keeps for itself, made from the frame on first use.
  template <class T>
  T& state() {
    if (!state_) state_ = std::make_shared<T>(*this);
    return *static_cast<T*>(state_.get());
  }

private:
  void prepare(argument& from, std::shared_ptr<void> (*make)(std::string_view)) const;

  byte_buffer built_;
  byte_buffer cell_;
  std::shared_ptr<void> state_;
};

} // namespace weir
