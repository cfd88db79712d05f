#include <weir/runtime/frontends/sql/syntax/tree_reader.hpp>

#include <fmt/core.h>

#include <utility>

namespace weir::sql {
namespace {

/// PostgreSQL's FRAMEOPTION_ bits, which libpg_query does not publish. That of a frame's end is
/// always the one above that of its start.
namespace frame_bits {
constexpr std::int32_t written = 0x1;
constexpr std::int32_t rows = 0x4;
constexpr std::int32_t groups = 0x8;
constexpr std::int32_t unbounded_preceding = 0x20;
constexpr std::int32_t unbounded_following = 0x80;
constexpr std::int32_t preceding = 0x800;
constexpr std::int32_t following = 0x2000;
constexpr std::int32_t exclude_current_row = 0x8000;
constexpr std::int32_t exclude_group = 0x10000;
constexpr std::int32_t exclude_ties = 0x20000;
} // namespace frame_bits

frame_bound start_of(std::int32_t bits) {
  using kind = frame_bound::kind;
  if ((bits & frame_bits::unbounded_preceding) != 0) return {kind::unbounded_preceding};
  if ((bits & frame_bits::unbounded_following) != 0) return {kind::unbounded_following};
  if ((bits & frame_bits::preceding) != 0) return {kind::preceding};
  return {(bits & frame_bits::following) != 0 ? kind::following : kind::current_row};
}

window_frame frame_of(std::int32_t bits) {
  using exclusion = window_frame::exclusion;
  window_frame frame{.start = start_of(bits), .end = start_of(bits >> 1)};
  if ((bits & frame_bits::rows) != 0) frame.counts = window_frame::unit::rows;
  if ((bits & frame_bits::groups) != 0) frame.counts = window_frame::unit::groups;
  if ((bits & frame_bits::exclude_current_row) != 0) frame.excludes = exclusion::current_row;
  if ((bits & frame_bits::exclude_group) != 0) frame.excludes = exclusion::group;
  if ((bits & frame_bits::exclude_ties) != 0) frame.excludes = exclusion::ties;
  return frame;
}

table_alias alias_of(const PgQuery__Alias* from) {
  if (from == nullptr) return {};
  table_alias alias{.name = from->aliasname};
  alias.columns.reserve(from->n_colnames);
  for (const PgQuery__Node* each : std::span{from->colnames, from->n_colnames}) {
    alias.columns.emplace_back(each->string->sval);
  }
  return alias;
}

/// The quoted name that starts `text`.
std::string unquoted(std::string_view text) {
  std::string name;
  for (std::size_t index = 1; index < text.size(); ++index) {
    if (text[index] == '"' && !text.substr(++index).starts_with('"')) break;
    name += text[index];
  }
  return name;
}

} // namespace

query tree_reader::read_query(const node& from) {
  if (from.node_case != PG_QUERY__NODE__NODE_SELECT_STMT) refuse("a statement other than a query");
  return read_query(*from.select_stmt);
}

query tree_reader::read_query(const PgQuery__SelectStmt& from) {
  const level nested{*this};
  query result{.at = last_};
  if (from.with_clause != nullptr) result.with = read_with(*from.with_clause);

  if (from.larg != nullptr) {
    using kind = set_operation::kind;
    set_operation operation{.all = from.all != 0};
    if (from.op == PG_QUERY__SET_OPERATION__SETOP_INTERSECT) operation.what = kind::intersect;
    if (from.op == PG_QUERY__SET_OPERATION__SETOP_EXCEPT) operation.what = kind::except;
    operation.left = read_query(*from.larg);
    operation.right = read_query(*from.rarg);
    result.at = operation.left->at;
    result.body = std::move(operation);
  } else if (from.n_values_lists > 0) {
    values_body values;
    values.rows.reserve(from.n_values_lists);
    for (const node* row : nodes{from.values_lists, from.n_values_lists}) {
      values.rows.push_back(read_terms({row->list->items, row->list->n_items}));
    }
    result.at = values.rows.front().front().at;
    result.body = std::move(values);
  } else {
    if (from.n_target_list > 0) result.at = locate(from.target_list[0]->res_target->location);
    result.body = read_select(from);
  }

  result.order = read_order({from.sort_clause, from.n_sort_clause});
  result.limit = read_optional(from.limit_count);
  result.offset = read_optional(from.limit_offset);
  result.with_ties = from.limit_option == PG_QUERY__LIMIT_OPTION__LIMIT_OPTION_WITH_TIES;
  if (from.n_locking_clause > 0) refuse("locking rows");
  return result;
}

std::vector<common_table> tree_reader::read_with(const PgQuery__WithClause& from) {
  locate(from.location);
  if (from.recursive != 0) refuse("WITH RECURSIVE");
  std::vector<common_table> tables;
  tables.reserve(from.n_ctes);
  for (const node* each : nodes{from.ctes, from.n_ctes}) {
    const auto& table = *each->common_table_expr;
    const position at = locate(table.location);
    if (table.search_clause != nullptr || table.cycle_clause != nullptr) refuse("SEARCH or CYCLE");
    tables.push_back({at,
                      {table.ctename, words({table.aliascolnames, table.n_aliascolnames})},
                      read_query(*table.ctequery)});
  }
  return tables;
}

select_body tree_reader::read_select(const PgQuery__SelectStmt& from) {
  select_body body{.distinct_groups = from.group_distinct != 0};
  if (from.into_clause != nullptr) {
    locate(from.into_clause->rel->location);
    refuse("SELECT INTO");
  }
  // A plain DISTINCT is a list of one empty node.
  body.distinct = from.n_distinct_clause > 0 &&
                  from.distinct_clause[0]->node_case == PG_QUERY__NODE__NODE__NOT_SET;
  if (!body.distinct) body.distinct_on = read_terms({from.distinct_clause, from.n_distinct_clause});
  for (const node* each : nodes{from.target_list, from.n_target_list}) {
    body.targets.push_back({read_term(*each->res_target->val), each->res_target->name});
  }
  for (const node* each : nodes{from.from_clause, from.n_from_clause}) {
    body.from.push_back(read_from(*each));
  }
  body.where = read_optional(from.where_clause);
  for (const node* each : nodes{from.group_clause, from.n_group_clause}) {
    body.group_by.push_back(read_group(*each));
  }
  body.having = read_optional(from.having_clause);
  for (const node* each : nodes{from.window_clause, from.n_window_clause}) {
    body.windows.push_back(read_window(*each->window_def));
  }
  return body;
}

identifier tree_reader::read_table_name(const PgQuery__RangeVar& from) {
  const position at = locate(from.location);
  const std::string schema = from.schemaname;
  if (*from.catalogname != 0) refuse("the name of a database");
  if (!schema.empty()) {
    return {schema == "public" ? from.relname : fmt::format("{}.{}", schema, from.relname), at};
  }
  // The parser cuts names at 63 bytes, and a file's path may be longer.
  const std::string_view written = std::string_view{source_->text()}.substr(at.offset);
  return {written.starts_with('"') ? unquoted(written) : from.relname, at};
}

from_item tree_reader::read_from(const node& from) {
  const level nested{*this};
  switch (from.node_case) {
  case PG_QUERY__NODE__NODE_JOIN_EXPR: return read_join(*from.join_expr);
  case PG_QUERY__NODE__NODE_RANGE_VAR: {
    identifier table = read_table_name(*from.range_var);
    return {
        .at = table.at, .alias = alias_of(from.range_var->alias), .name = std::move(table.name)};
  }
  case PG_QUERY__NODE__NODE_RANGE_SUBSELECT: {
    const auto& range = *from.range_subselect;
    from_item item{.what = from_item::kind::subquery,
                   .alias = alias_of(range.alias),
                   .subquery = read_query(*range.subquery),
                   .lateral = range.lateral != 0};
    item.at = item.subquery->at;
    return item;
  }
  case PG_QUERY__NODE__NODE_RANGE_FUNCTION: {
    const auto& range = *from.range_function;
    from_item item{.what = from_item::kind::functions,
                   .alias = alias_of(range.alias),
                   .lateral = true,
                   .ordinality = range.ordinality != 0};
    // Each is a pair of the call and its column definitions.
    for (const node* each : nodes{range.functions, range.n_functions}) {
      item.functions.push_back(read_term(*each->list->items[0]));
      if (range.n_coldeflist > 0 || each->list->items[1]->node_case == PG_QUERY__NODE__NODE_LIST) {
        refuse("a column definition list");
      }
    }
    item.at = item.functions.front().at;
    return item;
  }
  case PG_QUERY__NODE__NODE_RANGE_TABLE_SAMPLE:
    locate(from.range_table_sample->location);
    refuse("TABLESAMPLE");
  default: refuse("this kind of table");
  }
}

from_item tree_reader::read_join(const PgQuery__JoinExpr& from) {
  from_item item{.what = from_item::kind::join,
                 .alias = alias_of(from.alias),
                 .natural = from.is_natural != 0,
                 .using_columns = words({from.using_clause, from.n_using_clause}),
                 .using_alias = alias_of(from.join_using_alias).name};
  if (from.jointype == PG_QUERY__JOIN_TYPE__JOIN_LEFT) item.how = join_kind::left;
  if (from.jointype == PG_QUERY__JOIN_TYPE__JOIN_RIGHT) item.how = join_kind::right;
  if (from.jointype == PG_QUERY__JOIN_TYPE__JOIN_FULL) item.how = join_kind::full;
  item.sides.push_back(read_from(*from.larg));
  item.sides.push_back(read_from(*from.rarg));
  item.at = item.sides.back().at;
  item.condition = read_optional(from.quals);
  return item;
}

group_item tree_reader::read_group(const node& from) {
  const level nested{*this};
  if (from.node_case != PG_QUERY__NODE__NODE_GROUPING_SET) {
    group_item item;
    std::vector<term> pending;
    pending.push_back(read_term(from));
    item.at = pending.front().at;
    // Brackets only gather terms here.
    while (!pending.empty()) {
      term next = std::move(pending.back());
      pending.pop_back();
      if (next.what == term::kind::row && next.text.empty()) {
        pending.insert(pending.end(), next.arguments.rbegin(), next.arguments.rend());
      } else {
        item.terms.push_back(std::move(next));
      }
    }
    return item;
  }
  const auto& set = *from.grouping_set;
  group_item item{.at = locate(set.location)};
  using kind = group_item::kind;
  if (set.kind == PG_QUERY__GROUPING_SET_KIND__GROUPING_SET_ROLLUP) item.what = kind::rollup;
  if (set.kind == PG_QUERY__GROUPING_SET_KIND__GROUPING_SET_CUBE) item.what = kind::cube;
  if (set.kind == PG_QUERY__GROUPING_SET_KIND__GROUPING_SET_SETS) item.what = kind::sets;
  for (const node* each : nodes{set.content, set.n_content})
    item.parts.push_back(read_group(*each));
  return item;
}

std::vector<sort_term> tree_reader::read_order(nodes list) {
  std::vector<sort_term> order;
  order.reserve(list.size());
  for (const node* each : list) {
    const auto& by = *each->sort_by;
    sort_term sort{.value = read_term(*by.node),
                   .descending = by.sortby_dir == PG_QUERY__SORT_BY_DIR__SORTBY_DESC};
    if (by.n_use_op > 0) {
      locate(by.location);
      const std::string sign = catalog_name({by.use_op, by.n_use_op});
      if (sign != "<" && sign != ">") refuse("ordering by this operator");
      sort.descending = sign == ">";
    }
    sort.nulls_first = by.sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_DEFAULT
                           ? sort.descending
                           : by.sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_FIRST;
    order.push_back(std::move(sort));
  }
  return order;
}

window_definition tree_reader::read_window(const PgQuery__WindowDef& from) {
  window_definition window{.at = locate(from.location), .name = from.name, .base = from.refname};
  window.partition = read_terms({from.partition_clause, from.n_partition_clause});
  window.order = read_order({from.order_clause, from.n_order_clause});
  if ((from.frame_options & frame_bits::written) != 0) window.frame = frame_of(from.frame_options);
  window.start_offset = read_optional(from.start_offset);
  window.end_offset = read_optional(from.end_offset);
  return window;
}

} // namespace weir::sql
