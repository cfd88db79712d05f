#pragma once

#include <weir/runtime/frontends/sql/binder/scope.hpp>

#include <set>

// Resolves names and types, and turns a query into relational nodes in the plainest way: joins have
// only conditions, and a correlated subquery is a dependent join. Rewrites make that efficient.

namespace weir::sql {

inline constexpr std::size_t most_columns = 1600;
inline constexpr std::size_t most_grouping_sets = 256;
/// Of the steps from a source to a view, since passes over a plan recurse.
inline constexpr std::size_t longest_path = 1000;

/// What a name in `FROM` stands for.
struct table {
  logical::relation rows;
  /// Queries see only this many of its first columns.
  std::size_t width = SIZE_MAX;
  key_columns primary_key = {};
  /// Its columns were not named in SQL, so they are found in any letter case.
  bool any_case = false;
  std::vector<sort_column> order = {};
};

/// Without the columns that queries do not see.
logical::relation visible_rows(const table& from);

struct catalog {
  /// May throw `invalid_job`.
  std::function<std::optional<table>(const identifier& name)> find;
  /// For suggestions.
  std::function<std::vector<std::string>()> names;
  function_scope functions = {};
};

/// Binds the queries of one text. All its refusals name their place.
class binder {
public:
  binder(const source_text& source, catalog tables)
      : source_{&source}, catalog_{std::move(tables)} {}

  /// For the queries from now on.
  void set_timezone(std::string zone) { catalog_.functions.timezone = std::move(zone); }

  bound_query bind_ordered(const query& written);

  /// The result's columns must have distinct names. The first take `names`.
  table bind_view(const query& written, const std::vector<std::string>& names = {});

private:
  using relation = logical::relation;

  // binder.cpp
  [[noreturn]] void fail(position at, const std::string& message) const {
    source_->fail(at, message);
  }
  /// Counts work, which repeated operands and rebinding could otherwise make exponential.
  void charge(std::size_t work);
  expression copy_of(const expression& value);
  relation add(logical::operation op, std::vector<relation> inputs);
  /// Results without a name are called after what they are.
  relation project(const relation& rows, std::vector<expression> results,
                   std::vector<std::string> names = {});
  relation result_of(const bound_query& bound);
  relation single_row();
  /// The places of `values` in the scope's rows, which gain those that they lack.
  key_columns materialize(std::vector<expression> values, scope& in);
  expression apply(std::string_view name, std::vector<expression> arguments) const;
  expression convert(expression value, const data_type& type,
                     coercion how = coercion::implicit) const;
  /// Makes text of a literal that nothing has given a type.
  expression with_type(expression value) const;

  // names.cpp
  struct found_column {
    scope* owner = nullptr;
    const scope_column* column = nullptr;
  };
  [[nodiscard]] bool is_called(const std::string& name, const std::string& written) const;
  [[noreturn]] void refuse_ambiguous(const term& name) const;
  const scope_column* find_among(const std::vector<scope_column>& columns, const term& name) const;
  std::pair<scope*, const scope_table*> find_table(const term& name, scope& in) const;
  found_column find_column(const term& name, scope& in) const;
  expression bind_column(const term& name, scope& in);
  std::size_t grouped_column(const term& name, const found_column& found, const scope& in) const;
  expression reference(std::size_t index, data_type type, std::size_t level, const scope& in);
  std::vector<target> expand_targets(const select_body& select, scope& in) const;

  // terms.cpp
  expression bind(const term& written, scope& in);
  expression bind_form(const term& written, scope& in);
  std::vector<expression> bind_all(std::span<const term> terms, scope& in);
  expression bind_condition(const term& written, scope& in, const std::string& construct);
  expression bind_constant(const term& written, const data_type& type, const scope& around,
                           const std::string& construct);
  expression bind_number(const std::string& digits) const;
  expression bind_cast(const term& written, scope& in);
  expression bind_function(const term& written, scope& in);
  expression bind_case(const term& written, scope& in);

  // comparisons.cpp
  std::vector<expression> bind_row(const term& written, scope& in);
  expression bind_operation(const term& written, scope& in);
  expression bind_between(const term& written, scope& in);
  expression compare(const std::string& sign, const std::vector<expression>& left,
                     const std::vector<expression>& right);
  expression joined_by(std::string_view connective, std::vector<expression> parts) const;

  // subqueries.cpp
  /// A right side, bound one level down.
  struct inner_side {
    relation rows;
    /// Whether it uses any column from outside.
    bool is_correlated = false;
  };
  /// Returns the outermost level whose columns `work` has used.
  std::size_t reach_of(const std::function<void()>& work);
  inner_side bind_subquery(const query& written, scope& in);
  relation attach(const relation& left, const inner_side& right, join_kind how,
                  std::vector<expression> conditions = {});
  expression mark(scope& in, const inner_side& right, std::vector<expression> conditions = {});
  expression match(const term& written, const std::string& sign,
                   const std::vector<expression>& tested, const scope& in, const relation& right);
  std::vector<expression> bind_single_row(const term& written, scope& in);
  expression bind_array_query(const term& written, scope& in);
  expression bind_quantified(const term& written, scope& in);
  void keep_where(const term& condition, scope& in, const std::string& clause);
  bool keep_by_join(const term& condition, scope& in);

  // tables.cpp
  scope bind_from_item(const from_item& item, const surroundings& around);
  scope scope_of(const bound_query& query, const std::string& name,
                 const surroundings& around) const;
  table find_relation(const identifier& name, const surroundings& around);
  scope bind_table(const identifier& name, const surroundings& around, bool as_versions = false);
  scope bind_windows_table(const term& function, const surroundings& around);
  duration bind_duration(const term& written, const scope& around);
  scope bind_function_table(const from_item& item, const surroundings& around);
  void apply_alias(const from_item& item, scope& bound) const;

  // joins.cpp
  scope bind_from(const std::vector<from_item>& items, const surroundings& around);
  scope bind_join(scope left, const from_item& right, const from_item& join,
                  const surroundings& around);
  name_space both_sides(name_space left, name_space right, position at) const;
  std::vector<std::pair<scope_column, scope_column>>
  using_pairs(const from_item& join, const name_space& left, const name_space& right) const;
  void merge_columns(const from_item& join,
                     const std::vector<std::pair<scope_column, scope_column>>& pairs,
                     scope& joined);
  scope probe_join(const from_item& join, std::size_t kept, join_kind how,
                   const surroundings& around);
  scope bind_outer_join_on_subquery(const from_item& join, const surroundings& around);

  // grouping.cpp
  scope* owner_of(const term& aggregate, scope& in) const;
  expression bind_aggregate(const term& written, scope& in);
  std::optional<std::size_t> key_for(const term& written, scope& in);
  expression bind_grouping(const term& written, scope& in);
  std::vector<key_columns> bind_group_item(const group_item& item,
                                           const std::vector<target>& targets, grouping& groups);
  std::size_t bind_group_key(const term& written, const std::vector<target>& targets,
                             grouping& groups);
  scope group(const select_body& select, const std::vector<target>& targets, group_needs& needs,
              scope& input);
  relation aggregate_sets(const relation& input, const grouping& groups,
                          const std::vector<aggregate_call>& calls);

  // calls.cpp
  /// The call's columns are places in `inputs`, to which it adds.
  aggregate_call bind_call(const term& written, scope& in, std::vector<expression>& inputs);
  std::vector<sort_column> bind_order(const std::vector<sort_term>& order, scope& in,
                                      std::vector<expression>& inputs);
  window_definition complete_window(const window_definition& written,
                                    std::span<const window_definition> named) const;
  window_frame bind_frame(const window_definition& window, const std::vector<data_type>& order,
                          const scope& in);
  void compute_windows(const select_body& select, std::span<const term* const> terms, scope& in);
  void compute_sets(std::span<const term* const> terms, scope& in);

  // select.cpp
  std::optional<std::size_t> find_target(const term& written, const std::vector<target>& targets,
                                         scope& in, const std::string& clause) const;
  bound_query bind_select(const query& whole, const select_body& select,
                          const surroundings& around);
  bound_query bind_results(const query& whole, const select_body& select,
                           const std::vector<target>& targets, scope& in);

  // queries.cpp
  bound_query bind_query(const query& written, surroundings around);
  bound_query bind_common_table(const common_table& written, const surroundings& around);
  bound_query renamed(bound_query bound, const std::vector<std::string>& names, position at);
  bound_query bind_values(const values_body& values, const surroundings& around);
  bound_query bind_set_operation(const set_operation& operation, const surroundings& around);
  relation intersect_or_except(const set_operation& operation, const std::vector<relation>& sides);
  void order_by_outputs(const query& written, bound_query& bound, const surroundings& around);
  void apply_limit(const query& written, bound_query& bound, const surroundings& around);

  const source_text* source_;
  catalog catalog_;
  std::set<std::string> any_case_names_;
  std::map<std::shared_ptr<const logical::node>, std::size_t> path_lengths_;
  std::size_t work_ = 0;
  std::size_t reach_ = SIZE_MAX;
};

} // namespace weir::sql
