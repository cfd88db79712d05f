#pragma once

// Where the graph API meets the logical plan. This header is not installed: only weir's own .cpp
// files may include it.
//
// Building a graph must read nothing and throw nothing, and its endpoints make new connectors for
// each run. So a graph only lists its declarations, and each becomes a node when it is planned.

#include <weir/runtime/frontends/cpp/graph.hpp>
#include <weir/runtime/logical/node.hpp>

namespace weir {

/// Each call makes new connectors, which look at the real files or at these. Throws `invalid_job`.
logical::job logical_plan_of(const graph& job);
plan plan_of(const graph& job);
plan plan_of(const graph& job, file_system& input_files);

/// `options`, with the state folder named after the graph if they name none.
run_options with_state_dir(run_options options, const graph& job);

namespace detail {

/// What a declaration learns when its graph is planned.
struct planning {
  std::vector<logical::relation> inputs;
  file_system* files = nullptr;
  bool checking = false;
};

struct declaration {
  std::string name;

  /// It may be called many times, and must not hold a `stream_handle`, since that would keep its
  /// own graph alive.
  std::function<logical::operation(const planning&)> operation;

  /// Of a node without state, which needs no name: what to make one up from, such as `map`.
  std::string kind = {};

  /// In place of `operation`: it only stands for this output of its input's node.
  std::function<std::size_t()> port = {};

  /// It is the second half of its input, as a join's function is, and shares settings with that.
  bool completes_input = false;

  std::vector<std::size_t> inputs = {};
  logical::node_options options = {};

  /// If set, makes of its inputs the one input of `operation`, as a query does.
  std::function<logical::relation(const planning&)> expand = {};
};

struct graph_declarations {
  std::string name;
  std::vector<declaration> list;

  /// Comes after the others, whenever they are declared. A topology's ackers read them all.
  std::optional<declaration> last;
};

/// Appends a declaration that reads `inputs`, which must belong to `graph`.
stream_handle declare(const std::shared_ptr<graph_declarations>& graph,
                      const std::vector<stream_handle>& inputs, declaration added);

/// The same for at least one input.
stream_handle declare(const std::vector<stream_handle>& inputs, declaration added);

/// For an operation that is known at once.
stream_handle declare(const std::vector<stream_handle>& inputs, std::string name,
                      logical::operation op, std::string kind = {});

/// Another output of the node behind `of`.
stream_handle port_of(const stream_handle& of, std::function<std::size_t()> port);
stream_handle port_of(const stream_handle& of, std::size_t port);

} // namespace detail
} // namespace weir
