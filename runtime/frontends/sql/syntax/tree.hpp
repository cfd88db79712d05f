#pragma once

#include <weir/actors/operators/aggregates/calls.hpp>
#include <weir/actors/operators/joins/join_kind.hpp>
#include <weir/runtime/frontends/sql/syntax/source_text.hpp>

#include <memory>
#include <optional>
#include <variant>
#include <vector>

// SQL as it was written, with no name resolved. It holds only what weir supports.

namespace weir::sql {

/// An optional, immutable part of a tree that compares by value.
template <class T>
class box {
public:
  box() = default;
  box(T value) : value_{std::make_shared<const T>(std::move(value))} {}

  explicit operator bool() const { return value_ != nullptr; }
  const T& operator*() const { return *value_; }
  const T* operator->() const { return value_.get(); }

  bool operator==(const box& other) const {
    return value_ == other.value_ || (value_ && other.value_ && *value_ == *other.value_);
  }

private:
  std::shared_ptr<const T> value_;
};

struct identifier {
  std::string name;
  position at = {};

  bool operator==(const identifier&) const = default;
};

struct type_name {
  data_type type;
  /// As PostgreSQL's catalog has it, such as `int4`.
  std::string name;
  /// Of `interval DAY TO HOUR`, `day` and `hour`.
  std::string first_field = {};
  std::string last_field = {};

  bool operator==(const type_name&) const = default;
};

struct call_clauses;
struct query;

/// A scalar expression.
struct term {
  enum class kind : std::uint8_t {
    column,
    star,
    null,
    boolean,
    number,
    string,
    /// An operator or special form that functions.hpp knows by `text`, or `is_not_null`.
    operation,
    /// Has `clauses`.
    function,
    cast,
    row,
    /// `CASE subject WHEN ...`: the subject, the pairs, and the alternative.
    case_of,
    between,
    between_symmetric,
    /// `x OPERATOR ANY (...)`, over an array as the second argument or else over `subquery`.
    any,
    all,
    exists,
    scalar_query,
    array_query,
    grouping,
  };

  kind what = kind::null;
  position at = {};
  /// A name, an operator or a literal.
  std::string text = {};
  std::vector<term> arguments = {};
  /// The table of a column or star.
  std::string qualifier = {};
  /// Of a column that a star stands for, its place among them, since names may repeat.
  std::optional<std::size_t> place = {};
  box<type_name> type = {};
  box<call_clauses> clauses = {};
  box<query> subquery = {};

  [[nodiscard]] bool is_operation(std::string_view name) const {
    return what == kind::operation && text == name;
  }

  bool operator==(const term&) const = default;
};

struct sort_term {
  term value;
  bool descending = false;
  bool nulls_first = false;

  bool operator==(const sort_term&) const = default;
};

struct window_definition {
  position at = {};
  /// In a `WINDOW` clause, the name that it defines.
  std::string name = {};
  /// The window that it builds on, or with `is_reference`, as in `OVER w`, that it is.
  std::string base = {};
  bool is_reference = false;
  std::vector<term> partition = {};
  std::vector<sort_term> order = {};
  /// Without its offsets.
  std::optional<window_frame> frame = {};
  box<term> start_offset = {};
  box<term> end_offset = {};

  bool operator==(const window_definition&) const = default;
};

struct call_clauses {
  bool star = false;
  bool distinct = false;
  bool within_group = false;
  std::vector<sort_term> order = {};
  box<term> filter = {};
  box<window_definition> over = {};

  bool operator==(const call_clauses&) const = default;
};

struct table_alias {
  std::string name = {};
  std::vector<std::string> columns = {};

  bool operator==(const table_alias&) const = default;
};

struct from_item {
  enum class kind : std::uint8_t { table, subquery, functions, join };

  kind what = kind::table;
  position at = {};
  table_alias alias = {};
  /// Of a table, with any dot, as in `orders.late`.
  std::string name = {};

  box<query> subquery = {};
  bool lateral = false;

  std::vector<term> functions = {};
  bool ordinality = false;

  join_kind how = join_kind::inner;
  std::vector<from_item> sides = {};
  box<term> condition = {};
  bool natural = false;
  std::vector<std::string> using_columns = {};
  std::string using_alias = {};

  bool operator==(const from_item&) const = default;
};

struct group_item {
  enum class kind : std::uint8_t { list, rollup, cube, sets };

  kind what = kind::list;
  position at = {};
  /// Of a list.
  std::vector<term> terms = {};
  std::vector<group_item> parts = {};

  bool operator==(const group_item&) const = default;
};

struct target {
  term value;
  std::string name = {};

  bool operator==(const target&) const = default;
};

struct select_body {
  bool distinct = false;
  std::vector<term> distinct_on = {};
  std::vector<target> targets = {};
  std::vector<from_item> from = {};
  box<term> where = {};
  std::vector<group_item> group_by = {};
  bool distinct_groups = false;
  box<term> having = {};
  std::vector<window_definition> windows = {};

  bool operator==(const select_body&) const = default;
};

struct values_body {
  std::vector<std::vector<term>> rows;

  bool operator==(const values_body&) const = default;
};

struct set_operation {
  enum class kind : std::uint8_t { unite, intersect, except };

  kind what = kind::unite;
  bool all = false;
  box<query> left = {};
  box<query> right = {};

  bool operator==(const set_operation&) const = default;
};

struct common_table {
  position at;
  table_alias alias;
  box<query> definition;

  bool operator==(const common_table&) const = default;
};

struct query {
  position at = {};
  std::vector<common_table> with = {};
  std::variant<select_body, values_body, set_operation> body = {};
  std::vector<sort_term> order = {};
  box<term> limit = {};
  box<term> offset = {};
  bool with_ties = false;

  bool operator==(const query&) const = default;
};

/// An entry of `WITH (...)`, or a `SET`.
struct option {
  enum class kind : std::uint8_t { text, integer, real, boolean };

  /// With its dots.
  identifier key;
  kind what = kind::text;
  std::string value = {};
};

struct column_definition {
  identifier name;
  data_type type;
  bool not_null = false;
};

struct create_table {
  identifier name;
  std::vector<column_definition> columns = {};
  std::vector<identifier> primary_key = {};
  std::vector<option> options = {};
};

struct create_view {
  identifier name;
  bool materialized = false;
  std::vector<std::string> columns = {};
  std::vector<option> options = {};
  query definition = {};

  /// The statement as it is written, less its options.
  std::string text = {};
};

/// A list of values is one option for each.
struct set_options {
  std::vector<option> options;
};

using statement = std::variant<create_table, create_view, set_options, query>;

} // namespace weir::sql
