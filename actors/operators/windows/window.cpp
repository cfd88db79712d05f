#include <weir/actors/operators/windows/window.hpp>

#include <weir/actors/operators/error_rows.hpp>
#include <weir/actors/operators/windows/window_operators.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/time_text.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

/// Checks a request, and works out its stage.
class window_planner {
public:
  window_planner(const plan& job, const std::string& name, const window_request& request)
      : job_{job}, request_{request}, input_{job.stream(request.from)},
        layout_{.key = request.key.value_or(job.columns_of(request.from, request.by, name)),
                .typed_key = request.typed_key,
                .bounds = request.typed_key ? column_type::time : request.bounds,
                .reports_errors = request.reports_errors,
                .time_unit = input_.time_unit,
                .aggregate = request.aggregate.make},
        stage_{.name = name, .type = "window"} {}

  stage build() {
    stage_.settings["by"] = describe_key(input_.columns, layout_.key);
    stage_.settings["aggregates"] = request_.aggregate.description;
    stage_.inputs = {{.from = request_.from, .route = routing::by_key, .key = layout_.key}};
    stage_.outputs = {output()};
    if (request_.reports_errors) stage_.outputs.push_back(error_stream(stage_.name));
    stage_.spec = operator_spec{
        .make = std::visit([this](const auto& kind) { return maker_for(kind); }, request_.windows),
        .stateful = true,
        .align = request_.align};
    return stage_;
  }

private:
  using maker = decltype(operator_spec::make);

  [[noreturn]] void refuse(const std::string& reason) const {
    throw error{errc::invalid_job, fmt::format("'{}': {}", stage_.name, reason)};
  }

  [[nodiscard]] stream_info output() const {
    stream_info result{.name = stage_.name, .time_unit = input_.time_unit};
    schema& columns = result.columns;
    if (request_.fires) columns.push_back({op_column, column_type::text});
    for (std::size_t part = 0; part < layout_.key.size(); ++part) {
      columns.push_back(request_.typed_key ? request_.typed_key->at(part)
                                           : input_.columns[layout_.key[part]]);
    }
    for (const char* bound : {"window_start", "window_end"}) {
      columns.push_back({bound, layout_.bounds, request_.typed_key.has_value()});
    }
    if (request_.fires) columns.push_back({"timing", column_type::text, true});
    columns.insert(columns.end(), request_.aggregate.columns.begin(),
                   request_.aggregate.columns.end());
    if (request_.fires && request_.fires->mode == accumulation::retracting) {
      result.changelog = changelog_info{.op = 0};
      result.in_order = true;
    }
    return result;
  }

  maker maker_for(const fixed_windows& windows) {
    const window_grid grid{stage_.name, windows};
    grid.describe(stage_.settings);
    if (request_.fires) return triggered({.windows = grid});
    return [layout = layout_, grid](operator_context& context) {
      return make_fixed_window(context, layout, grid);
    };
  }

  maker maker_for(const session_windows& windows) {
    if (windows.gap <= duration::zero()) {
      refuse("gap must be above zero, not " + format_duration(windows.gap));
    }
    stage_.settings["gap"] = format_duration(windows.gap);
    if (request_.fires) return triggered({.windows = windows});
    return [layout = layout_, windows](operator_context& context) {
      return make_session_window(context, layout, windows.gap);
    };
  }

  maker maker_for(const count_windows& windows) {
    const std::int64_t slide = windows.slide.value_or(windows.size);
    if (windows.size <= 0) refuse(fmt::format("size must be above zero, not {}", windows.size));
    if (slide <= 0) refuse(fmt::format("slide must be above zero, not {}", slide));
    if (request_.fires) refuse("a count window has no end in time, so it takes no trigger");
    refuse_distinct("in a count window");
    stage_.settings["size"] = fmt::format("{} rows", windows.size);
    stage_.settings["slide"] = fmt::format("{} rows", slide);
    const window_grid grid{windows};
    return [layout = layout_, grid](operator_context& context) {
      return make_count_window(context, layout, grid);
    };
  }

  maker triggered(triggered_rules rules) {
    constexpr std::array modes{"accumulating", "discarding", "retracting"};
    rules.fires = request_.fires.value_or(trigger{});
    if (rules.fires.early_rows.value_or(1) <= 0) refuse("early_rows must be above zero");
    if (rules.fires.early_after.value_or(duration{1}) <= duration::zero()) {
      refuse("early_after must be above zero");
    }
    refuse_distinct("with a trigger");
    stage_.settings["trigger"] = modes.at(static_cast<std::size_t>(rules.fires.mode));
    for (const std::size_t source : job_.sources_of(request_.from)) {
      const time_policy& time = std::get<source_spec>(job_.stages()[source].spec).time;
      rules.max_delay = std::max(rules.max_delay, time.max_delay.value_or(duration::zero()));
    }
    return [layout = layout_, rules = std::move(rules)](operator_context& context) {
      return make_triggered_window(context, layout, rules);
    };
  }

  void refuse_distinct(const std::string& where) const {
    if (request_.aggregate.make()->distinct_columns().empty()) return;
    refuse("count_distinct is not available " + where +
           "; write an aggregator that keeps the values");
  }

  const plan& job_;
  const window_request& request_;
  const stream_info& input_;
  window_layout layout_;
  stage stage_;
};

} // namespace

stream_id add_window(plan& job, const std::string& name, const window_request& request) {
  return job.add(window_planner{job, name, request}.build());
}

} // namespace weir
