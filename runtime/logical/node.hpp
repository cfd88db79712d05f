#pragma once

#include <weir/runtime/logical/relational.hpp>

#include <variant>

// The logical plan: what a job computes, as an acyclic graph of immutable nodes. Every front end
// builds it, rewrites improve it, and one lowering turns it into stages.

namespace weir::logical {

using operation = std::variant<values, filter, project, unnest, union_all, join, dependent_join,
                               aggregate, top_n, over, assign_windows, window_aggregate, retime,
                               versions, calc, static_join, view_output>;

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

struct node {
  /// What its author calls it, which finds its state. Without one, its meaning does.
  std::string name;
  operation op;
  std::vector<relation> inputs;
  std::vector<properties> outputs;
};

/// Adds a node, and derives its properties. Throws `invalid_job` if the inputs do not suit it.
relation make(operation op, std::vector<relation> inputs, std::string name = {});

/// The same node over other inputs.
relation with_inputs(const relation& like, std::vector<relation> inputs);

inline const properties* relation::operator->() const { return &from->outputs.at(port); }
inline const relation& relation::input(std::size_t index) const { return from->inputs.at(index); }

template <class Operation>
const Operation* relation::as() const {
  return std::get_if<Operation>(&from->op);
}

} // namespace weir::logical
