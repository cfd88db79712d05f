#include <weir/runtime/logical/retention.hpp>

#include <weir/runtime/logical/join_bounds.hpp>
#include <weir/runtime/logical/relational_properties.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace weir::logical {
namespace {

constexpr const char* until_window_closes = "freed when the watermark passes the window's end";

template <class Stateless>
std::string retention(const Stateless& /*op*/, inputs_of /*inputs*/) {
  return {};
}

/// Bounds in event time free nothing if no watermark comes before the end.
bool has_watermark(const relation& rows, std::set<const node*>& seen) {
  if (!seen.insert(rows.from.get()).second) return true;
  if (const auto* read = rows.as<source>()) return rows->is_timeless || read->spec.time.max_delay;
  return std::ranges::all_of(rows.from->inputs,
                             [&](const relation& each) { return has_watermark(each, seen); });
}

std::string retention(const interval_join& op, inputs_of /*inputs*/) {
  const duration left = std::max(op.upper, duration{0});
  const duration right = -std::clamp(op.lower, -duration::max(), duration{0});
  return fmt::format("freed when the watermark is {} past a left row, or {} past a right row",
                     format_duration(left), format_duration(right));
}

std::string retention(const window_join& /*op*/, inputs_of /*inputs*/) {
  return until_window_closes;
}

std::string retention(const temporal_join& op, inputs_of /*inputs*/) {
  if (op.max_age) {
    return fmt::format("freed when the watermark passes a left row, or is {} past a right row",
                       format_duration(*op.max_age));
  }
  return "grows with the right input's keys; left rows and replaced versions are freed when the "
         "watermark passes them";
}

std::string retention(const stream_table_join& op, inputs_of /*inputs*/) {
  return op.broadcast ? "grows with the table's rows, in every instance"
                      : "grows with the table's rows";
}

std::string retention(const static_join& /*op*/, inputs_of /*inputs*/) {
  return "holds the static table; left rows are freed once that is loaded";
}

std::string retention(const join& op, inputs_of inputs) {
  const std::optional<event_time_bound> bound = one_sided_bound(op, inputs);
  if (!bound) return "grows with the rows of both inputs";
  return fmt::format(
      "grows with the {} rows; a {} row is freed when the watermark is {} past it",
      bound->lower ? "left" : "right", bound->lower ? "right" : "left",
      format_duration(std::max(bound->lower ? -*bound->lower : bound->upper.value(), duration{0})));
}

std::string retention(const table_join& /*op*/, inputs_of inputs) {
  return retention(join{}, inputs);
}

std::string retention(const source& op, inputs_of /*inputs*/) {
  return op.rows.is_log ? "grows with the table's rows" : "";
}

std::string retention(const keyed_table& /*op*/, inputs_of inputs) {
  return inputs[0]->appends() ? "" : "grows with the table's keys";
}

std::string retention(const window& op, inputs_of /*inputs*/) {
  if (!std::holds_alternative<count_windows>(op.windows)) return until_window_closes;
  return "grows with the keys; rows are freed when the watermark passes them";
}

std::string retention(const window_aggregate& /*op*/, inputs_of /*inputs*/) {
  return until_window_closes;
}

std::string retention(const assign_windows& op, inputs_of /*inputs*/) {
  return std::holds_alternative<session_windows>(op.windows) ? until_window_closes : "";
}

std::string retention(const dedup& op, inputs_of /*inputs*/) {
  return fmt::format("freed when the watermark is {} past a key's last emitted row",
                     format_duration(op.within));
}

std::string retention(const process& /*op*/, inputs_of /*inputs*/) {
  return "grows with whatever the function keeps for each key";
}

std::string retention(const aggregate& op, inputs_of inputs) {
  const bool keeps_values = std::ranges::any_of(op.calls, [&](const aggregate_call& call) {
    const bool picks =
        call.function == "min" || call.function == "max" || call.function == "any_value";
    return call.distinct || !call.order.empty() || call.function.ends_with("_agg") ||
           (picks && !inputs[0]->appends());
  });
  if (op.key.empty()) return keeps_values ? "grows with the distinct values" : "one row";
  return keeps_values ? "grows with the groups, and with the distinct values in each"
                      : "grows with the groups";
}

std::string retention(const top_n& op, inputs_of inputs) {
  if (op.when == timing::by_instant) return until_window_closes;
  if (op.when == timing::in_time_order)
    return "grows with the partitions; rows are freed when the watermark passes them";
  if (!op.limit || !inputs[0]->appends()) return "grows with the rows of its input";
  return op.partition.empty() ? "only the leading rows"
                              : "grows with the partitions, of which it keeps the leading rows";
}

std::string retention(const over& op, inputs_of /*inputs*/) {
  if (op.when == timing::by_instant) return until_window_closes;
  if (op.when == timing::revised) return "grows with the rows of its input";
  return "grows with the partitions; a row is freed once no later row's frame can reach it";
}

} // namespace

std::string retention_of(const node& which) {
  std::string text =
      std::visit([&](const auto& op) { return retention(op, which.inputs); }, which.op);
  std::set<const node*> seen;
  const auto advances = [&](const relation& each) { return has_watermark(each, seen); };
  if (text.find("watermark") != std::string::npos && !std::ranges::all_of(which.inputs, advances))
    text += "; but a source without max_delay has no watermark before its end";
  return text;
}

} // namespace weir::logical
