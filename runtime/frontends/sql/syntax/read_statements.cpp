#include <weir/runtime/frontends/sql/syntax/tree_reader.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace weir::sql {
namespace {

/// A statement's location is the end of the one before it.
std::size_t skip_blanks_and_comments(std::string_view text, std::size_t offset) {
  for (;;) {
    offset = std::min(text.find_first_not_of(" \t\r\n\f;", offset), text.size());
    const std::string_view rest = text.substr(offset);
    if (!rest.starts_with("--") && !rest.starts_with("/*")) return offset;
    const std::string_view closer = rest.starts_with("--") ? "\n" : "*/";
    const std::size_t end = rest.find(closer, 2);
    if (end == std::string_view::npos) return offset;
    offset += end + closer.size();
  }
}

/// The parser gives `true` as text, quoted or not.
option text_option(identifier key, std::string value) {
  const bool is_flag = value == "true" || value == "false";
  return {std::move(key), is_flag ? option::kind::boolean : option::kind::text, std::move(value)};
}

} // namespace

statement tree_reader::read_statement(const PgQuery__RawStmt& raw) {
  last_ = {skip_blanks_and_comments(source_->text(), static_cast<std::size_t>(raw.stmt_location))};
  const node& from = *raw.stmt;
  // The last statement has no length unless a semicolon ends it.
  const std::size_t end = raw.stmt_len == 0
                              ? source_->text().size()
                              : static_cast<std::size_t>(raw.stmt_location + raw.stmt_len);
  const auto with_text = [&,
                          start = static_cast<std::size_t>(raw.stmt_location)](create_view view) {
    const std::size_t first = std::min(skip_blanks_and_comments(source_->text(), start), end);
    view.text = without_view_options(source_->text().substr(first, end - first));
    return view;
  };
  switch (from.node_case) {
  case PG_QUERY__NODE__NODE_SELECT_STMT: return read_query(from);
  case PG_QUERY__NODE__NODE_CREATE_STMT: return read_table(*from.create_stmt);
  case PG_QUERY__NODE__NODE_VIEW_STMT: return with_text(read_view(*from.view_stmt));
  case PG_QUERY__NODE__NODE_VARIABLE_SET_STMT: return read_set(*from.variable_set_stmt);
  case PG_QUERY__NODE__NODE_CREATE_TABLE_AS_STMT:
    return with_text(read_materialized_view(*from.create_table_as_stmt));
  default:
    source_->fail(last_, "this statement is not supported; a job has SET, CREATE TABLE, CREATE "
                         "VIEW and CREATE MATERIALIZED VIEW");
  }
}

identifier tree_reader::read_new_name(const PgQuery__RangeVar& from) {
  identifier name = read_table_name(from);
  if (*from.relpersistence != 'p') refuse("TEMPORARY or UNLOGGED");
  if (name.name.find_first_of("./") != std::string::npos) {
    source_->fail(name.at, "a name cannot contain '.' or '/'");
  }
  return name;
}

create_table tree_reader::read_table(const PgQuery__CreateStmt& from) {
  create_table table{.name = read_new_name(*from.relation)};
  if (from.n_inh_relations > 0 || from.partspec != nullptr || from.of_typename != nullptr ||
      *from.tablespacename != 0 || *from.access_method != 0 ||
      from.oncommit != PG_QUERY__ON_COMMIT_ACTION__ONCOMMIT_NOOP) {
    refuse("a table with more than columns, a primary key and WITH");
  }
  for (const node* each : nodes{from.table_elts, from.n_table_elts}) {
    if (each->node_case == PG_QUERY__NODE__NODE_COLUMN_DEF) {
      read_table_column(*each->column_def, table);
    } else if (each->node_case == PG_QUERY__NODE__NODE_CONSTRAINT) {
      const auto& constraint = *each->constraint;
      read_primary_key(constraint, words({constraint.keys, constraint.n_keys}), table);
    } else {
      refuse("LIKE");
    }
  }
  table.options = read_options({from.options, from.n_options});
  return table;
}

void tree_reader::read_table_column(const PgQuery__ColumnDef& from, create_table& table) {
  column_definition column{.name = {from.colname, locate(from.location)}};
  for (const column_definition& earlier : table.columns) {
    if (earlier.name == column.name) {
      source_->fail(last_, fmt::format("column \"{}\" specified more than once", from.colname));
    }
  }
  if (from.coll_clause != nullptr || from.n_fdwoptions > 0 || *from.compression != 0) {
    refuse("this property of a column");
  }
  const type_name type = read_type(*from.type_name);
  if (!type.last_field.empty()) refuse("a column of intervals with fields");
  column.type = type.type;
  for (const node* each : nodes{from.constraints, from.n_constraints}) {
    const auto& constraint = *each->constraint;
    if (constraint.contype == PG_QUERY__CONSTR_TYPE__CONSTR_NOTNULL) {
      column.not_null = true;
    } else if (constraint.contype != PG_QUERY__CONSTR_TYPE__CONSTR_NULL) {
      read_primary_key(constraint, {column.name.name}, table);
    }
  }
  table.columns.push_back(std::move(column));
}

void tree_reader::read_primary_key(const PgQuery__Constraint& from,
                                   const std::vector<std::string>& names, create_table& table) {
  const position at = locate(from.location);
  if (from.contype != PG_QUERY__CONSTR_TYPE__CONSTR_PRIMARY || names.empty()) {
    refuse("a default, or a constraint other than PRIMARY KEY and NOT NULL,");
  }
  if (!table.primary_key.empty()) source_->fail(at, "multiple primary keys are not allowed");
  for (const std::string& name : names) table.primary_key.push_back({name, at});
}

create_view tree_reader::read_view(const PgQuery__ViewStmt& from) {
  create_view view{.name = read_new_name(*from.view),
                   .columns = words({from.aliases, from.n_aliases})};
  if (from.n_options > 0) {
    source_->fail(last_, "only a materialized view takes options; write CREATE MATERIALIZED VIEW");
  }
  if (from.with_check_option != PG_QUERY__VIEW_CHECK_OPTION__NO_CHECK_OPTION) {
    refuse("WITH CHECK OPTION");
  }
  view.definition = read_query(*from.query);
  return view;
}

create_view tree_reader::read_materialized_view(const PgQuery__CreateTableAsStmt& from) {
  const auto& into = *from.into;
  if (from.objtype != PG_QUERY__OBJECT_TYPE__OBJECT_MATVIEW) {
    source_->fail(last_,
                  "a table is a source; for a query's result, write CREATE MATERIALIZED VIEW");
  }
  create_view view{.name = read_new_name(*into.rel),
                   .materialized = true,
                   .columns = words({into.col_names, into.n_col_names})};
  if (into.skip_data != 0) refuse("WITH NO DATA");
  if (*into.access_method != 0 || *into.table_space_name != 0) refuse("USING or TABLESPACE");
  view.options = read_options({into.options, into.n_options});
  view.definition = read_query(*from.query);
  return view;
}

set_options tree_reader::read_set(const PgQuery__VariableSetStmt& from) {
  if (from.kind != PG_QUERY__VARIABLE_SET_KIND__VAR_SET_VALUE || from.is_local != 0) {
    refuse("any form but SET key = value");
  }
  const identifier key{from.name, last_};
  set_options result;
  for (const term& value : read_terms({from.args, from.n_args})) {
    if (value.what == term::kind::string) {
      result.options.push_back(text_option(key, value.text));
    } else if (value.what == term::kind::number) {
      const bool is_whole = value.text.find_first_of(".eE") == std::string::npos;
      result.options.push_back(
          {key, is_whole ? option::kind::integer : option::kind::real, value.text});
    } else {
      refuse("this kind of value");
    }
  }
  return result;
}

std::vector<option> tree_reader::read_options(nodes list) {
  std::vector<option> options;
  options.reserve(list.size());
  for (const node* each : list) {
    const auto& entry = *each->def_elem;
    const identifier key{*entry.defnamespace == 0
                             ? std::string{entry.defname}
                             : fmt::format("{}.{}", entry.defnamespace, entry.defname),
                         locate(entry.location)};
    if (entry.arg == nullptr) {
      options.push_back(text_option(key, "true"));
      continue;
    }
    const node& value = *entry.arg;
    if (value.node_case == PG_QUERY__NODE__NODE_STRING) {
      options.push_back(text_option(key, value.string->sval));
    } else if (value.node_case == PG_QUERY__NODE__NODE_INTEGER) {
      options.push_back({key, option::kind::integer, std::to_string(value.integer->ival)});
    } else if (value.node_case == PG_QUERY__NODE__NODE_FLOAT) {
      options.push_back({key, option::kind::real, value.float_->fval});
    } else if (value.node_case == PG_QUERY__NODE__NODE_TYPE_NAME && value.type_name->n_names == 1 &&
               value.type_name->n_typmods == 0 && value.type_name->n_array_bounds == 0) {
      // A bare word.
      options.push_back(text_option(key, value.type_name->names[0]->string->sval));
    } else {
      source_->fail(last_, fmt::format("put the value of '{}' in single quotes", key.name));
    }
  }
  return options;
}

} // namespace weir::sql
