#pragma once

// How a C++ value becomes the cells of a row, and back. A struct or tuple is its members' cells in
// order, an absent optional is nulls, and a container is one cell (container_codec.hpp). Rows are
// stored as they are, so this mapping is part of the stored format.

#include <weir/serialization/rows/row.hpp>
#include <weir/serialization/rows/schema.hpp>

#include <boost/describe/bases.hpp>
#include <boost/describe/enumerators.hpp>
#include <boost/describe/members.hpp>
#include <boost/mp11/algorithm.hpp>
#include <boost/mp11/list.hpp>

#include <limits>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

namespace weir::detail {

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;

template <template <class...> class Template, class... Arguments>
inline constexpr bool is_a<Template<Arguments...>, Template> = true;

template <class T>
concept described = boost::describe::has_describe_members<T>::value;

template <class T>
using members_of = boost::describe::describe_members<T, boost::describe::mod_any_access |
                                                            boost::describe::mod_inherited>;

template <class T>
concept whole_number = std::is_integral_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8;

// These convert a cell of an unexpected kind, or throw `bad_input`.
std::int64_t to_integer(cell value, std::int64_t least, std::int64_t most);
std::uint64_t to_unsigned(cell value);
double to_real(cell value);
timestamp to_time(cell value);
bool to_boolean(cell value);

/// Writes a number that no integer cell can hold.
void write_huge(std::uint64_t value, byte_buffer& to);

std::string unit_representation(std::intmax_t seconds, std::intmax_t divisor);

/// Lists them by number, so that it grows at its end as the enum does.
std::string enum_representation(std::vector<std::pair<std::int64_t, std::string>> enumerators);

/// Makes the cells of a default value the fallbacks of its columns.
void set_fallbacks(row_view defaults, schema& columns);

/// The name of a member's column: `outer.inner`.
std::string nested_name(const std::string& outer, const std::string& inner);

/// Has `width`, the number of cells, and `describe`, `write` and `read` if `T` can be stored.
/// `read` takes the value that a null stands for.
template <class T>
struct codec {};

template <class T>
concept has_codec = requires {
  codec<T>::width;
};

template <class T>
const T& default_value() {
  static const T value{};
  return value;
}

/// What the types of one cell share. `codec<T>::assign` reads a cell that is not null.
template <class T, column_type Type, bool Required = true>
struct cell_codec {
  static constexpr std::size_t width = 1;

  static void describe(const std::string& name, schema& to) {
    to.push_back({.name = name.empty() ? "value" : name, .type = Type, .required = Required});
  }

  static void read(cell_reader& from, T& into, const T& fallback) {
    const cell value = from.next();
    if (value.is_null()) [[unlikely]] {
      into = fallback;
    } else {
      codec<T>::assign(value, into);
    }
  }
};

template <whole_number T>
struct codec<T> : cell_codec<T, column_type::integer> {
  static constexpr bool exceeds_cell = std::is_unsigned_v<T> && sizeof(T) == 8;
  static constexpr auto least = static_cast<std::int64_t>(+std::numeric_limits<T>::min());
  static constexpr auto most =
      exceeds_cell ? INT64_MAX : static_cast<std::int64_t>(+std::numeric_limits<T>::max());

  static void describe(const std::string& name, schema& to) {
    cell_codec<T, column_type::integer>::describe(name, to);
    to.back().least = least;
    to.back().most = most;
  }

  static void write(T value, byte_buffer& to) {
    if constexpr (exceeds_cell) {
      if (value > static_cast<T>(most)) return write_huge(value, to);
    }
    row_writer{to}.integer(static_cast<std::int64_t>(value));
  }

  static void assign(cell value, T& into) {
    if (value.kind == cell_kind::integer) [[likely]] {
      const std::int64_t number = value.integer();
      into = static_cast<T>(number);
      if (number >= least && number <= most) return;
    }
    if constexpr (exceeds_cell) {
      into = to_unsigned(value);
    } else {
      into = static_cast<T>(to_integer(value, least, most));
    }
  }
};

template <class T>
requires std::is_same_v<T, double> || std::is_same_v<T, float>
struct codec<T> : cell_codec<T, column_type::real> {
  static void write(T value, byte_buffer& to) { row_writer{to}.real(value); }
  static void assign(cell value, T& into) {
    into = static_cast<T>(value.kind == cell_kind::real ? value.real() : to_real(value));
  }
};

template <>
struct codec<bool> : cell_codec<bool, column_type::boolean> {
  static void write(bool value, byte_buffer& to) { row_writer{to}.json(value ? "true" : "false"); }
  static void assign(cell value, bool& into) { into = to_boolean(value); }
};

template <>
struct codec<std::string> : cell_codec<std::string, column_type::text> {
  static void write(std::string_view value, byte_buffer& to) { row_writer{to}.text(value); }
  static void assign(cell value, std::string& into) { into.assign(value.bytes); }
};

template <>
struct codec<timestamp> : cell_codec<timestamp, column_type::time> {
  static void write(timestamp value, byte_buffer& to) { row_writer{to}.time(value); }
  static void assign(cell value, timestamp& into) {
    into = value.kind == cell_kind::time ? value.time() : to_time(value);
  }
};

/// A type that is stored as the `Number` inside it.
template <class T, class Number>
struct number_codec : cell_codec<T, column_type::integer> {
  static void describe(const std::string& name, schema& to) { codec<Number>::describe(name, to); }
  static void assign(cell value, T& into) {
    Number number{};
    codec<Number>::assign(value, number);
    into = static_cast<T>(number);
  }
};

template <class T>
requires std::is_enum_v<T>
struct codec<T> : number_codec<T, std::underlying_type_t<T>> {
  using number = std::underlying_type_t<T>;

  static void describe(const std::string& name, schema& to) {
    codec<number>::describe(name, to);
    if constexpr (boost::describe::has_describe_enumerators<T>::value) {
      std::vector<std::pair<std::int64_t, std::string>> all;
      boost::mp11::mp_for_each<boost::describe::describe_enumerators<T>>(
          [&](auto each) { all.emplace_back(static_cast<std::int64_t>(each.value), each.name); });
      to.back().representation = enum_representation(std::move(all));
    }
  }

  static void write(T value, byte_buffer& to) {
    codec<number>::write(static_cast<number>(value), to);
  }
};

template <has_codec Count, class Period>
struct codec<std::chrono::duration<Count, Period>>
    : number_codec<std::chrono::duration<Count, Period>, Count> {
  static void describe(const std::string& name, schema& to) {
    codec<Count>::describe(name, to);
    to.back().representation = unit_representation(Period::num, Period::den);
  }

  static void write(std::chrono::duration<Count, Period> value, byte_buffer& to) {
    codec<Count>::write(value.count(), to);
  }
};

template <has_codec T>
struct codec<std::optional<T>> {
  static constexpr std::size_t width = codec<T>::width;

  static void describe(const std::string& name, schema& to) {
    codec<T>::describe(name, to);
    for (std::size_t back = 1; back <= width; ++back) to[to.size() - back].required = false;
  }

  static void write(const std::optional<T>& value, byte_buffer& to) {
    if (value) return codec<T>::write(*value, to);
    for (std::size_t index = 0; index < width; ++index) row_writer{to}.null();
  }

  static void read(cell_reader& from, std::optional<T>& into, const std::optional<T>& fallback) {
    if (from.done()) [[unlikely]] {
      into = fallback;
      return;
    }
    cell_reader ahead = from;
    for (std::size_t index = 0; index < width; ++index) {
      if (ahead.next().is_null()) continue;
      return codec<T>::read(from, into ? *into : into.emplace(), default_value<T>());
    }
    into.reset();
    from = ahead;
  }
};

/// A value made of `Parts`, each with a `type`, a `name()` and a way to get it `of` the whole.
template <class T, class... Parts>
struct parts_codec {};

template <class T, class... Parts>
requires(has_codec<typename Parts::type>&&...) struct parts_codec<T, Parts...> {
  static constexpr std::size_t width = (std::size_t{0} + ... + codec<typename Parts::type>::width);

  static void describe(const std::string& name, schema& to) {
    (codec<typename Parts::type>::describe(nested_name(name, Parts::name()), to), ...);
  }

  static void write(const T& value, byte_buffer& to) {
    (codec<typename Parts::type>::write(Parts::of(value), to), ...);
  }

  static void read(cell_reader& from, T& into, const T& fallback) {
    (codec<typename Parts::type>::read(from, Parts::of(into), Parts::of(fallback)), ...);
  }
};

template <class T, class Member>
struct member_part {
  using type = std::remove_reference_t<decltype(std::declval<T&>().*Member::pointer)>;
  static std::string name() { return Member::name; }
  static auto& of(auto& whole) { return whole.*Member::pointer; }
};

template <class T, std::size_t Index>
struct element_part {
  using type = std::tuple_element_t<Index, T>;
  static std::string name() { return std::to_string(Index); }
  static auto& of(auto& whole) { return std::get<Index>(whole); }
};

template <class T, template <class...> class List, class... Members>
parts_codec<T, member_part<T, Members>...> codec_of_members(List<Members...>);

template <class T, std::size_t... Indexes>
parts_codec<T, element_part<T, Indexes>...> codec_of_elements(std::index_sequence<Indexes...>);

template <class T>
using members_codec = decltype(codec_of_members<T>(members_of<T>{}));

/// Initializes any base or member that holds something.
struct any_part {
  template <class Part>
  requires(!std::is_empty_v<Part>) operator Part() const; // NOLINT(google-explicit-constructor)
};

template <class T, std::size_t... Indexes>
constexpr bool takes_parts(std::index_sequence<Indexes...> /*unused*/) {
  return requires { T{(void(Indexes), any_part{})...}; };
}

/// An aggregate that takes more initializers than it has described parts would lose a value at
/// every operator.
template <class T>
constexpr bool has_undescribed_member() {
  namespace describe = boost::describe;
  constexpr std::size_t listed =
      boost::mp11::mp_size<describe::describe_bases<T, describe::mod_any_access>>::value +
      boost::mp11::mp_size<describe::describe_members<T, describe::mod_any_access>>::value;
  if constexpr (std::is_aggregate_v<T>) {
    return takes_parts<T>(std::make_index_sequence<listed + 1>{});
  } else {
    return false;
  }
}

template <described T>
struct codec<T> : members_codec<T> {
  static_assert(
      !has_undescribed_member<T>(),
      "weir: a member is missing from its struct's BOOST_DESCRIBE_STRUCT, and would be lost");
};

/// A change `T` with a member `retracts`: the column `_op`, which is `+` or `-`, and then the
/// `Rest`.
template <class T, class Rest>
struct change_codec {
  static constexpr std::size_t width = 1 + Rest::width;

  static void describe(const std::string& name, schema& to) {
    codec<std::string>::describe(nested_name(name, "_op"), to);
    Rest::describe(name, to);
  }

  static void write(const T& change, byte_buffer& to) {
    row_writer{to}.text(change.retracts ? "-" : "+");
    Rest::write(change, to);
  }

  static void read(cell_reader& from, T& into, const T& fallback) {
    into.retracts = from.next().bytes == "-";
    Rest::read(from, into, fallback);
  }
};

template <class T>
requires is_a<T, std::tuple> || is_a<T, std::pair>
struct codec<T> : decltype(codec_of_elements<T>(std::make_index_sequence<std::tuple_size_v<T>>{})) {
};

} // namespace weir::detail
