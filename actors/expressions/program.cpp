#include <weir/actors/expressions/program.hpp>

#include <weir/actors/expressions/library/library.hpp>
#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

std::string_view rest_of_row(const record& row, const char* from) {
  return {from, static_cast<std::size_t>(row.data + row.size - from)};
}

} // namespace

expression_program::expression_program(std::size_t width, std::size_t capacity)
    : capacity_{capacity}, starts_((width + 1) * capacity), failed_(capacity) {}

expression_program::block expression_program::compile(const expression& formula) {
  block code;
  code.values = compile_into(formula, code);
  return code;
}

expression_program::instruction& expression_program::add_instruction(instruction::kind does,
                                                                     const expression& formula) {
  instruction& added = instructions_.emplace_back();
  added.does = does;
  added.formula = &formula;
  added.results.resize(capacity_);
  return added;
}

operand expression_program::compile_into(const expression& formula, block& code) {
  using enum instruction::kind;
  WEIR_ASSERT(formula.what != expression::form::outer_column);
  std::string key = to_string(formula.type) + " " + formula.text;
  if (formula.is_constant()) {
    operand& shared = known_constants_[key];
    if (shared.values == nullptr)
      shared = {&constants_.emplace_back(read_datum(formula.value(), formula.type)), 0};
    return shared;
  }
  if (formula.calls("cast") && library::is_relabelling(formula.arguments[0].type, formula.type))
    return compile_into(formula.arguments[0], code);

  const bool is_lazy = !formula.is_column() && formula.function->body.run == nullptr;
  std::vector<call_frame::argument> arguments;
  if (formula.is_column() || is_lazy) {
    key += to_string(formula);
  } else {
    arguments.reserve(formula.arguments.size());
    for (const expression& each : formula.arguments) {
      arguments.push_back({compile_into(each, code), each.type});
      key += fmt::format(" {}:{}", static_cast<const void*>(arguments.back().values.values),
                         static_cast<int>(each.type.id));
    }
  }
  if (const auto found = known_.find(key); found != known_.end()) return found->second;

  instruction& added = add_instruction(formula.is_column()     ? column
                                       : !is_lazy              ? call
                                       : formula.calls("and")  ? all
                                       : formula.calls("or")   ? any
                                       : formula.calls("case") ? choice
                                                               : first,
                                       formula);
  if (formula.is_column()) {
    WEIR_ASSERT((formula.index + 1) * capacity_ < starts_.size());
    columns_read_ = std::max(columns_read_, formula.index);
  } else if (is_lazy) {
    compile_branches(added);
  } else {
    added.frame.function = formula.function.get();
    added.frame.arguments = std::move(arguments);
    added.frame.result_type = formula.type;
    added.frame.results = added.results.data();
    added.frame.memory = &memory_;
  }
  code.instructions.push_back(&added);
  learned_.push_back(key);
  return known_[key] = {added.results.data()};
}

void expression_program::compile_branches(instruction& lazy) {
  // Only the first argument sees all rows. Each later one sees part of what the one before saw,
  // except that nothing follows a THEN.
  std::size_t after_first = 0;
  for (const expression& argument : lazy.formula->arguments) {
    const std::size_t place = lazy.branches.size();
    const std::size_t before = learned_.size();
    lazy.branches.push_back(compile(argument));
    if (place == 0) after_first = learned_.size();
    if (lazy.does == instruction::kind::choice && place % 2 == 1) forget_after(before);
  }
  forget_after(after_first);
}

void expression_program::forget_after(std::size_t count) {
  for (; learned_.size() > count; learned_.pop_back()) known_.erase(learned_.back());
}

void expression_program::start(std::span<const record> rows) {
  rows_ = rows;
  for (std::size_t row = 0; row < rows.size(); ++row) starts_[row] = rows[row].data;
  located_ = 0;
  memory_.clear();
  for (const failure& each : failures_) failed_[each.row] = 0;
  failures_.clear();
}

void expression_program::locate(std::size_t columns, selection rows) {
  // Column by column, so that the steps through different rows overlap.
  for (; located_ < columns; ++located_) {
    const char* const* from = &starts_[located_ * capacity_];
    const char** to = &starts_[(located_ + 1) * capacity_];
    for (const std::uint32_t row : rows) {
      cell_reader cells{rest_of_row(rows_[row], from[row])};
      cells.next();
      to[row] = cells.rest().data();
    }
  }
}

void expression_program::run(const block& code, selection rows) {
  if (rows.empty()) return;
  for (instruction* step : code.instructions) {
    switch (step->does) {
    case instruction::kind::column: read_column(*step, rows); break;
    case instruction::kind::call: run_call(*step, rows); break;
    case instruction::kind::all:
    case instruction::kind::any: run_logic(*step, rows); break;
    case instruction::kind::choice: run_choice(*step, rows); break;
    case instruction::kind::first: run_first(*step, rows); break;
    }
  }
}

[[gnu::flatten]] void expression_program::read_column(instruction& step, selection rows) const {
  const data_type type = step.formula->type;
  const char* const* starts = &starts_[step.formula->index * capacity_];
  const record* records = rows_.data();
  datum* results = step.results.data();
  for (const std::uint32_t row : rows)
    results[row] = read_datum(cell_reader{rest_of_row(records[row], starts[row])}.next(), type);
}

void expression_program::run_call(instruction& step, selection rows) {
  call_frame& frame = step.frame;
  for (frame.rows = rows; !frame.rows.empty();) {
    try {
      return frame.function->body.run(frame);
    } catch (const error& raised) {
      if (raised.code() != errc::bad_input) throw;
      step.results[frame.row] = {};
      if (std::exchange(failed_[frame.row], 1) == 0)
        failures_.push_back({frame.row, raised.what(), step.formula});
      frame.rows = {std::upper_bound(rows.begin(), rows.end(), frame.row), rows.end()};
    }
  }
}

void expression_program::run_logic(instruction& step, selection rows) {
  const bool decisive = step.does == instruction::kind::any;
  datum* results = step.results.data();
  step.open.assign(rows.begin(), rows.end());
  for (const std::uint32_t row : rows) results[row] = datum::of(!decisive);
  for (const block& branch : step.branches) {
    run(branch, step.open);
    narrow_selection(step.open, [&, values = branch.values](std::uint32_t row) {
      const datum value = values[row];
      const bool decides = !value.is_null() && (value.word != 0) == decisive;
      if (decides || value.is_null()) results[row] = value;
      return !decides;
    });
  }
}

void expression_program::run_choice(instruction& step, selection rows) {
  const auto fill = [&](const block& branch, selection chosen) {
    run(branch, chosen);
    for (const std::uint32_t row : chosen) step.results[row] = branch.values[row];
  };
  step.open.assign(rows.begin(), rows.end());
  for (std::size_t index = 0; index + 1 < step.branches.size() && !step.open.empty(); index += 2) {
    run(step.branches[index], step.open);
    step.taken.resize(step.open.size());
    std::size_t taken = 0;
    narrow_selection(step.open, [&, values = step.branches[index].values](std::uint32_t row) {
      const bool holds = values[row].is_true();
      step.taken[taken] = row;
      taken += holds ? 1U : 0U;
      return !holds;
    });
    fill(step.branches[index + 1], selection{step.taken}.first(taken));
  }
  fill(step.branches.back(), step.open);
}

void expression_program::run_first(instruction& step, selection rows) {
  step.open.assign(rows.begin(), rows.end());
  for (const block& branch : step.branches) {
    run(branch, step.open);
    narrow_selection(step.open, [&](std::uint32_t row) {
      step.results[row] = branch.values[row];
      return step.results[row].is_null();
    });
  }
}

} // namespace weir
