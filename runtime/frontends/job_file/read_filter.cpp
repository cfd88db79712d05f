#include <weir/runtime/frontends/job_file/operator_types.hpp>

#include <weir/runtime/frontends/job_file/row_filter.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace weir {
namespace {

filter_operand read_operand(job_table& table, const job_value& written) {
  using kind = job_value::kind;
  if (written.what == kind::boolean) return written.text == "true";
  if (written.what == kind::text) return table.text_of(written);
  if (auto number = decimal::parse(written.text)) return std::move(*number);
  table.place(written).fail("a column is compared with a finite number, or with text in quotes");
}

filter_condition read_condition(job_table& table, const job_value& written) {
  using kind = job_value::kind;
  const job_place place = table.place(written);
  const auto& parts = written.items;
  if (written.what != kind::list || parts.size() < 2 || parts[0].what != kind::text ||
      parts[1].what != kind::text) {
    place.fail(R"('where' must be a list of conditions, as in [["amount", ">", 100]])");
  }

  const std::string sign = table.text_of(parts[1]);
  const auto* found = std::ranges::find(comparison_signs, sign);
  if (found == comparison_signs.end()) {
    place.fail(fmt::format("unknown comparison '{}'; the choices are {}", sign,
                           fmt::join(comparison_signs, " ")));
  }
  filter_condition condition{table.text_of(parts[0]),
                             static_cast<comparison>(found - comparison_signs.begin())};

  if (condition.test == comparison::is_null || condition.test == comparison::not_null) {
    if (parts.size() != 2) place.fail(fmt::format("'{}' takes no value", sign));
  } else if (condition.test == comparison::among) {
    if (parts.size() != 3 || parts[2].what != kind::list) place.fail("'in' takes a list of values");
    for (const job_value& item : parts[2].items) {
      condition.operands.push_back(read_operand(table, item));
    }
  } else {
    if (parts.size() != 3) place.fail(fmt::format("'{}' takes one value", sign));
    condition.operands.push_back(read_operand(table, parts[2]));
  }
  return condition;
}

} // namespace

job_operator read_filter(job_table& table) {
  job_input input = read_input(table, "from");
  table.require("where");
  const job_value* where = table.value("where");
  table.finish();

  std::vector<filter_condition> conditions;
  const bool listed = where->what == job_value::kind::list;
  for (const job_value& written : listed ? std::span{where->items} : std::span{where, 1}) {
    conditions.push_back(read_condition(table, written));
    input.columns.push_back(
        {conditions.back().column, table.place(written), conditions.back().use()});
  }
  return {.inputs = {std::move(input)}, .operation = [conditions, name = table.name()](auto from) {
            return predicate_of(name, from[0], conditions);
          }};
}

} // namespace weir
