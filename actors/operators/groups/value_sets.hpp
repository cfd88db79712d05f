#pragma once

#include <weir/actors/operators/aggregates/accumulator.hpp>
#include <weir/actors/operators/groups/group_layout.hpp>

namespace weir {

/// The arguments of some rows of a group, and a bit for each call of their set whose filter they
/// pass.
struct set_value {
  call_input input;
  std::uint64_t passes = 0;
};

/// The `DISTINCT` calls of an aggregate. Those that differ only in function and filter form a set,
/// which has each value once.
class value_sets {
public:
  struct set {
    /// The result depends on how values are spelled, so the set has a single call.
    bool spelled = false;
    std::vector<aggregate_call> calls = {};
  };

  struct place {
    std::size_t set = 0;
    std::size_t bit = 0;
  };

  explicit value_sets(bool retracts) : retracts_{retracts} {}

  place enlist(const aggregate_call& call, const schema& input);

  [[nodiscard]] const std::vector<set>& all() const { return sets_; }

  /// Appends the values that these rows have for a set, without most repetitions.
  void find(std::size_t number, input_reader& inputs, row_range rows, std::vector<set_value>& into);

private:
  bool retracts_;
  std::vector<set> sets_;

  std::vector<std::uint64_t> passes_;
  /// A hash table of places in `into`, counted from one.
  std::vector<std::uint32_t> seen_;
};

} // namespace weir
