#include <weir/runtime/frontends/sql/syntax/tree_reader.hpp>

#include <fmt/core.h>

#include <utility>

namespace weir::sql {
namespace {

using term_kind = term::kind;

term applied(std::string name, position at, term argument) {
  term result{.what = term_kind::operation, .at = at, .text = std::move(name)};
  result.arguments.push_back(std::move(argument));
  return result;
}

term negated_if(bool negate, term value) {
  const position at = value.at;
  return negate ? applied("not", at, std::move(value)) : std::move(value);
}

} // namespace

std::vector<std::string> tree_reader::words(nodes list) {
  std::vector<std::string> result;
  result.reserve(list.size());
  for (const node* each : list) {
    result.emplace_back(each->node_case == PG_QUERY__NODE__NODE_STRING ? each->string->sval : "*");
  }
  return result;
}

std::string tree_reader::catalog_name(nodes parts) {
  const std::vector<std::string> names = words(parts);
  if (names.size() > 2 || (names.size() == 2 && names[0] != "pg_catalog")) {
    source_->fail(last_, fmt::format("schema \"{}\" does not exist", names[0]));
  }
  return names.back();
}

box<term> tree_reader::read_optional(const node* from) {
  if (from == nullptr) return {};
  return read_term(*from);
}

std::vector<term> tree_reader::read_terms(nodes list) {
  std::vector<term> terms;
  terms.reserve(list.size());
  for (const node* each : list) terms.push_back(read_term(*each));
  return terms;
}

term tree_reader::read_form(term::kind what, std::int32_t location, std::string name,
                            nodes arguments) {
  const position at = locate(location);
  return {.what = what, .at = at, .text = std::move(name), .arguments = read_terms(arguments)};
}

term tree_reader::read_term(const node& from) {
  const level nested{*this};
  switch (from.node_case) {
  case PG_QUERY__NODE__NODE_A_CONST: return read_constant(*from.a_const);
  case PG_QUERY__NODE__NODE_COLUMN_REF: return read_column(*from.column_ref);
  case PG_QUERY__NODE__NODE_A_EXPR: return read_operator(*from.a_expr);
  case PG_QUERY__NODE__NODE_FUNC_CALL: return read_function(*from.func_call);
  case PG_QUERY__NODE__NODE_SUB_LINK: return read_subquery(*from.sub_link);
  case PG_QUERY__NODE__NODE_CASE_EXPR: return read_case(*from.case_expr);
  case PG_QUERY__NODE__NODE_BOOLEAN_TEST: return read_test(*from.boolean_test);
  case PG_QUERY__NODE__NODE_A_INDIRECTION: return read_subscripts(*from.a_indirection);
  case PG_QUERY__NODE__NODE_BOOL_EXPR: {
    const auto& logic = *from.bool_expr;
    const char* name = logic.boolop == PG_QUERY__BOOL_EXPR_TYPE__AND_EXPR  ? "and"
                       : logic.boolop == PG_QUERY__BOOL_EXPR_TYPE__OR_EXPR ? "or"
                                                                           : "not";
    return read_form(term_kind::operation, logic.location, name, {logic.args, logic.n_args});
  }
  case PG_QUERY__NODE__NODE_NULL_TEST: {
    const auto& test = *from.null_test;
    const bool is_null = test.nulltesttype == PG_QUERY__NULL_TEST_TYPE__IS_NULL;
    return read_form(term_kind::operation, test.location, is_null ? "is_null" : "is_not_null",
                     {&test.arg, 1});
  }
  case PG_QUERY__NODE__NODE_COALESCE_EXPR: {
    const auto& form = *from.coalesce_expr;
    return read_form(term_kind::operation, form.location, "coalesce", {form.args, form.n_args});
  }
  case PG_QUERY__NODE__NODE_MIN_MAX_EXPR: {
    const auto& form = *from.min_max_expr;
    return read_form(term_kind::operation, form.location,
                     form.op == PG_QUERY__MIN_MAX_OP__IS_GREATEST ? "greatest" : "least",
                     {form.args, form.n_args});
  }
  case PG_QUERY__NODE__NODE_A_ARRAY_EXPR: {
    const auto& form = *from.a_array_expr;
    return read_form(term_kind::operation, form.location, "array",
                     {form.elements, form.n_elements});
  }
  case PG_QUERY__NODE__NODE_ROW_EXPR: {
    const auto& form = *from.row_expr;
    const bool is_spelled = form.row_format == PG_QUERY__COERCION_FORM__COERCE_EXPLICIT_CALL;
    return read_form(term_kind::row, form.location, is_spelled ? "row" : "",
                     {form.args, form.n_args});
  }
  case PG_QUERY__NODE__NODE_GROUPING_FUNC: {
    const auto& form = *from.grouping_func;
    return read_form(term_kind::grouping, form.location, "grouping", {form.args, form.n_args});
  }
  case PG_QUERY__NODE__NODE_TYPE_CAST: {
    const auto& cast = *from.type_cast;
    term result = read_form(term_kind::cast, cast.location, {}, {&cast.arg, 1});
    if (cast.location < 0) result.at = result.arguments.front().at;
    result.type = read_type(*cast.type_name);
    return result;
  }
  case PG_QUERY__NODE__NODE_COLLATE_CLAUSE: {
    const auto& clause = *from.collate_clause;
    locate(clause.location);
    // "C" would also keep upper() and the like to ASCII.
    if (catalog_name({clause.collname, clause.n_collname}) != "default") {
      source_->fail(last_, "COLLATE is not supported; text always sorts by its bytes");
    }
    return read_term(*clause.arg);
  }
  case PG_QUERY__NODE__NODE_SQLVALUE_FUNCTION:
    source_->fail(locate(from.sqlvalue_function->location),
                  from.sqlvalue_function->op == PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_USER
                      ? "user means current_user; write \"user\" for a column of that name"
                      : "this depends on more than the input, and is not supported");
  case PG_QUERY__NODE__NODE_PARAM_REF: locate(from.param_ref->location); refuse("a parameter");
  case PG_QUERY__NODE__NODE_NAMED_ARG_EXPR:
    locate(from.named_arg_expr->location);
    refuse("a named argument");
  default: refuse("this kind of expression");
  }
}

term tree_reader::read_constant(const PgQuery__AConst& from) {
  const position at = locate(from.location);
  if (from.isnull != 0) return {.at = at};
  switch (from.val_case) {
  case PG_QUERY__A__CONST__VAL_IVAL:
    return {term_kind::number, at, std::to_string(from.ival->ival)};
  case PG_QUERY__A__CONST__VAL_FVAL: return {term_kind::number, at, from.fval->fval};
  case PG_QUERY__A__CONST__VAL_SVAL: return {term_kind::string, at, from.sval->sval};
  case PG_QUERY__A__CONST__VAL_BOOLVAL:
    return {term_kind::boolean, at, from.boolval->boolval != 0 ? "true" : "false"};
  default: refuse("a bit string");
  }
}

term tree_reader::read_column(const PgQuery__ColumnRef& from) {
  const position at = locate(from.location);
  std::vector<std::string> names = words({from.fields, from.n_fields});
  if (names.size() == 3 && names.front() == "public") names.erase(names.begin());
  if (names.size() > 2) {
    source_->fail(at, "a column's name has at most one dot; reach into JSON with -> and ->>");
  }
  const bool is_star = from.fields[from.n_fields - 1]->node_case == PG_QUERY__NODE__NODE_A_STAR;
  return {.what = is_star ? term_kind::star : term_kind::column,
          .at = at,
          .text = names.back(),
          .qualifier = names.size() == 2 ? names.front() : ""};
}

term tree_reader::read_operator(const PgQuery__AExpr& from) {
  term result{.what = term_kind::operation, .at = locate(from.location)};
  result.text = catalog_name({from.name, from.n_name});
  if (from.lexpr != nullptr) result.arguments.push_back(read_term(*from.lexpr));
  if (from.rexpr->node_case == PG_QUERY__NODE__NODE_LIST) {
    for (const node* each : nodes{from.rexpr->list->items, from.rexpr->list->n_items}) {
      result.arguments.push_back(read_term(*each));
    }
  } else {
    result.arguments.push_back(read_term(*from.rexpr));
  }

  bool negate = false;
  switch (from.kind) {
  case PG_QUERY__A__EXPR__KIND__AEXPR_OP_ANY: result.what = term_kind::any; break;
  case PG_QUERY__A__EXPR__KIND__AEXPR_OP_ALL: result.what = term_kind::all; break;
  case PG_QUERY__A__EXPR__KIND__AEXPR_NULLIF: result.text = "nullif"; break;
  case PG_QUERY__A__EXPR__KIND__AEXPR_IN: negate = std::exchange(result.text, "in") == "<>"; break;
  case PG_QUERY__A__EXPR__KIND__AEXPR_NOT_DISTINCT: negate = true; [[fallthrough]];
  case PG_QUERY__A__EXPR__KIND__AEXPR_DISTINCT: result.text = "is_distinct"; break;
  case PG_QUERY__A__EXPR__KIND__AEXPR_NOT_BETWEEN: negate = true; [[fallthrough]];
  case PG_QUERY__A__EXPR__KIND__AEXPR_BETWEEN: result.what = term_kind::between; break;
  case PG_QUERY__A__EXPR__KIND__AEXPR_NOT_BETWEEN_SYM: negate = true; [[fallthrough]];
  case PG_QUERY__A__EXPR__KIND__AEXPR_BETWEEN_SYM:
    result.what = term_kind::between_symmetric;
    break;
  default: break; // LIKE and its kin are operators already.
  }
  return negated_if(negate, std::move(result));
}

term tree_reader::read_function(const PgQuery__FuncCall& from) {
  locate(from.location);
  if (from.func_variadic != 0) refuse("VARIADIC");
  term result = read_form(term_kind::function, from.location,
                          catalog_name({from.funcname, from.n_funcname}), {from.args, from.n_args});
  call_clauses clauses{.star = from.agg_star != 0,
                       .distinct = from.agg_distinct != 0,
                       .within_group = from.agg_within_group != 0};
  clauses.order = read_order({from.agg_order, from.n_agg_order});
  clauses.filter = read_optional(from.agg_filter);
  if (from.over != nullptr) {
    window_definition window = read_window(*from.over);
    window.is_reference = !window.name.empty();
    if (window.is_reference) window.base = std::exchange(window.name, {});
    clauses.over = std::move(window);
  }
  result.clauses = std::move(clauses);
  return result;
}

term tree_reader::read_subquery(const PgQuery__SubLink& from) {
  term result{.at = locate(from.location)};
  switch (from.sub_link_type) {
  case PG_QUERY__SUB_LINK_TYPE__EXISTS_SUBLINK: result.what = term_kind::exists; break;
  case PG_QUERY__SUB_LINK_TYPE__EXPR_SUBLINK: result.what = term_kind::scalar_query; break;
  case PG_QUERY__SUB_LINK_TYPE__ARRAY_SUBLINK: result.what = term_kind::array_query; break;
  case PG_QUERY__SUB_LINK_TYPE__ANY_SUBLINK: result.what = term_kind::any; break;
  case PG_QUERY__SUB_LINK_TYPE__ALL_SUBLINK: result.what = term_kind::all; break;
  default: refuse("this kind of subquery");
  }
  if (from.testexpr != nullptr) {
    result.text = from.n_oper_name == 0 ? "=" : catalog_name({from.oper_name, from.n_oper_name});
    result.arguments.push_back(read_term(*from.testexpr));
  }
  result.subquery = read_query(*from.subselect);
  return result;
}

term tree_reader::read_case(const PgQuery__CaseExpr& from) {
  term result{.what = from.arg != nullptr ? term_kind::case_of : term_kind::operation,
              .at = locate(from.location),
              .text = "case"};
  if (from.arg != nullptr) result.arguments.push_back(read_term(*from.arg));
  for (const node* each : nodes{from.args, from.n_args}) {
    result.arguments.push_back(read_term(*each->case_when->expr));
    result.arguments.push_back(read_term(*each->case_when->result));
  }
  result.arguments.push_back(from.defresult != nullptr ? read_term(*from.defresult)
                                                       : term{.at = result.at});
  return result;
}

term tree_reader::read_test(const PgQuery__BooleanTest& from) {
  const position at = locate(from.location);
  term value = read_term(*from.arg);
  bool negate = false;
  switch (from.booltesttype) {
  case PG_QUERY__BOOL_TEST_TYPE__IS_NOT_TRUE: negate = true; [[fallthrough]];
  case PG_QUERY__BOOL_TEST_TYPE__IS_TRUE:
    return negated_if(negate, applied("is_true", at, std::move(value)));
  case PG_QUERY__BOOL_TEST_TYPE__IS_NOT_FALSE: negate = true; [[fallthrough]];
  case PG_QUERY__BOOL_TEST_TYPE__IS_FALSE:
    return negated_if(negate, applied("is_false", at, std::move(value)));
  default:
    // The inner negation keeps a null, and insists on a boolean.
    return negated_if(from.booltesttype == PG_QUERY__BOOL_TEST_TYPE__IS_NOT_UNKNOWN,
                      applied("is_null", at, applied("not", at, std::move(value))));
  }
}

term tree_reader::read_subscripts(const PgQuery__AIndirection& from) {
  term result = read_term(*from.arg);
  const position at = result.at;
  if (depth_ + from.n_indirection > deepest_nesting) refuse_nesting(*source_, at);
  for (const node* each : nodes{from.indirection, from.n_indirection}) {
    if (each->node_case != PG_QUERY__NODE__NODE_A_INDICES) refuse("a field of a row value");
    const auto& indices = *each->a_indices;
    if (from.n_indirection > 1 && indices.is_slice != 0) {
      refuse("an array of more than one dimension");
    }
    const auto bound = [&](const node* written, const char* otherwise) {
      return written != nullptr ? read_term(*written) : term{term_kind::number, at, otherwise};
    };
    result = applied(indices.is_slice != 0 ? "slice" : "subscript", at, std::move(result));
    if (indices.is_slice != 0) result.arguments.push_back(bound(indices.lidx, "1"));
    result.arguments.push_back(bound(indices.uidx, "2147483647"));
  }
  return result;
}

} // namespace weir::sql
