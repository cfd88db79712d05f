#pragma once

#include <weir/runtime/frontends/sql/syntax/parser.hpp>

#include <pg_query/pg_query.pb-c.h>

#include <span>

// Only this folder knows libpg_query, whose tree differs from one version to the next.

namespace weir::sql {

/// Refuses what would exhaust the parser, or what it would misread.
void check_tokens(const source_text& source);

/// A well-formed `CREATE VIEW` of either kind, without the `WITH (...)` before its `AS`.
std::string without_view_options(std::string statement);

[[noreturn]] void refuse_nesting(const source_text& source, position at);

/// Turns the parser's tree into ours. It refuses every field that it does not carry over.
class tree_reader {
public:
  explicit tree_reader(const source_text& source) : source_{&source} {}

  statement read_statement(const PgQuery__RawStmt& raw);

private:
  using node = PgQuery__Node;
  using nodes = std::span<node* const>;

  /// Counts one level of nesting while it lives.
  class level {
  public:
    explicit level(tree_reader& reader) : reader_{&reader} {
      if (++reader.depth_ > deepest_nesting) refuse_nesting(*reader.source_, reader.last_);
    }
    level(const level&) = delete;
    level& operator=(const level&) = delete;
    ~level() { --reader_->depth_; }

  private:
    tree_reader* reader_;
  };

  /// A node without a location stands at the last one that was seen.
  position locate(std::int32_t location) {
    if (location >= 0) last_ = {static_cast<std::size_t>(location)};
    return last_;
  }

  [[noreturn]] void refuse(const std::string& what) const {
    source_->fail(last_, what + " is not supported");
  }

  static std::vector<std::string> words(nodes list);
  std::string catalog_name(nodes parts);

  // read_terms.cpp
  term read_term(const node& from);
  box<term> read_optional(const node* from);
  std::vector<term> read_terms(nodes list);
  term read_constant(const PgQuery__AConst& from);
  term read_column(const PgQuery__ColumnRef& from);
  term read_operator(const PgQuery__AExpr& from);
  term read_function(const PgQuery__FuncCall& from);
  term read_subquery(const PgQuery__SubLink& from);
  term read_case(const PgQuery__CaseExpr& from);
  term read_test(const PgQuery__BooleanTest& from);
  term read_subscripts(const PgQuery__AIndirection& from);
  term read_form(term::kind what, std::int32_t location, std::string name, nodes arguments);

  // read_types.cpp
  type_name read_type(const PgQuery__TypeName& from);

  // read_queries.cpp
  query read_query(const node& from);
  query read_query(const PgQuery__SelectStmt& from);
  select_body read_select(const PgQuery__SelectStmt& from);
  std::vector<common_table> read_with(const PgQuery__WithClause& from);
  from_item read_from(const node& from);
  from_item read_join(const PgQuery__JoinExpr& from);
  identifier read_table_name(const PgQuery__RangeVar& from);
  group_item read_group(const node& from);
  std::vector<sort_term> read_order(nodes list);
  window_definition read_window(const PgQuery__WindowDef& from);

  // read_statements.cpp
  identifier read_new_name(const PgQuery__RangeVar& from);
  create_table read_table(const PgQuery__CreateStmt& from);
  void read_table_column(const PgQuery__ColumnDef& from, create_table& table);
  void read_primary_key(const PgQuery__Constraint& from, const std::vector<std::string>& names,
                        create_table& table);
  create_view read_view(const PgQuery__ViewStmt& from);
  create_view read_materialized_view(const PgQuery__CreateTableAsStmt& from);
  set_options read_set(const PgQuery__VariableSetStmt& from);
  std::vector<option> read_options(nodes list);

  const source_text* source_;
  position last_;
  std::size_t depth_ = 0;
};

} // namespace weir::sql
