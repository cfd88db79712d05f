#include <weir/runtime/frontends/cpp/sql/sql_query.hpp>

#include <weir/runtime/frontends/cpp/declarations.hpp>
#include <weir/runtime/frontends/sql/jobs/embedded_query.hpp>
#include <weir/runtime/rewrites/passes.hpp>
#include <weir/serialization/base/suggest.hpp>
#include <weir/serialization/calendar/zone_rules.hpp>
#include <weir/serialization/text/strings.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace weir::detail {
namespace {

[[noreturn]] void refuse_query(const std::string& reason) {
  throw error{errc::invalid_job, reason};
}

bool is_container(const column& member) { return member.type == column_type::any; }

/// SQL has no integers above the largest `bigint`, which a `std::uint64_t` may be.
stream_handle within_bigint(const sql_table& from) {
  key_columns checked;
  for (std::size_t index = 0; index < from.columns.size(); ++index) {
    if (from.columns[index].least == 0 && from.columns[index].most == INT64_MAX) {
      checked.push_back(index);
    }
  }
  if (checked.empty()) return from.rows;
  return declare_filter(from.rows, {},
                        [checked](std::span<const record> rows, std::span<char> stays) {
                          for (const record& each : rows) {
                            for (const std::size_t index : checked) {
                              if (const cell value = each.row()[index]; !value.is_null())
                                to_integer(value, 0, INT64_MAX);
                            }
                          }
                          std::ranges::fill(stays, 1);
                        });
}

std::shared_ptr<const scalar_function> scalar_function_of(const sql_function& own) {
  if (std::ranges::any_of(own.arguments, is_container) || is_container(own.result.front())) {
    refuse_query(fmt::format("function '{}' cannot take or return a container", own.name));
  }
  std::vector<data_type> types;
  types.reserve(own.arguments.size());
  for (const column& each : own.arguments) types.push_back(each.type);
  const auto body = [own](std::span<const cell> arguments, row_writer result) {
    thread_local byte_buffer given;
    thread_local byte_buffer returned;
    given.clear();
    returned.clear();
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      if (arguments[index].is_null() && own.arguments[index].required) return void(result.null());
      row_writer{given}.add(arguments[index]);
    }
    try {
      own.call(row_view{given.view()}, returned);
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& failure) {
      throw error{errc::bad_input, failure.what()};
    }
    const cell value = row_view{returned.view()}[0];
    if (own.result[0].type == column_type::integer && !value.is_null()) {
      to_integer(value, INT64_MIN, INT64_MAX);
    }
    result.add(value);
  };
  return make_function(folded(own.name), types, own.result.front().type, body, false);
}

/// Fails a row whose `value` is null, where a record would silently get its default.
expression never_null(expression value, const std::string& member) {
  const auto body = [member](std::span<const cell> arguments, row_writer result) {
    if (arguments[0].is_null()) {
      throw error{errc::bad_input, fmt::format("'{}' is null; make it a std::optional", member)};
    }
    result.add(arguments[0]);
  };
  function_scope scope;
  scope.own.push_back(make_function("not_null", {value.type}, value.type, body, false));
  return call("not_null", {std::move(value)}, scope);
}

/// The query's columns in the order and types of a record's members.
logical::relation as_records(const logical::relation& rows, const schema& members,
                             const function_scope& scope) {
  const std::vector<std::string> names = logical::names_of(rows->columns);
  std::vector<expression> results;
  results.reserve(members.size());
  for (const column& member : members) {
    auto found = std::ranges::find(names, member.name);
    if (found == names.end()) {
      found = std::ranges::find_if(
          names, [&](const std::string& name) { return folded(name) == folded(member.name); });
    }
    // A record that is one plain value takes the one column, whatever it is called.
    if (members.size() == 1 && member.name == "value" && names.size() == 1) found = names.begin();
    if (found == names.end()) {
      refuse_query(
          fmt::format("the query has no column '{}'{}", member.name, suggest(member.name, names)));
    }
    if (is_container(member)) refuse_query(fmt::format("'{}' cannot be a container", member.name));
    expression value = logical::column_of(rows, static_cast<std::size_t>(found - names.begin()));
    const bool may_be_null = logical::may_be_null(value, rows->nullable);
    value = cast_to(std::move(value), member.type, coercion::assignment, scope);
    results.push_back(member.required && may_be_null ? never_null(std::move(value), member.name)
                                                     : std::move(value));
  }
  return logical::projected(rows, std::move(results), logical::names_of(members));
}

sql::table table_of(const logical::relation& rows, const schema& members) {
  if (std::ranges::none_of(members, is_container)) return {rows, members.size()};
  key_columns plain;
  for (std::size_t index = 0; index < members.size(); ++index) {
    if (!is_container(members[index])) plain.push_back(index);
  }
  return {logical::picked(rows, plain)};
}

} // namespace

stream_handle declare_query(const std::string& name, const sql_declaration& query, schema result) {
  if (query.tables.empty()) refuse_query(fmt::format("query '{}' needs a table()", name));
  std::vector<stream_handle> inputs;
  inputs.reserve(query.tables.size());
  // The declaration must not hold the streams, which hold its graph.
  sql_declaration kept = query;
  for (sql_table& each : kept.tables) {
    inputs.push_back(within_bigint(each));
    each.rows = {};
  }

  declaration added{name, [](const planning& /*known*/) { return logical::view_output{}; }};
  added.expand = [name, kept = std::move(kept), result = std::move(result)](const planning& known) {
    const sql::embedded_query written{name, kept.text};
    return written.source().blame(written.start(), [&] {
      if (!zone_rules::find_iana(kept.timezone)) {
        refuse_query(fmt::format("unknown time zone '{}'", kept.timezone));
      }
      function_scope scope{kept.timezone};
      for (const sql_function& each : kept.functions) scope.own.push_back(scalar_function_of(each));
      std::map<std::string, sql::table> streams;
      for (std::size_t index = 0; index < kept.tables.size(); ++index) {
        const sql_table& each = kept.tables[index];
        if (!streams.emplace(folded(each.name), table_of(known.inputs[index], each.columns))
                 .second) {
          refuse_query(fmt::format("two tables are called '{}'", each.name));
        }
      }
      return logical::optimize(as_records(written.bind(streams, scope), result, scope));
    });
  };
  return declare(inputs, std::move(added));
}

} // namespace weir::detail
