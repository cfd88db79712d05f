#include <weir/runtime/frontends/job_file/row_filter.hpp>

#include <weir/actors/operators/joins/join_state.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/cell_text.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

bool satisfies(std::strong_ordering order, comparison test) {
  switch (test) {
  case comparison::not_equal: return std::is_neq(order);
  case comparison::less: return std::is_lt(order);
  case comparison::at_most: return std::is_lteq(order);
  case comparison::greater: return std::is_gt(order);
  case comparison::at_least: return std::is_gteq(order);
  default: return std::is_eq(order);
  }
}

struct row_filter {
  std::string name;
  std::vector<filter_condition> conditions;

  /// One for each condition.
  std::vector<std::size_t> columns;

  void operator()(std::span<const record> rows, batch_builder& out) const {
    byte_buffer scratch;
    for (const record& each : rows) {
      if (passes(each.row(), scratch)) out.add(each);
    }
  }

  bool passes(row_view row, byte_buffer& scratch) const {
    for (std::size_t index = 0; index < columns.size(); ++index) {
      if (!holds(conditions[index], row[columns[index]], scratch)) return false;
    }
    return true;
  }

  bool holds(const filter_condition& condition, cell value, byte_buffer& scratch) const {
    if (value.is_null()) return condition.test == comparison::is_null;
    std::string_view text = value.bytes;
    if (!value.is_textual()) {
      scratch.clear();
      append_text(value, scratch);
      text = scratch.view();
    }

    std::optional<decimal> number;
    for (const filter_operand& operand : condition.operands) {
      if (const auto* word = std::get_if<std::string>(&operand)) {
        if (satisfies(text <=> std::string_view{*word}, condition.test)) return true;
        continue;
      }
      if (!number) number = decimal::parse(text);
      if (!number) refuse(condition, text);
      if (satisfies(*number <=> std::get<decimal>(operand), condition.test)) return true;
    }
    return condition.test == comparison::not_null;
  }

  [[noreturn]] void refuse(const filter_condition& condition, std::string_view text) const {
    throw error{errc::bad_input,
                fmt::format("filter '{}': column '{}' holds '{:.80}', which is not a number; if it "
                            "means no value, list it under `null` in its source",
                            name, condition.column, text)};
  }
};

/// Dropping a change would leave its key's older row in the table, so it becomes a deletion.
struct table_filter {
  row_filter filter;
  std::size_t flag = 0;

  void operator()(std::span<const record> changes, batch_builder& out) const {
    byte_buffer scratch;
    for (const record& each : changes) {
      if (is_deletion(each.row(), flag) || filter.passes(each.row(), scratch)) {
        out.add(each);
        continue;
      }
      cell_reader cells = each.row().cells();
      for (std::size_t index = 0; index < flag; ++index) out.row().add(cells.next());
      cells.skip(1);
      out.row().json("true").cells(row_view{cells.rest()});
      out.finish_row(each.time, each.rank);
    }
  }
};

std::string filtered_table_name(const std::string& filter) { return filter + "/table"; }

void add_filtered_table(plan& job, stream_id from, const row_filter& filter) {
  stream_info result = job.stream(from);
  result.name = filtered_table_name(filter.name);
  // Without a column for it, the flag is a cell after the last. Joins store no cell of a deletion.
  std::optional<std::size_t>& deleted = result.changelog.value().deleted;
  const std::size_t flag = deleted.value_or(result.columns.size());
  deleted = flag;
  add_transform(job, "filter", from, std::move(result), table_filter{filter, flag});
}

} // namespace

stream_id as_join_input(const plan& job, stream_id from) {
  return job.find_stream(filtered_table_name(job.stream(from).name)).value_or(from);
}

stream_id add_row_filter(plan& job, const std::string& name, stream_id from,
                         std::vector<filter_condition> conditions) {
  row_filter filter{.name = name, .conditions = std::move(conditions)};
  for (const filter_condition& condition : filter.conditions) {
    filter.columns.push_back(job.column_of(from, condition.column, name));
  }
  stream_info result = job.stream(from);
  result.name = name;
  if (result.changelog && !result.changelog->op && !result.ignores_watermarks)
    add_filtered_table(job, as_join_input(job, from), filter);
  return add_transform(job, "filter", from, std::move(result), std::move(filter));
}

} // namespace weir
