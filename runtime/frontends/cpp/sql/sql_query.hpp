#pragma once

#include <weir/runtime/frontends/cpp/stream.hpp>

#include <functional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace weir {
namespace detail {

struct sql_table {
  std::string name;
  stream_handle rows;
  schema columns;
};

struct sql_function {
  std::string name;
  schema arguments;
  schema result;
  std::function<void(row_view arguments, byte_buffer& result)> call;
};

struct sql_declaration {
  std::string text;
  std::vector<sql_table> tables = {};
  std::vector<sql_function> functions = {};
  std::string timezone = "UTC";
};

stream_handle declare_query(const std::string& name, const sql_declaration& query, schema result);

template <class Result, class... Arguments>
sql_function function_for_sql(std::string name, std::function<Result(Arguments...)> body) {
  using arguments = std::tuple<std::remove_cvref_t<Arguments>...>;
  static_assert(
      sizeof...(Arguments) > 0 && codec<arguments>::width == sizeof...(Arguments) &&
          codec<Result>::width == 1,
      "weir: a SQL function takes and returns numbers, strings, times or optionals of those");
  return {std::move(name), columns_of<arguments>(), columns_of<Result>(),
          [body = std::move(body)](row_view row, byte_buffer& to) {
            arguments values;
            read_record(row, values);
            write_record(std::apply(body, std::move(values)), to);
          }};
}

} // namespace detail

/// A query over typed streams. Their members are its columns, except for containers.
class sql_query {
public:
  explicit sql_query(std::string text) : declared_{std::move(text)} {}

  /// Lets the query read `rows` by that name. It needs at least one.
  template <class T>
  sql_query& table(std::string name, const stream<T>& rows) {
    declared_.tables.push_back({std::move(name), rows.handle(), columns_of<T>()});
    return *this;
  }

  /// Lets the query call `body`, which must depend on its arguments alone, from any thread. A null
  /// argument gives null without a call, unless its parameter is a `std::optional`. An exception is
  /// an error of the one row.
  template <class Function>
  sql_query& function(std::string name, Function body) {
    declared_.functions.push_back(
        detail::function_for_sql(std::move(name), std::function{std::move(body)}));
    return *this;
  }

  /// An IANA zone, as for `SET timezone`.
  sql_query& timezone(std::string zone) {
    declared_.timezone = std::move(zone);
    return *this;
  }

  /// The result, which is a changelog if the query can take rows back. Each member of `T` takes the
  /// column of its name. A null in a member that is no `std::optional` is an error.
  template <storable T>
  [[nodiscard]] stream<T> as(const std::string& name) const {
    return stream<T>{detail::declare_query(name, declared_, columns_of<T>())};
  }

private:
  detail::sql_declaration declared_;
};

} // namespace weir
