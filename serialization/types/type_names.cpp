#include <weir/serialization/types/type_names.hpp>

#include <weir/serialization/base/ascii.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/base/suggest.hpp>

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <vector>

namespace weir {
namespace {

struct named_type {
  std::string_view name;
  column_type id;

  /// The greatest first modifier; 0 if it takes none.
  int most_precision = 0;
};

constexpr int longest_varchar = 10'485'760;

constexpr std::array named_types{
    named_type{"boolean", column_type::boolean},
    named_type{"bool", column_type::boolean},
    named_type{"smallint", column_type::int2},
    named_type{"int2", column_type::int2},
    named_type{"int", column_type::int4},
    named_type{"integer", column_type::int4},
    named_type{"int4", column_type::int4},
    named_type{"bigint", column_type::integer},
    named_type{"int8", column_type::integer},
    named_type{"real", column_type::float4},
    named_type{"float4", column_type::float4},
    named_type{"double precision", column_type::real},
    named_type{"float", column_type::real},
    named_type{"float8", column_type::real},
    named_type{"numeric", column_type::numeric, 1000},
    named_type{"decimal", column_type::numeric, 1000},
    named_type{"text", column_type::text},
    named_type{"varchar", column_type::varchar, longest_varchar},
    named_type{"character varying", column_type::varchar, longest_varchar},
    named_type{"uuid", column_type::uuid},
    named_type{"bytea", column_type::bytea},
    named_type{"date", column_type::date},
    named_type{"timestamp", column_type::timestamp, 6},
    named_type{"timestamp without time zone", column_type::timestamp},
    named_type{"timestamptz", column_type::timestamptz, 6},
    named_type{"timestamp with time zone", column_type::timestamptz},
    named_type{"interval", column_type::interval},
    named_type{"jsonb", column_type::jsonb},
};

const named_type& type_called(std::string_view name) {
  std::vector<std::string> known;
  known.reserve(named_types.size());
  for (const named_type& each : named_types) {
    if (each.name == name) return each;
    known.emplace_back(each.name);
  }
  const std::string near = suggest(name, known);
  throw error{errc::invalid_job,
              fmt::format("unknown type '{}'{}", name,
                          near.empty() ? "; write it as in SQL, such as text or numeric" : near)};
}

bool take_modifier(std::string_view& text, std::int32_t& value) {
  take_while(text, is_ascii_space);
  const std::string_view digits = take_while(text, is_ascii_digit);
  take_while(text, is_ascii_space);
  return std::from_chars(digits.data(), digits.data() + digits.size(), value).ec == std::errc{};
}

} // namespace

data_type parse_data_type(std::string_view text) {
  const std::string lowered = ascii_lowered(ascii_trimmed(text));
  std::string_view rest = lowered;
  const named_type& named = type_called(
      ascii_trimmed(take_while(rest, [](char byte) { return byte != '(' && byte != '['; })));
  data_type type{named.id};
  bool is_good = true;
  if (take_byte(rest, '(')) {
    const int least = named.id == column_type::numeric || named.id == column_type::varchar ? 1 : 0;
    is_good = named.most_precision > 0 && take_modifier(rest, type.precision) &&
              type.precision >= least && type.precision <= named.most_precision;
    if (is_good && named.id == column_type::numeric && take_byte(rest, ',')) {
      is_good = take_modifier(rest, type.scale) && type.scale <= named.most_precision;
    }
    is_good = is_good && take_byte(rest, ')');
  }
  rest = ascii_trimmed(rest);
  type.is_array = rest == "[]";
  if (is_good && (rest.empty() || type.is_array)) return type;
  throw error{errc::invalid_job,
              fmt::format("'{}' is no type; write one as in numeric(10, 2) or text[]", text)};
}

} // namespace weir
