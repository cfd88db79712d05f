#pragma once

// Expressions compiled to instructions, each of which computes one column for a selection of a few
// hundred rows. The lazy forms run their branches on narrower selections. A subexpression is
// computed once, and used again wherever the selection is sure to be part of the one that it had.

#include <weir/actors/expressions/expression.hpp>
#include <weir/actors/expressions/kernels/scalar_function.hpp>
#include <weir/serialization/rows/batch.hpp>

#include <deque>
#include <unordered_map>

namespace weir {

/// Keeps the rows for which `stays` is true. It sees each once, in order.
template <class Stays>
void narrow_selection(std::vector<std::uint32_t>& rows, Stays stays) {
  std::size_t kept = 0;
  for (const std::uint32_t row : rows) {
    rows[kept] = row;
    kept += stays(row) ? 1U : 0U;
  }
  rows.resize(kept);
}

class expression_program {
public:
  /// Places among the rows given to `start`, ascending.
  using selection = std::span<const std::uint32_t>;

  struct instruction;

  /// What computes one expression, and where its values then are.
  struct block {
    std::vector<instruction*> instructions;
    operand values;
  };

  struct instruction {
    enum class kind : std::uint8_t { column, call, all, any, choice, first };

    kind does = kind::call;
    const expression* formula = nullptr;
    std::vector<datum> results;
    call_frame frame;
    /// Of a lazy form: its arguments, the rows that are undecided, and those of one branch.
    std::vector<block> branches;
    std::vector<std::uint32_t> open;
    std::vector<std::uint32_t> taken;
  };

  struct failure {
    std::uint32_t row = 0;
    std::string reason;
    const expression* formula = nullptr;
  };

  /// For up to `capacity` rows at a time, of `width` cells each.
  expression_program(std::size_t width, std::size_t capacity);

  /// Blocks must run in the order in which they were compiled, each on no more rows than the one
  /// before. `formula` must outlive the program.
  block compile(const expression& formula);

  /// Forgets the values and failures of earlier rows.
  void start(std::span<const record> rows);

  /// Finds where the first `columns` cells end. No later call may name a row that this one omits.
  void locate(std::size_t columns, selection rows);

  /// How many cells must be located for what was compiled so far.
  [[nodiscard]] std::size_t columns_read() const { return columns_read_; }

  /// Where a row's cell starts. It must be located, or be the one after those.
  [[nodiscard]] const char* start_of(std::size_t column, std::uint32_t row) const {
    return starts_[column * capacity_ + row];
  }

  void run(const block& code, selection rows);

  /// The first of each row, in no order. The failed call gave null.
  [[nodiscard]] std::vector<failure>& failures() { return failures_; }
  [[nodiscard]] bool has_failed(std::uint32_t row) const { return failed_[row] != 0; }

private:
  operand compile_into(const expression& formula, block& code);
  void compile_branches(instruction& lazy);
  instruction& add_instruction(instruction::kind does, const expression& formula);
  void forget_after(std::size_t count);

  void read_column(instruction& step, selection rows) const;
  void run_call(instruction& step, selection rows);
  void run_logic(instruction& step, selection rows);
  void run_choice(instruction& step, selection rows);
  void run_first(instruction& step, selection rows);

  std::size_t capacity_;
  std::deque<instruction> instructions_;
  std::deque<datum> constants_;
  /// What has been computed for all rows that can reach the place being compiled.
  std::unordered_map<std::string, operand> known_;
  std::vector<std::string> learned_;
  std::unordered_map<std::string, operand> known_constants_;
  std::size_t columns_read_ = 0;

  std::span<const record> rows_;
  std::vector<const char*> starts_;
  std::size_t located_ = 0;
  arena memory_;
  std::vector<failure> failures_;
  std::vector<std::uint8_t> failed_;
};

} // namespace weir
