#pragma once

// Where the graph API meets the plan. This header is not installed: only weir's own .cpp files may
// include it.
//
// A typed operator is a declaration in `stream` or `keyed_stream`; a header that checks the types
// and turns the user's functions into ones over rows; and a .cpp file that calls `declare`.
// interval_join.hpp and joins.cpp show the whole way.

#include <weir/actors/operators/joins/join_layout.hpp>
#include <weir/actors/plan/plan.hpp>
#include <weir/runtime/frontends/cpp/graph.hpp>
#include <weir/runtime/frontends/cpp/join_function.hpp>

namespace weir {

/// Runs the graph's steps. Each call makes new connectors, which look at the real files or at
/// these. Throws `invalid_job`.
plan plan_of(const graph& job);
plan plan_of(const graph& job, file_system& input_files);

/// `options`, with the state folder named after the graph if they name none.
run_options with_state_dir(run_options options, const graph& job);

namespace detail {

/// A plan in the making, and what the steps so far have added to it.
struct planner {
  plan job;
  file_system* files = nullptr;
  bool checking = false;

  /// By step.
  std::vector<stream_id> results;

  void run(const graph_steps& steps);

  /// A name for a stage without state: `OWNER/PART`, numbered if it is taken, where `OWNER` is the
  /// named stage that `from` comes from.
  [[nodiscard]] std::string made_up_name(stream_id from, const std::string& part) const;

  /// Adds the stage that calls a user's function on the rows of `from`, and yields events.
  stream_id add_function(stream_id from, const std::string& name, const std::string& type,
                         const batch_function& function);
};

/// Adds stages that read `inputs`, and returns their result. It may be called many times, and must
/// not hold a `stream_handle`, since that would keep its own graph alive.
using graph_step = std::function<stream_id(planner&, const std::vector<stream_id>& inputs)>;

struct graph_steps {
  struct entry {
    std::vector<std::size_t> inputs;
    graph_step add;

    /// Applied to each stage that `add` adds.
    std::vector<std::function<void(stage&)>> settings;
  };

  std::string name;
  std::vector<entry> entries;
};

/// Appends a step to the graph that `inputs` belong to.
stream_handle declare(const std::vector<stream_handle>& inputs, graph_step step);

/// Appends a step without inputs.
stream_handle declare_root(const std::shared_ptr<graph_steps>& graph, graph_step step);

/// Another output of the stage behind `of`.
stream_handle port_of(const stream_handle& of, std::size_t port);

using join_adder = std::function<stream_id(plan&, const std::string& name, const join_inputs&)>;

/// Appends the join that `add` adds, followed by the user's function on its pairs.
stream_handle declare_join(const join_declaration& join, join_adder add);

} // namespace detail
} // namespace weir
