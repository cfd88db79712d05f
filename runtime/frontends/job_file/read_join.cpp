#include <weir/runtime/frontends/job_file/operator_types.hpp>

#include <weir/runtime/frontends/job_file/read_grid.hpp>

namespace weir {
namespace {

/// Reads what all joins have: `left`, `right`, `on` or `left_on` and `right_on`, `how` and `align`.
/// It finishes the table, so read the join's own keys first.
template <class Join>
job_operator read_join(job_table& table, const Join& op,
                       const std::vector<std::string>& makes = {}) {
  const auto shared = table.names("on");
  job_input left = read_input(table, "left", table.names("left_on"));
  job_input right = read_input(table, "right", table.names("right_on"));
  const auto how = table.choice("how", {"inner", "left", "right", "full"});
  const auto align = read_alignment(table);
  table.finish();

  const bool both_sides = !left.columns.empty() && !right.columns.empty();
  const bool no_side = left.columns.empty() && right.columns.empty();
  if (shared.empty() ? !both_sides : !no_side) {
    table.place("on").fail("a join needs either 'on', or both 'left_on' and 'right_on'");
  }
  if (no_side) left.columns = right.columns = shared;

  auto keyed = [op, how, no_side, left_on = names_of(left.columns),
                right_on = names_of(right.columns)](std::span<const logical::relation> from) {
    Join result = op;
    result.on = {.how = static_cast<join_kind>(how.value_or(0)),
                 .left_key = columns_named(from[left_side], left_on),
                 .right_key = columns_named(from[right_side], right_on),
                 .shape = no_side ? join_shape::shared_keys : join_shape::columns};
    return result;
  };
  return {.inputs = {std::move(left), std::move(right)},
          .makes = makes,
          .operation = std::move(keyed),
          .options = {.align = align}};
}

} // namespace

job_operator read_interval_join(job_table& table) {
  table.require("lower");
  table.require("upper");
  return read_join(table,
                   logical::interval_join{.lower = table.offset("lower").value_or(duration{}),
                                          .upper = table.offset("upper").value_or(duration{})});
}

job_operator read_window_join(job_table& table) {
  table.require("size");
  const fixed_windows windows = read_grid(table).value_or(fixed_windows{});
  return read_join(table, logical::window_join{.windows = windows}, {"window_start", "window_end"});
}

job_operator read_temporal_join(job_table& table) {
  const logical::temporal_join op{.max_age = table.span("max_age"),
                                  .version_column = table.text("version").value_or("")};
  job_operator join = read_join(table, op);
  if (!op.version_column.empty()) join.makes = {op.version_column};
  return join;
}

job_operator read_stream_table_join(job_table& table) {
  return read_join(
      table, logical::stream_table_join{.broadcast = table.flag("broadcast").value_or(false)});
}

job_operator read_table_join(job_table& table) {
  return read_join(table, logical::table_join{}, {op_column});
}

} // namespace weir
