#include <weir/runtime/frontends/job_file/operator_types.hpp>

#include <weir/actors/operators/joins/interval_join.hpp>
#include <weir/actors/operators/joins/stream_table_join.hpp>
#include <weir/actors/operators/joins/table_join.hpp>
#include <weir/actors/operators/joins/temporal_join.hpp>
#include <weir/actors/operators/joins/window_join.hpp>
#include <weir/runtime/frontends/job_file/row_filter.hpp>

namespace weir {

job_operator read_join(job_table& table, std::function<stream_id(plan&, const join_inputs&)> add) {
  const auto shared = table.names("on");
  job_input left = read_input(table, "left", table.names("left_on"));
  job_input right = read_input(table, "right", table.names("right_on"));
  const auto how = table.choice("how", {"inner", "left", "right", "full"});
  const auto align = table.has("align") ? std::optional{read_alignment(table)} : std::nullopt;
  table.finish();

  const bool both_sides = !left.columns.empty() && !right.columns.empty();
  const bool no_side = left.columns.empty() && right.columns.empty();
  if (shared.empty() ? !both_sides : !no_side) {
    table.place("on").fail("a join needs either 'on', or both 'left_on' and 'right_on'");
  }
  if (no_side) left.columns = right.columns = shared;

  const join_inputs inputs{.left_on = names_of(left.columns),
                           .right_on = names_of(right.columns),
                           .how = static_cast<join_kind>(how.value_or(0)),
                           .shape = no_side ? join_shape::shared_keys : join_shape::columns,
                           .align = align};
  return {.inputs = {std::move(left), std::move(right)},
          .add = [inputs, add = std::move(add)](plan& job, const std::vector<stream_id>& from) {
            join_inputs wired = inputs;
            wired.left = as_join_input(job, from[left_side]);
            wired.right = as_join_input(job, from[right_side]);
            return add(job, wired);
          }};
}

job_operator read_interval_join(job_table& table) {
  table.require("lower");
  table.require("upper");
  const duration lower = table.offset("lower").value_or(duration{});
  const duration upper = table.offset("upper").value_or(duration{});
  return read_join(table, [=, name = table.name()](plan& job, const join_inputs& inputs) {
    return add_interval_join(job, name, inputs, lower, upper);
  });
}

job_operator read_window_join(job_table& table) {
  table.require("size");
  const fixed_windows windows{.size = table.span("size").value_or(duration{}),
                              .slide = table.span("slide"),
                              .timezone = table.text("timezone").value_or("")};
  job_operator join =
      read_join(table, [windows, name = table.name()](plan& job, const join_inputs& inputs) {
        return add_window_join(job, name, inputs, windows);
      });
  join.makes = {"window_start", "window_end"};
  return join;
}

job_operator read_temporal_join(job_table& table) {
  const temporal_join_options options{.max_age = table.span("max_age"),
                                      .version_column = table.text("version").value_or("")};
  job_operator join =
      read_join(table, [options, name = table.name()](plan& job, const join_inputs& inputs) {
        return add_temporal_join(job, name, inputs, options);
      });
  if (!options.version_column.empty()) join.makes = {options.version_column};
  return join;
}

job_operator read_stream_table_join(job_table& table) {
  const bool broadcast = table.flag("broadcast").value_or(false);
  return read_join(table, [broadcast, name = table.name()](plan& job, const join_inputs& inputs) {
    return add_stream_table_join(job, name, inputs, broadcast);
  });
}

job_operator read_table_join(job_table& table) {
  job_operator join = read_join(table, [name = table.name()](plan& job, const join_inputs& inputs) {
    return add_table_join(job, name, inputs);
  });
  join.makes = {op_column};
  return join;
}

} // namespace weir
