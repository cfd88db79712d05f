#include <weir/runtime/frontends/cpp/graph.hpp>

#include <weir/runtime/frontends/cpp/planner.hpp>
#include <weir/state/files/file_system.hpp>

namespace weir {

graph::graph(std::string name) : steps_{std::make_shared<detail::graph_steps>()} {
  steps_->name = std::move(name);
}

const std::string& graph::name() const { return steps_->name; }

void graph::check() const {
  detail::planner{.files = &real_file_system(), .checking = true}.run(*steps_);
}

} // namespace weir
