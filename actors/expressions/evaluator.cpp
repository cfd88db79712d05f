#include <weir/actors/expressions/evaluator.hpp>

#include <weir/actors/expressions/library/library.hpp>
#include <weir/actors/expressions/program.hpp>

#include <algorithm>
#include <numeric>

namespace weir {
namespace {

/// Few enough that the rows and the values computed from them stay in the cache.
constexpr std::size_t rows_at_a_time = 256;

/// The column whose cell, as it is, is the result.
const expression* copied_column(const expression& formula) {
  if (formula.calls("cast") && library::is_relabelling(formula.arguments[0].type, formula.type))
    return copied_column(formula.arguments[0]);
  return formula.is_column() ? &formula : nullptr;
}

/// `write_datum`, without a call for the commonest types.
[[gnu::always_inline]] inline void write_value(datum value, const data_type& type,
                                               byte_buffer& to) {
  if (value.is_null()) {
    row_writer{to}.null();
  } else if (type.is(column_type::text)) {
    row_writer{to}.text(value.bytes());
  } else if (type.is(column_type::boolean)) {
    // Without a branch on the value, which could not be predicted.
    const std::size_t size = value.word != 0 ? 4 : 5;
    char* payload = detail::put_cell_header(to.room(1 + 8), cell_kind::json, size);
    std::memcpy(payload, &"falsetrue\0\0\0"[5 * (5 - size)], 8);
    to.grow_to(payload + size);
  } else if (type.is(column_type::integer)) {
    row_writer{to}.integer(value.word);
  } else {
    write_datum(value, type, to);
  }
}

} // namespace

class evaluator::stages {
public:
  stages(const schema& input, std::vector<expression> conditions, std::vector<expression> results)
      : input_{input}, conditions_{std::move(conditions)}, results_{std::move(results)},
        program_{input.size(), rows_at_a_time} {
    for (const expression& condition : conditions_) add_test(condition);
    for (const expression& result : results_) add_piece(result);
    result_columns_ = program_.columns_read();
    for (const piece& each : pieces_) {
      const std::size_t last = each.end == input_.size() ? each.first : each.end;
      if (each.type == nullptr) result_columns_ = std::max(result_columns_, last);
    }
  }

  /// Appends to `out` if there is one, and otherwise to `kept`.
  void process(std::span<const record> rows, batch_builder* out) {
    errors.clear();
    kept.clear();
    for (std::size_t first = 0; first < rows.size(); first += rows_at_a_time) {
      const auto part = rows.subspan(first, std::min(rows_at_a_time, rows.size() - first));
      filter(part);
      if (out != nullptr) {
        compute();
        write(part, *out);
      } else {
        for (const std::uint32_t row : open_)
          kept.push_back(static_cast<std::uint32_t>(first + row));
      }
      report(first);
    }
  }

  std::vector<row_error> errors;
  std::vector<std::uint32_t> kept;

private:
  struct test {
    expression_program::block code;
    std::size_t columns = 0;
  };

  /// Part of a result row: a computed value of `type`, or else the input's cells `first` to `end`.
  struct piece {
    const data_type* type = nullptr;
    expression_program::block code = {};
    std::size_t first = 0;
    std::size_t end = 0;
  };

  void add_test(const expression& condition) {
    if (condition.calls("and")) {
      for (const expression& part : condition.arguments) add_test(part);
      return;
    }
    expression_program::block code = program_.compile(condition);
    tests_.push_back({std::move(code), program_.columns_read()});
  }

  void add_piece(const expression& result) {
    const expression* copied = copied_column(result);
    if (copied == nullptr) {
      pieces_.push_back({.type = &result.type, .code = program_.compile(result)});
    } else if (!pieces_.empty() && pieces_.back().type == nullptr &&
               pieces_.back().end == copied->index) {
      ++pieces_.back().end;
    } else {
      pieces_.push_back({.first = copied->index, .end = copied->index + 1});
    }
  }

  void drop_failed() {
    if (program_.failures().empty()) return;
    narrow_selection(open_, [this](std::uint32_t row) { return !program_.has_failed(row); });
  }

  void filter(std::span<const record> rows) {
    program_.start(rows);
    open_.resize(rows.size());
    std::iota(open_.begin(), open_.end(), 0U);
    for (const test& each : tests_) {
      program_.locate(each.columns, open_);
      program_.run(each.code, open_);
      narrow_selection(
          open_, [values = each.code.values](std::uint32_t row) { return values[row].is_true(); });
      drop_failed();
    }
  }

  void compute() {
    program_.locate(result_columns_, open_);
    for (const piece& each : pieces_) program_.run(each.code, open_);
    drop_failed();
  }

  [[gnu::flatten]] void write(std::span<const record> rows, batch_builder& out) const {
    byte_buffer& bytes = out.bytes();
    const std::size_t width = input_.size();
    for (const std::uint32_t row : open_) {
      const record& from = rows[row];
      for (const piece& each : pieces_) {
        if (each.type != nullptr) {
          write_value(each.code.values[row], *each.type, bytes);
        } else {
          bytes.append(
              {program_.start_of(each.first, row),
               each.end == width ? from.data + from.size : program_.start_of(each.end, row)});
        }
      }
      out.finish_row(from.time, from.rank, from.count);
    }
  }

  void report(std::size_t first) {
    auto& failures = program_.failures();
    std::sort(failures.begin(), failures.end(),
              [](const auto& one, const auto& other) { return one.row < other.row; });
    for (expression_program::failure& each : failures)
      errors.push_back(
          {first + each.row, std::move(each.reason), to_string(*each.formula, input_)});
  }

  schema input_;
  std::vector<expression> conditions_;
  std::vector<expression> results_;
  expression_program program_;
  std::vector<test> tests_;
  std::vector<piece> pieces_;
  std::size_t result_columns_ = 0;
  std::vector<std::uint32_t> open_;
};

evaluator::evaluator(const schema& input, std::vector<expression> conditions,
                     std::vector<expression> results)
    : stages_{std::make_unique<stages>(input, std::move(conditions), std::move(results))} {}

evaluator::evaluator(evaluator&&) noexcept = default;
evaluator& evaluator::operator=(evaluator&&) noexcept = default;
evaluator::~evaluator() = default;

void evaluator::project(std::span<const record> rows, batch_builder& out) {
  stages_->process(rows, &out);
}

std::span<const std::uint32_t> evaluator::select(std::span<const record> rows) {
  stages_->process(rows, nullptr);
  return stages_->kept;
}

std::span<const row_error> evaluator::errors() const { return stages_->errors; }

} // namespace weir
