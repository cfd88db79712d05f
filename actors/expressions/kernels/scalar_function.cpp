#include <weir/actors/expressions/kernels/scalar_function.hpp>

#include <weir/serialization/base/ascii.hpp>

namespace weir {
namespace {

/// Takes the text up to `end`, and that with one space after it.
std::string_view take_signature_part(std::string_view& text, char end) {
  const std::string_view part = take_while(text, [end](char byte) { return byte != end; });
  if (take_byte(text, end)) take_byte(text, ' ');
  return part;
}

function_parameter read_parameter(std::string_view word) {
  using enum column_type;
  static const std::map<std::string_view, column_type> types{{"bool", boolean},
                                                             {"int2", int2},
                                                             {"int4", int4},
                                                             {"int8", integer},
                                                             {"float4", float4},
                                                             {"float8", real},
                                                             {"numeric", numeric},
                                                             {"text", text},
                                                             {"bytea", bytea},
                                                             {"date", date},
                                                             {"timestamp", column_type::timestamp},
                                                             {"timestamptz", timestamptz},
                                                             {"interval", interval},
                                                             {"jsonb", jsonb}};
  function_parameter result;
  if (const std::size_t sign = word.find('='); sign != std::string_view::npos) {
    result.fallback = word.substr(sign + 1);
    word = word.substr(0, sign);
  }
  if (word == "value") {
    result.takes = function_parameter::kind::anything;
  } else if (word.starts_with('T')) {
    result.takes =
        word == "T" ? function_parameter::kind::element : function_parameter::kind::array;
  } else {
    result.type = types.at(word.substr(0, word.find('[')));
    result.type.is_array = word.ends_with("[]");
  }
  return result;
}

} // namespace

scalar_function::scalar_function(std::string_view signature, kernel loop)
    : body{loop}, name{take_signature_part(signature, '(')} {
  for (std::string_view rest = take_signature_part(signature, ')'); !rest.empty();) {
    const std::string_view word = take_signature_part(rest, ',');
    is_variadic |= word == "...";
    takes_zone |= word == "zone";
    if (word != "..." && word != "zone") parameters.push_back(read_parameter(word));
  }
  if (is_variadic) body.strict = false;

  if (signature.find(' ') != std::string_view::npos)
    gives = take_signature_part(signature, ' ') == "setof" ? shape::set : shape::series;
  if (signature.find(' ') == std::string_view::npos) {
    result = read_parameter(signature);
    return;
  }
  while (!signature.empty()) {
    std::string label{take_signature_part(signature, ' ')};
    columns.push_back({std::move(label), read_parameter(take_signature_part(signature, ',')).type});
  }
  result.type = columns.front().type;
}

} // namespace weir
