// Every built-in overload, cast and special form, on seeded values, against a real PostgreSQL.

#include <weir/actors/expressions/coercion.hpp>
#include <weir/actors/expressions/evaluator.hpp>
#include <weir/actors/expressions/library/library.hpp>
#include <weir/actors/expressions/overloads.hpp>
#include <weir/actors/expressions/set_reader.hpp>
#include <weir/serialization/base/ascii.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/value_text.hpp>
#include <weir/tests/connectors/servers.hpp>
#include <weir/tests/expressions/samples.hpp>

#include <boost/test/unit_test.hpp>
#include <fmt/format.h>
#include <libpq-fe.h>

#include <cstdlib>

namespace weir::test {
namespace {

using builder = std::function<expression(std::vector<expression>)>;

unsigned differential_seed() {
  const char* chosen = std::getenv("WEIR_SEED");
  return chosen != nullptr ? static_cast<unsigned>(std::stoul(chosen)) : 1;
}

/// The differences that docs/sql-functions.md lists.
bool is_documented(const std::string& found, const std::string& expected) {
  const auto has = [](const std::string& text, std::string_view part) {
    return text.find(part) != std::string::npos;
  };
  return has(found, "not supported; ") || has(found, "takes only") ||
         has(found, "the options are") ||
         (has(found, "not recognized") && has(expected, "infinity")) ||
         has(expected, "not unique: unknown #>") || has(expected, "not unique: unknown ->") ||
         has(expected, "type unknown") || has(expected, "trunc(unknown)");
}

struct judge : sampler {
  judge() : sampler{differential_seed()} {
    ask("CREATE DATABASE judge LOCALE 'C.UTF-8' TEMPLATE template0");
    link.reset(PQconnectdb((server.url() + "?dbname=judge").c_str()));
    BOOST_TEST_REQUIRE(PQstatus(link.get()) == CONNECTION_OK);
    BOOST_TEST_REQUIRE(ask("SET timezone = 'America/New_York'") == "");
  }

  std::string ask(const std::string& sql) {
    const std::unique_ptr<PGresult, decltype(&PQclear)> result{PQexec(link.get(), sql.c_str()),
                                                               PQclear};
    if (const char* failure = PQresultErrorField(result.get(), PG_DIAG_MESSAGE_PRIMARY))
      return fmt::format("error: {}", failure);
    std::string rows;
    for (int row = 0; row < PQntuples(result.get()); ++row) {
      for (int column = 0; column < PQnfields(result.get()); ++column)
        rows.append(PQgetisnull(result.get(), row, column) != 0
                        ? "NULL"
                        : PQgetvalue(result.get(), row, column)) += ';';
    }
    return rows;
  }

  /// Arguments of known types become columns, so that the evaluator computes and nothing folds.
  std::string compute(const builder& build, const std::vector<expression>& literals) {
    schema input;
    batch_builder rows;
    std::vector<expression> arguments;
    for (const expression& literal : literals) {
      const bool is_column = !literal.type.is(column_type::unknown);
      arguments.push_back(is_column ? column_ref(input.size(), literal.type) : literal);
      input.push_back({"c", literal.type});
      rows.row().add(literal.value());
    }
    rows.finish_row({});
    const expression formula = build(std::move(arguments));
    std::optional<set_reader> set;
    if (formula.function && formula.function->gives != scalar_function::shape::scalar)
      set.emplace(
          set_call{formula, schema(std::max<std::size_t>(formula.function->columns.size(), 1))});
    evaluator formulas{input, {}, {set ? set->formula() : formula}};
    batch_builder out;
    formulas.project(rows.take().records, out);
    if (!formulas.errors().empty()) {
      BOOST_TEST(can_fail(formula), to_string(formula) << " failed against its word");
      return "error: " + formulas.errors().front().reason;
    }
    const batch result = out.take();
    BOOST_TEST_REQUIRE((set || is_valid_row(result.records.at(0).row().bytes())));
    byte_buffer cells;
    if (set) {
      for (set->open(result.records[0].row()[0]); !set->done();) set->write_next(cells);
    } else {
      row_writer{cells}.cells(result.records[0].row()).text(type_in_words(formula.type));
    }
    byte_buffer text;
    for (cell_reader each{cells.view()}; !each.done(); text.push_back(';')) {
      const cell value = each.next();
      append_sql_text(value.is_null() ? cell{cell_kind::text, "NULL"} : value, zone, text);
    }
    return std::string{text.view()};
  }

  /// `form` is the SQL, with `{0}`, `{1}` and so on. Where `may_refuse`, only a call that weir
  /// accepts must agree.
  void check(const std::string& name, const std::string& form, const std::vector<data_type>& types,
             const builder& build, bool may_refuse = false) {
    std::vector<std::optional<std::string>> values;
    std::string sql = form;
    std::size_t filled = 0;
    for (std::size_t index = 0; index < types.size(); ++index) {
      values.push_back(below(14) == 0 ? std::nullopt
                                      : std::optional{argument_of(name, index, types)});
      std::string literal = values.back() ? fmt::format("$q${}$q$", values.back().value()) : "NULL";
      if (!types[index].is(column_type::unknown))
        literal = fmt::format("({}::{})", literal, to_string(types[index]));
      const std::size_t mark = sql.find(fmt::format("{{{}}}", index), filled);
      sql.replace(mark, 3, literal);
      filled = mark + literal.size();
    }
    std::string found;
    try {
      std::vector<expression> literals;
      for (std::size_t index = 0; index < types.size(); ++index) {
        const auto& value = values[index];
        literals.push_back(cast_to(value ? text_constant(*value, column_type::unknown)
                                         : constant(column_type::unknown),
                                   types[index], coercion::written, scope));
      }
      const auto is_constant = [](const expression& each) { return each.is_constant(); };
      found = std::all_of(literals.begin(), literals.end(), is_constant) ? compute(build, literals)
                                                                         : "error: literal";
    } catch (const error& refusal) {
      if (may_refuse) return;
      found = fmt::format("error: {}", refusal.what());
    }
    const std::string expected =
        ask(!returns_set(name)
                ? fmt::format("SELECT x::text, pg_typeof(x) FROM (SELECT {} AS x) t", sql)
                : fmt::format("SELECT * FROM {}", sql));
    if (found.starts_with("error: ") && expected.starts_with("error: ")) return;
    if (is_documented(found, expected)) return;
    ++results;
    BOOST_TEST((found == expected), sql << " is " << found << " and not " << expected);
  }

  void check_call(const std::string& name, const std::vector<data_type>& types,
                  bool may_refuse = false) {
    std::vector<std::string> places;
    for (std::size_t index = 0; index < types.size(); ++index)
      places.push_back(fmt::format("{{{}}}", index));
    std::string form = fmt::format("\"{}\"({})", name, fmt::join(places, ", "));
    if (!is_ascii_letter(name.front()))
      form = types.size() == 1 ? name + " {0}" : fmt::format("{{0}} {} {{1}}", name);
    if (name == "subscript") form = "({0})[{1}]";
    if (name == "slice") form = "({0})[{1}:{2}]";
    check(
        name, form, types,
        [&](std::vector<expression> arguments) {
          return returns_set(name) ? call_set_function(name, std::move(arguments), scope).formula
                                   : call(name, std::move(arguments), scope);
        },
        may_refuse);
  }

  data_type any_type() { return below(8) == 0 ? column_type::unknown : one_of(sample_types()); }

  postgres_server server;
  std::unique_ptr<PGconn, decltype(&PQfinish)> link{PQconnectdb(server.url().c_str()), PQfinish};
  function_scope scope{.timezone = "America/New_York"};
  zone_rules zone = zone_rules::named(scope.timezone);
  std::size_t results = 0;
};

void check_overload(judge& postgres, const scalar_function& function) {
  const data_type item =
      postgres.one_of<data_type>({column_type::int4, column_type::text, column_type::numeric});
  std::vector<data_type> types;
  for (const function_parameter& each : function.parameters) {
    if (each.fallback && postgres.below(3) == 0) break;
    using enum function_parameter::kind;
    const std::size_t repeats =
        function.is_variadic && &each == &function.parameters.back() ? 1 + postgres.below(3) : 1;
    for (std::size_t count = 0; count < repeats; ++count) {
      types.push_back(each.takes == anything ? postgres.one_of(sample_types())
                      : each.takes == fixed  ? each.type
                      : each.takes == array  ? item.array()
                                             : item);
    }
  }
  postgres.check_call(function.name, types);
}

} // namespace

BOOST_AUTO_TEST_CASE(functions_casts_and_forms_agree_with_postgres) {
  judge postgres;
  for (const auto& family : built_in_functions()) {
    for (const auto& function : family.second) {
      for (int round = 0; round < 30; ++round) check_overload(postgres, *function);
    }
  }

  for (const data_type& from : sample_types()) {
    for (const data_type& to : sample_types()) {
      for (int round = 0; round < (can_cast(from, to, coercion::written) ? 15 : 1); ++round) {
        postgres.check("cast", "{0}::" + to_string(to), {from}, [&](std::vector<expression> value) {
          return cast_to(std::move(value[0]), to, coercion::written, postgres.scope);
        });
      }
    }
  }

  const std::vector<std::pair<std::string, std::string>> forms{
      {"=", "{0} = {1}"},
      {"<", "{0} < {1}"},
      {">=", "{0} >= {1}"},
      {"in", "{0} IN ({1})"},
      {"is_distinct", "{0} IS DISTINCT FROM {1}"},
      {"coalesce", "coalesce({0}, {1})"},
      {"greatest", "greatest({0}, {1})"},
      {"nullif", "nullif({0}, {1})"},
      {"+", "{0} + {1}"},
      {"-", "{0} - {1}"},
      {"*", "{0} * {1}"},
      {"/", "{0} / {1}"},
      {"||", "{0} || {1}"},
      {"power", "power({0}, {1})"},
      {"round", "round({0}, {1})"}};
  for (const auto& form : forms) {
    const builder build = [&](std::vector<expression> both) {
      return call(form.first, std::move(both), postgres.scope);
    };
    for (int round = 0; round < 400; ++round) {
      const data_type left = postgres.any_type();
      postgres.check(form.first, form.second, {left, round % 3 == 0 ? left : postgres.any_type()},
                     build, true);
    }
  }

  // Any function on any types: what weir accepts must resolve as in PostgreSQL.
  for (const auto& family : built_in_functions()) {
    for (int round = 0; round < 60; ++round) {
      std::vector<data_type> types;
      for (const function_parameter& each : postgres.one_of(family.second)->parameters) {
        const bool is_kept =
            each.takes == function_parameter::kind::fixed && postgres.below(2) == 0;
        types.push_back(is_kept ? each.type : postgres.any_type());
      }
      if (!returns_set(family.first) && family.first != "age")
        postgres.check_call(family.first, types, true);
    }
  }
  BOOST_TEST(postgres.results > 10'000U);
}

} // namespace weir::test
