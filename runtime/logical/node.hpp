#pragma once

#include <weir/runtime/logical/operators.hpp>
#include <weir/runtime/logical/relational.hpp>

#include <variant>

// The logical plan: what a job computes, as an acyclic graph of immutable nodes. Every front end
// builds it, rewrites improve it, and one lowering turns it into stages.

namespace weir::logical {

using operation =
    std::variant<values, filter, project, unnest, union_all, join, dependent_join, aggregate, top_n,
                 over, assign_windows, window_aggregate, retime, versions, calc, static_join,
                 view_output, source, sink, transform, predicate, union_by_name, interval_join,
                 window_join, temporal_join, stream_table_join, table_join, window, dedup, process,
                 component, ackers, keyed_table, change_events>;

struct node;

/// One output of a node. Copies share the node, which then runs once for all its readers.
struct relation {
  std::shared_ptr<const node> from;
  std::size_t port = 0;

  /// Its properties.
  const properties* operator->() const;
  const properties& operator*() const { return *operator->(); }

  /// The node's operation, if it is of that kind.
  template <class Operation>
  [[nodiscard]] const Operation* as() const;

  [[nodiscard]] const relation& input(std::size_t index = 0) const;
  [[nodiscard]] std::size_t width() const { return (*this)->columns.size(); }

  auto operator<=>(const relation&) const = default;
};

/// What an author says of a node that no result depends on.
struct node_options {
  /// Where it is written, as in `job.toml:12: op.touches`. Refusals start with this.
  std::string origin = {};
  std::optional<std::size_t> parallelism = {};
  std::string label = {};
  std::optional<alignment> align = {};
};

struct node {
  /// What its author calls it, which finds its state. Without one, its meaning does.
  std::string name;
  operation op;
  std::vector<relation> inputs;
  std::vector<properties> outputs;
  node_options options = {};
};

/// A view as its author wrote it, but for its options, which may hold passwords.
struct view_text {
  std::string name;
  std::string sql;
};

/// A whole job.
struct job {
  /// Its sinks, and any other nodes that must run. Stages are laid out in this order, each after
  /// its inputs.
  std::vector<relation> roots;

  /// For people to read; nothing runs by it.
  std::vector<view_text> views = {};
};

/// Adds a node, and derives its properties. Throws `invalid_job` if the inputs do not suit it.
relation make(operation op, std::vector<relation> inputs, std::string name = {},
              node_options options = {});

/// The same node over other inputs.
relation with_inputs(const relation& like, std::vector<relation> inputs);

/// Its kind and arguments, in one line.
std::string describe(const operation& op, std::span<const relation> inputs);

/// What its author calls the stream, such as `clicks.late`; empty if its node has no name.
std::string name_of(const relation& rows);

/// The places of the columns with these names. Throws `invalid_job` with the nearest name.
key_columns columns_named(const relation& rows, std::span<const std::string> names);

/// Throws `invalid_job`: the reason, after the origin or else the name of what it is about.
[[noreturn]] void refuse_node(const std::string& name, const node_options& options,
                              std::string_view reason);

inline const properties* relation::operator->() const { return &from->outputs.at(port); }
inline const relation& relation::input(std::size_t index) const { return from->inputs.at(index); }

template <class Operation>
const Operation* relation::as() const {
  return std::get_if<Operation>(&from->op);
}

} // namespace weir::logical
