#include <weir/actors/expressions/functions.hpp>
#include <weir/actors/operators/aggregates/call_family.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace weir {
namespace {

using type_list = std::span<const data_type>;
using found_signature = std::optional<call_signature>;

bool is_one_of(const data_type& type, std::initializer_list<column_type> ids) {
  return std::ranges::any_of(ids, [&type](column_type id) { return type.is(id); });
}

bool is_whole_type(const data_type& type) {
  return is_one_of(type, {column_type::int2, column_type::int4, column_type::integer});
}

bool is_float_type(const data_type& type) {
  return is_one_of(type, {column_type::float4, column_type::real});
}

bool is_exact_type(const data_type& type) {
  return is_whole_type(type) || type.is(column_type::numeric);
}

bool casts_to_double(const data_type& type) {
  return is_exact_type(type) || is_float_type(type) || type.is(column_type::unknown);
}

bool casts_to_int4(const data_type& type) {
  return is_one_of(type, {column_type::int2, column_type::int4, column_type::unknown});
}

/// A literal with no other use is text.
data_type resolved_type(const data_type& type) {
  return type.is(column_type::unknown) ? column_type::text : type;
}

data_type without_modifiers(const data_type& type) {
  const data_type plain{resolved_type(type).id};
  return type.is_array ? plain.array() : plain;
}

call_signature same_type_signature(const data_type& value) {
  return {{resolved_type(value)}, without_modifiers(value)};
}

found_signature total_signature(bool is_sum, const data_type& value) {
  if (value.is(column_type::interval)) return same_type_signature(value);
  if (is_float_type(value)) return {{{value}, is_sum ? value.id : column_type::real}};
  if (!is_exact_type(value)) return std::nullopt;
  const bool fits = is_sum && is_one_of(value, {column_type::int2, column_type::int4});
  return {{{value}, fits ? column_type::integer : column_type::numeric}};
}

found_signature extreme_signature(std::string_view name, const data_type& value) {
  if (name == "any_value") return same_type_signature(value);
  if (value.is(column_type::varchar)) return {{{value}, column_type::text}};
  const bool has_none = is_one_of(
      value, {column_type::boolean, column_type::uuid, column_type::bytea, column_type::jsonb});
  return has_none ? found_signature{} : same_type_signature(value);
}

found_signature collection_signature(std::string_view name, type_list given) {
  const auto all_are = [given](std::initializer_list<column_type> ids) {
    return std::ranges::all_of(given,
                               [ids](const data_type& each) { return is_one_of(each, ids); });
  };
  if (name == "string_agg" && given.size() == 2) {
    if (all_are({column_type::text, column_type::varchar, column_type::unknown}))
      return {{{column_type::text, column_type::text}, column_type::text}};
    if (all_are({column_type::bytea, column_type::unknown}))
      return {{{column_type::bytea, column_type::bytea}, column_type::bytea}};
  } else if (name == "jsonb_object_agg" && given.size() == 2) {
    return {{{resolved_type(given[0]), resolved_type(given[1])}, column_type::jsonb}};
  } else if (name == "jsonb_agg" && given.size() == 1) {
    return {{{resolved_type(given[0])}, column_type::jsonb}};
  } else if (name == "array_agg" && given.size() == 1) {
    if (given[0].is_array) {
      throw error{errc::invalid_job, "array_agg of arrays is not supported, since arrays have one "
                                     "dimension; use jsonb_agg"};
    }
    return {{{resolved_type(given[0])}, without_modifiers(given[0]).array()}};
  }
  return std::nullopt;
}

found_signature percentile_signature(std::string_view name, type_list given) {
  if (given.size() != 2 || !casts_to_double(given[0].element())) return std::nullopt;
  call_signature found = same_type_signature(given[1]);
  if (name == "percentile_cont" && !given[1].is(column_type::interval)) {
    if (!casts_to_double(given[1])) return std::nullopt;
    found = same_type_signature(column_type::real);
  }
  data_type fraction = column_type::real;
  if (given[0].is_array) {
    if (found.result.is_array) return std::nullopt;
    fraction = fraction.array();
    found.result = found.result.array();
  }
  found.arguments.insert(found.arguments.begin(), fraction);
  return found;
}

found_signature place_signature(std::string_view name, type_list given) {
  if (name == "ntile") {
    if (given.size() != 1 || !casts_to_int4(given[0])) return std::nullopt;
    return same_type_signature(column_type::int4);
  }
  if (!given.empty()) return std::nullopt;
  const bool is_share = name == "percent_rank" || name == "cume_dist";
  return {{{}, is_share ? column_type::real : column_type::integer}};
}

/// A value, then perhaps an offset, then perhaps a default.
found_signature offset_signature(std::string_view name, type_list given, std::size_t least,
                                 std::size_t most) {
  if (given.size() < least || given.size() > most) return std::nullopt;
  if (given.size() > 1 && !casts_to_int4(given[1])) return std::nullopt;
  call_signature found = same_type_signature(
      given.size() < 3 ? given[0] : common_type(std::array{given[0], given[2]}, name));
  if (given.size() > 1) found.arguments.emplace_back(column_type::int4);
  if (given.size() > 2) found.arguments.push_back(found.arguments.front());
  return found;
}

found_signature unary_signature(call_family family, std::string_view name, const data_type& value) {
  switch (family) {
  case call_family::count: return {{{resolved_type(value)}, column_type::integer}};
  case call_family::sum:
  case call_family::average: return total_signature(family == call_family::sum, value);
  case call_family::extreme: return extreme_signature(name, value);
  case call_family::mode: return same_type_signature(value);
  case call_family::boolean:
    if (!is_one_of(value, {column_type::boolean, column_type::unknown})) return std::nullopt;
    return same_type_signature(column_type::boolean);
  case call_family::bits:
    return is_whole_type(value) ? same_type_signature(value) : found_signature{};
  default:
    if (is_exact_type(value)) return {{{value}, column_type::numeric}};
    if (is_float_type(value)) return {{{value}, column_type::real}};
    return casts_to_double(value) ? same_type_signature(column_type::real) : found_signature{};
  }
}

found_signature find_signature(std::string_view name, type_list given) {
  if (!is_aggregate(name) && !is_window_function(name)) return std::nullopt;
  const call_family family = family_of({.function = std::string{name}});
  switch (family) {
  case call_family::collection: return collection_signature(name, given);
  case call_family::percentile: return percentile_signature(name, given);
  case call_family::place: return place_signature(name, given);
  case call_family::neighbour: return offset_signature(name, given, 1, 3);
  case call_family::frame_value:
    return name == "nth_value" ? offset_signature(name, given, 2, 2)
                               : offset_signature(name, given, 1, 1);
  case call_family::regression:
    if (given.size() != 2 || !std::ranges::all_of(given, casts_to_double)) return std::nullopt;
    return {{{column_type::real, column_type::real},
             name == "regr_count" ? column_type::integer : column_type::real}};
  default:
    if (family == call_family::count && given.empty()) return {{{}, column_type::integer}};
    return given.size() == 1 ? unary_signature(family, name, given[0]) : std::nullopt;
  }
}

} // namespace

call_signature resolve_aggregate(std::string_view name, std::span<const data_type> arguments) {
  if (found_signature found = find_signature(name, arguments)) return std::move(*found);
  std::vector<std::string> types;
  types.reserve(arguments.size());
  for (const data_type& each : arguments) {
    types.push_back(to_string(each.is(column_type::unknown) ? each : without_modifiers(each)));
  }
  throw error{errc::invalid_job,
              fmt::format("function {}({}) does not exist", name, fmt::join(types, ", "))};
}

data_type range_offset_type(const data_type& order) {
  if (is_whole_type(order)) return column_type::integer;
  if (is_float_type(order)) return column_type::real;
  if (order.is(column_type::numeric)) return column_type::numeric;
  if (is_one_of(order, {column_type::date, column_type::timestamp, column_type::timestamptz,
                        column_type::interval})) {
    return column_type::interval;
  }
  throw error{errc::invalid_job,
              "RANGE with offset PRECEDING/FOLLOWING is not supported for column type " +
                  to_string(without_modifiers(order))};
}

} // namespace weir
