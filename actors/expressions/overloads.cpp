// The steps are those of "Type Conversion" in PostgreSQL's manual.

#include <weir/actors/expressions/overloads.hpp>

#include <weir/actors/expressions/coercion.hpp>
#include <weir/actors/expressions/library/library.hpp>
#include <weir/serialization/base/ascii.hpp>
#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

/// An overload that the arguments can be cast to fit.
struct overload_match {
  std::shared_ptr<const scalar_function> function;
  /// For each argument, what it becomes.
  std::vector<data_type> types;
  data_type element;
};

const function_parameter& parameter_at(const scalar_function& function, std::size_t index) {
  return function.parameters[std::min(index, function.parameters.size() - 1)];
}

bool takes_count(const scalar_function& function, std::size_t count) {
  const std::size_t declared = function.parameters.size();
  if (function.is_variadic) return count >= declared;
  return count == declared || (count < declared && function.parameters[count].fallback);
}

data_type bound_type(const function_parameter& declared, const data_type& element) {
  if (declared.takes == function_parameter::kind::fixed) return declared.type;
  return declared.takes == function_parameter::kind::array ? element.array() : element;
}

std::optional<overload_match> match_overload(const std::shared_ptr<const scalar_function>& function,
                                             std::span<const data_type> given) {
  using enum function_parameter::kind;
  if (!takes_count(*function, given.size())) return std::nullopt;
  std::vector<data_type> elements;
  for (std::size_t index = 0; index < given.size(); ++index) {
    const function_parameter::kind takes = parameter_at(*function, index).takes;
    if ((takes != element && takes != array) || is_untyped(given[index])) continue;
    if (given[index].is_array != (takes == array)) return std::nullopt;
    elements.push_back(without_modifiers(given[index].element()));
  }
  const std::optional<data_type> common = find_common_type(elements);
  if (!common) return std::nullopt;

  overload_match match{function, {}, *common};
  match.types.reserve(given.size());
  for (std::size_t index = 0; index < given.size(); ++index) {
    const function_parameter& declared = parameter_at(*function, index);
    const data_type own = given[index].is(column_type::unknown) ? column_type::text : given[index];
    match.types.push_back(declared.takes == anything ? own : bound_type(declared, *common));
    if (!can_cast(given[index], match.types.back(), coercion::implicit)) return std::nullopt;
  }
  return match;
}

/// Keeps the matches for which `fits(wanted type, place)` holds at the most places.
template <class Fits>
void keep_best(std::vector<overload_match>& matches, Fits fits) {
  const auto score = [&](const overload_match& match) {
    std::size_t count = 0;
    for (std::size_t index = 0; index < match.types.size(); ++index) {
      const bool is_fixed =
          parameter_at(*match.function, index).takes == function_parameter::kind::fixed;
      if (is_fixed && fits(match.types[index], index)) ++count;
    }
    return count;
  };
  std::size_t best = 0;
  for (const overload_match& match : matches) best = std::max(best, score(match));
  std::erase_if(matches, [&](const overload_match& match) { return score(match) < best; });
}

/// An untyped argument leans toward text, and otherwise toward the preferred type of the one
/// category that the overloads take there.
void narrow_by_untyped(std::vector<overload_match>& matches, std::span<const data_type> given) {
  for (std::size_t index = 0; index < given.size(); ++index) {
    const auto count = [&](type_category wanted) {
      return std::count_if(matches.begin(), matches.end(), [&](const overload_match& match) {
        return category_of(match.types[index]) == wanted;
      });
    };
    if (is_untyped(given[index]) && count(type_category::string) == 0 &&
        count(category_of(matches.front().types[index])) != std::ssize(matches))
      return;
  }
  keep_best(matches, [&](const data_type& wanted, std::size_t index) {
    return is_untyped(given[index]) && category_of(wanted) == type_category::string;
  });
  keep_best(matches, [&](const data_type& wanted, std::size_t index) {
    return is_untyped(given[index]) && is_preferred(wanted);
  });
}

void narrow_matches(std::vector<overload_match>& matches, std::span<const data_type> given,
                    bool is_operator) {
  const auto known = std::find_if_not(given.begin(), given.end(), is_untyped);
  if (is_operator && given.size() == 2 && known != given.end() &&
      (is_untyped(given[0]) || is_untyped(given[1]))) {
    const auto differs = [&](const overload_match& match) {
      return match.types[0] != *known || match.types[1] != *known;
    };
    if (!std::all_of(matches.begin(), matches.end(), differs)) std::erase_if(matches, differs);
  }
  keep_best(matches,
            [&](const data_type& wanted, std::size_t index) { return wanted == given[index]; });
  keep_best(matches, [&](const data_type& wanted, std::size_t index) {
    return wanted == given[index] ||
           (is_preferred(wanted) && category_of(wanted) == category_of(given[index]));
  });
  narrow_by_untyped(matches, given);
  const auto is_like_known = [&](const data_type& type) {
    return is_untyped(type) || type == *known;
  };
  if (known == given.end() || !std::all_of(given.begin(), given.end(), is_like_known)) return;
  keep_best(matches, [&](const data_type& wanted, std::size_t /*index*/) {
    return can_cast(*known, wanted, coercion::implicit);
  });
}

[[noreturn]] void refuse_overload(std::string_view name, std::span<const data_type> given,
                                  std::string_view why) {
  constexpr std::string_view remedy = "you might need to add explicit type casts";
  if (!is_ascii_letter(name.front()) && !given.empty()) {
    refuse_call(fmt::format("operator {}: {}{} {}; {}", why,
                            given.size() > 1 ? type_in_words(given.front()) + " " : "", name,
                            type_in_words(given.back()), remedy));
  }
  std::string types;
  for (const data_type& type : given)
    types.append(types.empty() ? "" : ", ").append(type_in_words(type));
  const bool is_known = built_in_functions().contains(name);
  refuse_call(fmt::format("function {}({}) {}{}{}", name, types, why, is_known ? "; " : "",
                          is_known ? remedy : ""));
}

overload_match pick_overload(std::string_view name, std::span<const data_type> given,
                             const function_scope& scope) {
  std::vector<overload_match> matches;
  const auto consider = [&](const overload_set& overloads) {
    for (const auto& function : overloads) {
      auto match = function->name == name ? match_overload(function, given) : std::nullopt;
      const auto hides = [&](const overload_match& earlier) {
        return earlier.function->callback && match && earlier.types == match->types;
      };
      if (match && std::none_of(matches.begin(), matches.end(), hides))
        matches.push_back(std::move(*match));
    }
  };
  consider(scope.own);
  if (const auto found = built_in_functions().find(name); found != built_in_functions().end())
    consider(found->second);
  if (matches.empty()) refuse_overload(name, given, "does not exist");
  narrow_matches(matches, given, !is_ascii_letter(name.front()));
  if (matches.size() > 1) refuse_overload(name, given, "is not unique");
  return std::move(matches.front());
}

void check_constants(const kernel& body, const std::vector<expression>& arguments) {
  try {
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      if (arguments[index].is_constant() && !arguments[index].value().is_null())
        body.check(index, arguments[index].value().bytes);
    }
  } catch (const error& failure) {
    refuse_call(failure.what());
  }
}

} // namespace

const std::map<std::string, overload_set, std::less<>>& built_in_functions() {
  static const auto by_name = [] {
    using namespace library;
    std::map<std::string, overload_set, std::less<>> all;
    for (const auto family :
         {arithmetic_functions, math_functions, text_functions, binary_functions, pattern_functions,
          time_functions, time_field_functions, formatting_functions, json_functions,
          array_functions}) {
      for (const entry& each : family()) {
        // Names that share an entry are separated by spaces.
        const std::size_t open = each.signature.find('(');
        const scalar_function shared{each.signature, each.body};
        std::string_view names = std::string_view{each.signature}.substr(0, open);
        for (; !names.empty(); take_byte(names, ' ')) {
          auto function = std::make_shared<scalar_function>(shared);
          function->name = take_while(names, [](char byte) { return byte != ' '; });
          all[function->name].push_back(function);
        }
      }
    }
    return all;
  }();
  return by_name;
}

void refuse_operator(std::string_view sign, const data_type& left, const data_type& right) {
  refuse_overload(sign, std::array{left, right}, "does not exist");
}

expression resolve_call(std::string_view name, std::vector<expression> arguments,
                        const function_scope& scope) {
  std::vector<data_type> given;
  given.reserve(arguments.size());
  for (const expression& argument : arguments) given.push_back(without_modifiers(argument.type));
  const overload_match match = pick_overload(name, given, scope);
  const scalar_function& function = *match.function;

  for (std::size_t index = 0; index < arguments.size(); ++index)
    arguments[index] = as_argument(std::move(arguments[index]), match.types[index], scope);
  while (arguments.size() < function.parameters.size()) {
    const function_parameter& omitted = function.parameters[arguments.size()];
    arguments.push_back(
        cast_to(text_constant(omitted.fallback.value(), column_type::unknown), omitted.type));
  }
  if (function.takes_zone) arguments.push_back(text_constant(scope.timezone));
  if (function.body.check != nullptr) check_constants(function.body, arguments);
  return {.what = expression::form::call,
          .type = bound_type(function.result, match.element),
          .text = std::string{name},
          .function = match.function,
          .arguments = std::move(arguments)};
}

} // namespace weir
