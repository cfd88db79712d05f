#pragma once

#include <weir/runtime/frontends/sql/syntax/tree.hpp>
#include <weir/runtime/logical/formulas.hpp>

#include <functional>
#include <map>
#include <span>

namespace weir::sql {

struct scope_column {
  std::string name;
  /// In the scope's rows.
  std::size_t index = 0;
  data_type type;
  /// It belongs to the left side of the dependent join whose right side the scope is.
  bool is_outer = false;
};

/// An entry of `FROM` that a qualifier can name.
struct scope_table {
  std::string name;
  std::vector<scope_column> columns;
  key_columns primary_key = {};
  /// The table's own name stands for its one column, as that of a function's results does.
  bool is_scalar = false;
};

struct name_space {
  std::vector<scope_table> tables;
  /// What `*` and a name without a qualifier see.
  std::vector<scope_column> columns;

  /// Calls `change` for every column, and moves primary keys along.
  void adjust(const std::function<void(scope_column&)>& change);
};

/// What a query's aggregation must compute beside its keys. A subquery may ask for more, so when
/// binding finds something missing, it adds that, throws `regroup`, and the query starts over.
struct group_needs {
  std::vector<term> aggregates;
  /// Those that the primary key among the keys decides.
  std::vector<std::size_t> columns;
};

struct regroup {
  const group_needs* needs;
};

struct scope;

/// How the rows of a scope were grouped. They start with the keys.
struct grouping {
  scope* input = nullptr;
  /// Over `input`, and as they were written.
  std::vector<expression> keys = {};
  std::vector<std::pair<term, std::size_t>> key_terms = {};
  /// Sorted places among the keys. If there are several sets, `set_column` has each row's.
  std::vector<key_columns> sets = {};
  std::size_t set_column = 0;
  /// From the input's columns to these rows', and from places in the select list to keys.
  std::map<std::size_t, std::size_t> columns = {};
  std::map<std::size_t, std::size_t> targets = {};
};

/// Where a query or an entry of `FROM` stands.
struct surroundings {
  scope* outer = nullptr;
  /// The number of dependent joins in whose right side it is.
  std::size_t level = 0;
  /// What a lateral entry sees in front of `outer`, if anything.
  scope* siblings = nullptr;
};

struct bound_query {
  /// The result's `width` columns, followed by any that only `order` needs.
  logical::relation rows;
  std::size_t width = 0;
  std::vector<sort_column> order = {};
  /// By column: a literal that `rows` has as text, but that a set operation may give another type.
  std::map<std::size_t, expression> literals = {};
};

/// A query of `WITH`.
struct named_query {
  const common_table* written = nullptr;
  bound_query bound;
  /// The outermost level whose columns it uses.
  std::size_t reach = 0;
};

/// The rows that expressions are computed on, and the names in sight.
struct scope {
  scope* parent = nullptr;
  std::size_t level = 0;
  /// Subqueries and window functions only add columns at the end, so bound expressions stay valid.
  logical::relation rows = {};
  name_space names = {};

  /// PostgreSQL passes on the rows of a sorted subquery, an array or `VALUES` in their order, and
  /// queries rely on that. Unless `is_ordered`, this only orders the rows that one left row has.
  std::vector<sort_column> order = {};
  bool is_ordered = false;

  /// For messages about what is not allowed here.
  std::string clause = "FROM";
  /// Its names are in sight only to be refused, as those left of a right join are.
  bool is_forbidden = false;
  /// Its parent has further entries of the same `FROM`.
  bool has_siblings = false;
  /// Null where aggregates are not allowed.
  group_needs* needs = nullptr;
  std::optional<grouping> groups = {};
  /// Terms whose values are columns already.
  std::vector<std::pair<term, std::size_t>> computed = {};
  std::optional<named_query> with = {};

  [[nodiscard]] std::optional<std::size_t> find_computed(const term& written) const;
};

std::vector<expression> first_columns(const logical::relation& rows, std::size_t count);

/// The place of `wanted` in `list`, to which it is added if need be.
std::size_t place_in(std::vector<expression>& list, expression wanted);

/// Calls `visit` for the terms directly within `whole`, those of subqueries aside.
void for_each_part(const term& whole, const std::function<void(const term&)>& visit);

/// Whether `test` holds for `whole` or any term within it, those of subqueries aside.
bool any_part(const term& whole, const std::function<bool(const term&)>& test);

bool has_subquery(const term& whole);
bool calls_aggregate(const term& written);
bool calls_window_function(const term& written);
bool calls_set_function(const term& written);

/// Whether it calls `tumble`, `hop`, `session` or `versions`.
bool takes_table(const from_item& item);

/// Their first argument parses as a column.
identifier table_named_by(const term& argument);

/// What PostgreSQL calls a result column that has no label.
std::string result_name(const term& written);

} // namespace weir::sql
