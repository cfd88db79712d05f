#include <weir/runtime/frontends/sql/syntax/tree_reader.hpp>

#include <weir/serialization/base/suggest.hpp>

#include <fmt/core.h>

#include <array>
#include <utility>

namespace weir::sql {
namespace {

constexpr std::array<std::pair<std::string_view, column_type>, 16> catalog_types{{
    {"bool", column_type::boolean},
    {"int2", column_type::int2},
    {"int4", column_type::int4},
    {"int8", column_type::integer},
    {"float4", column_type::float4},
    {"float8", column_type::real},
    {"numeric", column_type::numeric},
    {"text", column_type::text},
    {"varchar", column_type::varchar},
    {"uuid", column_type::uuid},
    {"bytea", column_type::bytea},
    {"date", column_type::date},
    {"timestamp", column_type::timestamp},
    {"timestamptz", column_type::timestamptz},
    {"interval", column_type::interval},
    {"jsonb", column_type::jsonb},
}};

std::string unknown_type(const std::string& name) {
  if (name == "bpchar") return "type character is not supported; use text or varchar";
  if (name == "json") return "type json is not supported; use jsonb";
  if (name == "string") return "type \"string\" does not exist; use text";
  if (name == "double") return "type \"double\" does not exist; use double precision";
  if (name == "datetime") return "type \"datetime\" does not exist; use timestamptz";
  std::vector<std::string> known{"boolean", "smallint", "integer", "bigint", "real"};
  known.reserve(known.size() + catalog_types.size());
  for (const auto& each : catalog_types) known.emplace_back(each.first);
  return fmt::format("type \"{}\" is not supported{}", name, suggest(name, known));
}

/// The parser gives the fields of an interval as a mask.
void set_fields(type_name& type, std::int32_t mask) {
  constexpr std::int32_t all_fields = 0x7FFF;
  constexpr std::array<std::pair<int, const char*>, 6> fields{
      {{2, "year"}, {1, "month"}, {3, "day"}, {10, "hour"}, {11, "minute"}, {12, "second"}}};
  if (mask == all_fields) return;
  for (const auto& [bit, name] : fields) {
    if ((mask & (1 << bit)) == 0) continue;
    if (type.first_field.empty()) type.first_field = name;
    type.last_field = name;
  }
}

} // namespace

std::optional<column_type> find_type(std::string_view name) {
  for (const auto& [known, type] : catalog_types) {
    if (known == name) return type;
  }
  return std::nullopt;
}

type_name tree_reader::read_type(const PgQuery__TypeName& from) {
  const position at = locate(from.location);
  if (from.setof != 0 || from.pct_type != 0) refuse("this kind of type");
  const std::string name = catalog_name({from.names, from.n_names});
  const auto found = find_type(name);
  if (!found) source_->fail(at, unknown_type(name));
  if (from.n_array_bounds > 1) refuse("an array of more than one dimension");

  std::vector<std::int32_t> modifiers;
  modifiers.reserve(from.n_typmods);
  for (const node* each : nodes{from.typmods, from.n_typmods}) {
    if (each->node_case != PG_QUERY__NODE__NODE_A_CONST ||
        each->a_const->val_case != PG_QUERY__A__CONST__VAL_IVAL) {
      source_->fail(at, "type modifiers must be whole numbers");
    }
    modifiers.push_back(each->a_const->ival->ival);
  }

  type_name result{.type = found.value(), .name = name};
  result.type.is_array = from.n_array_bounds == 1;
  if (modifiers.empty()) return result;
  const auto modifier = [&](std::size_t index, std::int32_t least, std::int32_t most) {
    if (modifiers[index] < least || modifiers[index] > most) {
      source_->fail(at,
                    fmt::format("this modifier of {} must be from {} to {}", name, least, most));
    }
    return modifiers[index];
  };
  const column_type id = result.type.id;
  if (id == column_type::numeric && modifiers.size() <= 2) {
    result.type.precision = modifier(0, 1, 1000);
    if (modifiers.size() == 2) result.type.scale = modifier(1, -1000, 1000);
  } else if (id == column_type::varchar && modifiers.size() == 1) {
    result.type.precision = modifier(0, 1, 10'485'760);
  } else if ((id == column_type::timestamp || id == column_type::timestamptz) &&
             modifiers.size() == 1) {
    result.type.precision = modifier(0, 0, 6);
  } else if (id == column_type::interval) {
    if (modifiers.size() > 1 || result.type.is_array) refuse("this modifier of an interval");
    set_fields(result, modifiers[0]);
  } else {
    source_->fail(at, fmt::format("type \"{}\" does not take these modifiers", name));
  }
  return result;
}

} // namespace weir::sql
