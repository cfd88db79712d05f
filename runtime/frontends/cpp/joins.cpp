#include <weir/runtime/frontends/cpp/interval_join.hpp>
#include <weir/runtime/frontends/cpp/stream_table_join.hpp>
#include <weir/runtime/frontends/cpp/table_join.hpp>
#include <weir/runtime/frontends/cpp/temporal_join.hpp>
#include <weir/runtime/frontends/cpp/window_join.hpp>

#include <weir/actors/operators/joins/interval_join.hpp>
#include <weir/actors/operators/joins/stream_table_join.hpp>
#include <weir/actors/operators/joins/table_join.hpp>
#include <weir/actors/operators/joins/temporal_join.hpp>
#include <weir/actors/operators/joins/window_join.hpp>
#include <weir/runtime/frontends/cpp/planner.hpp>

namespace weir::detail {

stream_handle declare_interval_join(const join_declaration& join, interval bounds) {
  return declare_join(join, [bounds](plan& job, const std::string& name, const join_inputs& from) {
    return add_interval_join(job, name, from, bounds.lower, bounds.upper);
  });
}

stream_handle declare_window_join(const join_declaration& join, const fixed_windows& windows) {
  return declare_join(join, [windows](plan& job, const std::string& name, const join_inputs& from) {
    return add_window_join(job, name, from, windows);
  });
}

stream_handle declare_temporal_join(const join_declaration& join, temporal_options options) {
  return declare_join(join, [options](plan& job, const std::string& name, const join_inputs& from) {
    return add_temporal_join(job, name, from, {options.max_age, "version"});
  });
}

stream_handle declare_stream_table_join(const join_declaration& join, lookup_options options) {
  return declare_join(join, [options](plan& job, const std::string& name, const join_inputs& from) {
    return add_stream_table_join(job, name, from, options.broadcast);
  });
}

stream_handle declare_table_join(const join_declaration& join) {
  return declare_join(join, add_table_join);
}

} // namespace weir::detail
