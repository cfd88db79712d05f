#include <weir/runtime/frontends/sql/jobs/script.hpp>

#include <weir/runtime/frontends/sql/jobs/script_tables.hpp>
#include <weir/runtime/frontends/sql/syntax/parser.hpp>
#include <weir/runtime/logical/formulas.hpp>
#include <weir/runtime/lowering/rejected_source.hpp>
#include <weir/runtime/rewrites/rewrite.hpp>
#include <weir/serialization/calendar/zone_rules.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace weir::sql {
namespace {

bool sets_timezone(const set_options& setting) {
  return setting.options.front().key.name == "timezone";
}

/// Runs through a script's statements in order.
class script_reader {
public:
  explicit script_reader(job_loader& loader)
      : loader_{&loader}, source_{loader.text().path, loader.text().content},
        statements_{parse_script(source_)}, tables_{source_, loader},
        binder_{source_,
                {.find = [this](const identifier& name) { return tables_.find(name, zone_); },
                 .names = [this] { return tables_.names(); }}} {
    read_settings();
  }

  logical::job read_job() {
    for (const statement& each : statements_) read(each);
    if (outputs_.empty()) {
      source_.fail(source_.of_character(SIZE_MAX),
                   "a job needs at least one CREATE MATERIALIZED VIEW, which says where rows go");
    }
    logical::job job;
    for (const statement& each : statements_) {
      if (const auto* view = std::get_if<create_view>(&each))
        job.views.push_back({view->name.name, view->text});
    }
    const std::vector<logical::relation> rewritten = rewrite_outputs();
    for (std::size_t index = 0; index < outputs_.size(); ++index) {
      job.roots.push_back(make_sink(*views_[index], rewritten[index]));
    }
    return job;
  }

  sql_answer read_answer() {
    const query* last = statements_.empty() ? nullptr : std::get_if<query>(&statements_.back());
    if (last == nullptr) source_.fail(source_.of_character(SIZE_MAX), "this must end in a query");
    for (const statement& each : std::span{statements_}.first(statements_.size() - 1)) {
      const auto* view = std::get_if<create_view>(&each);
      if (view != nullptr && view->materialized) {
        source_.fail(view->name.at, "a materialized view needs state; run it with `weir run`");
      }
      read(each);
    }
    const bound_query bound = binder_.bind_ordered(*last);
    sql_answer answer{.names = logical::names_of(bound.rows->columns), .order = bound.order};
    answer.names.resize(bound.width);
    // A sink needs names that differ, and a result's need not.
    std::vector<std::string> numbered(bound.rows.width());
    for (std::size_t index = 0; index < numbered.size(); ++index) {
      numbered[index] = fmt::format("column{}", index + 1);
    }
    answer.rows = source_.blame(last->at, [&] {
      const logical::relation rows =
          logical::projected(bound.rows, logical::columns_of(bound.rows), numbered);
      return logical::rewrite({logical::make(logical::view_output{}, {rows}, "query",
                                             {.origin = source_.place(last->at)})})
          .front();
    });
    return answer;
  }

private:
  void read_settings() {
    option_tree settings{source_, {}};
    for (const statement& each : statements_) {
      const auto* setting = std::get_if<set_options>(&each);
      if (setting == nullptr || sets_timezone(*setting)) continue;
      settings.erase(setting->options.front().key.name);
      for (const option& entry : setting->options) settings.add(entry);
    }
    settings.explaining([&] {
      job_table root = loader_->open(settings.value());
      root.has("timezone"); // So that it is suggested.
      root.finish();
    });
  }

  void read(const statement& next) {
    if (const auto* table = std::get_if<create_table>(&next)) return tables_.declare(*table, zone_);
    if (const auto* view = std::get_if<create_view>(&next)) return read_view(*view);
    if (const auto* bare = std::get_if<query>(&next)) {
      source_.fail(bare->at, "this query's rows go nowhere; put CREATE MATERIALIZED VIEW name WITH "
                             "(path = '...') AS in front, or give it last to `weir sql`");
    }
    const auto& setting = std::get<set_options>(next);
    if (!sets_timezone(setting)) return;
    const option& zone = setting.options.back();
    if (setting.options.size() > 1 || !zone_rules::find_iana(zone.value)) {
      source_.fail(zone.key.at, fmt::format("time zone \"{}\" not recognized; give an IANA name, "
                                            "such as 'Europe/Paris'",
                                            zone.value));
    }
    zone_ = zone.value;
    binder_.set_timezone(zone_);
  }

  void read_view(const create_view& view) {
    const table bound = binder_.bind_view(view.definition, view.columns);
    if (!view.materialized) return tables_.add(view.name, bound);

    logical::view_output output;
    for (const option& each : view.options) {
      if (each.key.name != "on_error") continue;
      if (each.value != "fail" && each.value != "skip") {
        source_.fail(each.key.at, "on_error must be 'fail' or 'skip'");
      }
      output.skips_errors = each.value == "skip";
    }
    const logical::relation published = source_.blame(
        view.name.at, [&] { return logical::make(output, {visible_rows(bound)}, view.name.name); });
    // Readers of a view that skips errors must not meet them again. Others can be planned whole.
    tables_.add(view.name, output.skips_errors ? table{published} : bound);
    tables_.add({view.name.name + ".bad", view.name.at}, {bad_rows(view, published)});
    views_.push_back(&view);
    outputs_.push_back(published);
  }

  /// Those on which a formula fails, and those that the destination rejects. Files reject none.
  static logical::relation bad_rows(const create_view& view, const logical::relation& published) {
    logical::relation failed{published.from, logical::view_output::bad_port};
    const auto is_path = [](const option& each) { return each.key.name == "path"; };
    if (std::ranges::any_of(view.options, is_path)) return failed;
    const logical::relation rejected = rejected_rows_of(view.name.name);
    const logical::relation alike =
        logical::projected(rejected,
                           {logical::column_of(rejected, 0), constant(column_type::text),
                            logical::column_of(rejected, 1)},
                           logical::names_of(failed->columns));
    return logical::make(logical::union_all{}, {failed, alike});
  }

  std::vector<logical::relation> rewrite_outputs() const {
    try {
      return logical::rewrite(outputs_);
    } catch (const error&) {
      for (std::size_t index = 0; index < outputs_.size(); ++index) {
        source_.blame(views_[index]->name.at, [&] { logical::rewrite({outputs_[index]}); });
      }
      throw;
    }
  }

  logical::relation make_sink(const create_view& view, const logical::relation& rows) {
    option_tree options{source_, view.name};
    for (const option& each : view.options) options.add(each);
    if (!rows->appends()) {
      if (find_column(rows->columns, "_op")) {
        source_.fail(view.name.at, "this view changes, and so gets a column _op; rename its own");
      }
      add_key(view, rows, options);
    }
    return options.explaining([&] {
      job_table settings = loader_->add_table("sink", options.value());
      return loader_->read_sink(settings).writing(rows);
    });
  }

  /// Has a database or a topic take a changing view by the shortest key that the plan knows.
  static void add_key(const create_view& view, const logical::relation& rows,
                      option_tree& options) {
    const char* key = options.find("postgres") != nullptr ? "postgres.key"
                      : options.find("kafka") != nullptr  ? "kafka.key"
                                                          : nullptr;
    if (key == nullptr || options.find(key) != nullptr || options.find("key") != nullptr ||
        rows->keys.empty()) {
      return;
    }
    std::vector<identifier> names;
    for (const std::size_t index : *std::ranges::min_element(rows->keys, {}, &key_columns::size)) {
      names.push_back({rows->columns[index].name, view.name.at});
    }
    if (!names.empty()) options.set_names(key, names);
  }

  job_loader* loader_;
  source_text source_;
  std::vector<statement> statements_;
  script_tables tables_;
  binder binder_;
  std::string zone_ = "UTC";
  /// The materialized ones, and what they publish.
  std::vector<const create_view*> views_;
  std::vector<logical::relation> outputs_;
};

} // namespace

logical::job read_script(job_loader& loader) { return script_reader{loader}.read_job(); }

sql_answer read_query_script(job_loader& loader) { return script_reader{loader}.read_answer(); }

} // namespace weir::sql

void weir::add_sql_readers(optional_readers& to) {
  to.sql_job = sql::read_script;
  to.sql_query = sql::read_query_script;
  to.sql_operator = sql::read_query_operator;
}
