#include <weir/runtime/frontends/cpp/interval_join.hpp>
#include <weir/runtime/frontends/cpp/stream_table_join.hpp>
#include <weir/runtime/frontends/cpp/table_join.hpp>
#include <weir/runtime/frontends/cpp/temporal_join.hpp>
#include <weir/runtime/frontends/cpp/window_join.hpp>

#include <weir/runtime/frontends/cpp/declarations.hpp>

namespace weir::detail {
namespace {

/// Appends `op` with the join's terms, followed by the user's function on its pairs.
template <class Join>
stream_handle declare_join(const join_declaration& join, Join op) {
  auto paired = [op, how = join.how, left = join.left.key,
                 right = join.right.key](const planning& known) {
    Join keyed = op;
    keyed.on = {.how = how,
                .left_key = columns_named(known.inputs[left_side], left),
                .right_key = columns_named(known.inputs[right_side], right),
                .shape = join_shape::nested};
    return keyed;
  };
  auto combined = [combine = join.combine](const planning& /*known*/) {
    return logical::transform{"map", combine.result, combine.apply};
  };
  const stream_handle pairs = declare({join.left.rows, join.right.rows}, {join.name, paired});
  return declare({pairs}, {.operation = combined, .kind = "map", .completes_input = true});
}

} // namespace

stream_handle declare_interval_join(const join_declaration& join, interval bounds) {
  return declare_join(join, logical::interval_join{.lower = bounds.lower, .upper = bounds.upper});
}

stream_handle declare_window_join(const join_declaration& join, const fixed_windows& windows) {
  return declare_join(join, logical::window_join{.windows = windows});
}

stream_handle declare_temporal_join(const join_declaration& join, temporal_options options) {
  return declare_join(join, logical::temporal_join{{}, options.max_age, "version"});
}

stream_handle declare_stream_table_join(const join_declaration& join, lookup_options options) {
  return declare_join(join, logical::stream_table_join{.broadcast = options.broadcast});
}

stream_handle declare_table_join(const join_declaration& join) {
  return declare_join(join, logical::table_join{});
}

} // namespace weir::detail
