#include <weir/runtime/logical/operator_properties.hpp>

#include <weir/runtime/logical/input_rules.hpp>

#include <fmt/format.h>

namespace weir::logical {

properties derive(const keyed_table& op, inputs_of inputs) {
  require_on_time(inputs[0], "table");
  if (op.key.empty()) refuse_input("a table needs a key of at least one column");
  if (!op.deleted.empty() && !inputs[0]->appends()) {
    refuse_input(fmt::format("{} is a changelog, which says by itself what is deleted; leave out "
                             "'deleted'",
                             mention_of(inputs[0])));
  }
  properties rows = *inputs[0];
  if (!rows.appends()) rows.times.clear();
  rows.changes = change_mode::upserts;
  rows.keys = {columns_named(inputs[0], op.key)};
  return rows;
}

properties derive(const change_events& /*op*/, inputs_of inputs) {
  properties rows = *inputs[0];
  if (rows.appends()) return rows;
  rows.changes = change_mode::appends;
  rows.keys.clear();
  rows.times.clear();
  return rows;
}

std::string describe(const keyed_table& op, inputs_of /*inputs*/) {
  return fmt::format("table by ({}){}{}", fmt::join(op.key, ", "),
                     op.deleted.empty() ? "" : ", deleted if ", op.deleted);
}

std::string describe(const change_events& /*op*/, inputs_of /*inputs*/) { return "events"; }

} // namespace weir::logical
