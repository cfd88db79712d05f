#pragma once

#include <weir/actors/operators/idle_timer.hpp>
#include <weir/runtime/logical/fingerprints.hpp>

#include <set>

namespace weir {

/// Finds the nodes whose changes a sink wants before they are committed.
class idle_publishers {
public:
  /// Both must outlive it.
  idle_publishers(const logical::job& job, logical::fingerprints& names);

  /// For a node whose readers can take changes at any time, since they net them themselves.
  [[nodiscard]] publishing of_changes(const logical::node& which) const;

  /// For one whose readers take what it emits for a true answer, which only a barrier gives.
  [[nodiscard]] publishing of_answers(const logical::node& which) const;

private:
  void visit(const logical::relation& rows, bool is_waited_for);

  logical::fingerprints* names_;
  /// By fingerprint, since equal nodes run once: those whose changes reach an immediate sink, and
  /// those whose changes reach any other, or become events.
  std::set<std::string> waited_for_;
  std::set<std::string> relied_on_;
};

} // namespace weir
