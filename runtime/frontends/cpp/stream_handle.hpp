#pragma once

// The untyped calls that the templates of the graph API come down to. Each only records a
// declaration, which may be refused when the graph is planned.

#include <weir/runtime/frontends/cpp/endpoint.hpp>
#include <weir/runtime/frontends/cpp/sink_options.hpp>
#include <weir/runtime/frontends/cpp/source_options.hpp>

namespace weir::detail {

struct graph_declarations;

/// The result of one declaration. Its rows start with the columns of its record type; more may
/// follow.
struct stream_handle {
  std::shared_ptr<graph_declarations> graph;
  std::size_t index = 0;
};

struct keyed_handle {
  stream_handle rows;

  /// The names of the key's columns.
  std::vector<std::string> key;
};

/// A user's function over whole batches. Every instance of an operator gets its own copy.
struct batch_function {
  schema result;
  std::function<void(std::span<const record> rows, batch_builder& out)> apply;
};

/// Sets the flag of each row that stays.
using batch_predicate = std::function<void(std::span<const record> rows, std::span<char> stays)>;

struct source_declaration {
  std::string name;
  schema columns;
  source_factory connect;
  time_declaration time;
  changelog_declaration changes;
  source_options options;
};

stream_handle declare_source(const std::shared_ptr<graph_declarations>& graph,
                             source_declaration source);
stream_handle late_rows(const stream_handle& source);
stream_handle bad_rows(const stream_handle& source);

// An empty `name` has one made up.
stream_handle declare_transform(const stream_handle& from, std::string name,
                                const std::string& type, batch_function function);
stream_handle declare_filter(const stream_handle& from, std::string name, batch_predicate keep);
stream_handle declare_union(const std::vector<stream_handle>& from);

stream_handle declare_table(const stream_handle& from, std::string name,
                            const changelog_declaration& changes);
stream_handle declare_events(const stream_handle& from);

/// `append_key` writes the first `width` cells of each row, and then those of its `result`.
keyed_handle declare_key(const stream_handle& from, std::size_t width, batch_function append_key);

stream_handle declare_sink(const stream_handle& from, sink_request request, sink_factory connect,
                           sink_options options);
stream_handle rejected_rows(const stream_handle& sink);

void set_parallelism(const stream_handle& of, std::size_t instances);
void set_label(const stream_handle& of, const std::string& label);
void set_alignment(const stream_handle& of, std::optional<duration> lead);

} // namespace weir::detail
