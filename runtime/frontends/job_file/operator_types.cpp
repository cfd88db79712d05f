#include <weir/runtime/frontends/job_file/operator_types.hpp>

#include <fmt/format.h>

#include <array>

namespace weir {
namespace {

struct operator_type {
  const char* name;
  job_operator (*read)(job_table&);
};

constexpr std::array operator_types{
    operator_type{"aggregate", read_aggregate},
    operator_type{"dedup", read_dedup},
    operator_type{"filter", read_filter},
    operator_type{"interval_join", read_interval_join},
    operator_type{"sql", nullptr}, // In a component of its own.
    operator_type{"stream_table_join", read_stream_table_join},
    operator_type{"table", read_table},
    operator_type{"table_join", read_table_join},
    operator_type{"temporal_join", read_temporal_join},
    operator_type{"top", read_top},
    operator_type{"union", read_union},
    operator_type{"window", read_window},
    operator_type{"window_join", read_window_join},
};

} // namespace

job_operator read_operator(job_table& table, const optional_readers& readers) {
  std::vector<std::string> names;
  names.reserve(operator_types.size());
  for (const operator_type& type : operator_types) names.emplace_back(type.name);
  const auto chosen = table.choice("type", names);
  if (!chosen) table.fail_without({"type"}, fmt::format("a 'type': {}", fmt::join(names, ", ")));
  std::string label = table.text("label").value_or("");
  auto read = operator_types.at(*chosen).read;
  if (read == nullptr) read = readers.sql_operator;
  if (read == nullptr) refuse_without_sql();
  job_operator result = read(table);
  result.options.label = std::move(label);
  result.options.origin = table.place().text;
  table.finish();
  return result;
}

mention aggregated_column(const aggregate_formula& formula, const job_place& place) {
  using enum aggregate_formula::function;
  return {formula.column,
          place,
          {.number = formula.computes == sum || formula.computes == avg,
           .ordered = formula.computes == min || formula.computes == max}};
}

job_input read_input(job_table& table, const std::string& key, std::vector<mention> columns) {
  table.require(key);
  return {table.name_of(key).value_or(mention{}), std::move(columns)};
}

std::optional<alignment> read_alignment(job_table& table) {
  const job_value* written = table.value("align");
  if (written == nullptr) return std::nullopt;
  if (written->what == job_value::kind::boolean)
    return alignment{.enabled = written->text == "true"};
  return alignment{.lead = table.span("align").value()};
}

} // namespace weir
