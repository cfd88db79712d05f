#pragma once

#include <weir/actors/operators/aggregates/accumulator.hpp>
#include <weir/actors/operators/aggregates/cell_counts.hpp>
#include <weir/actors/operators/groups/gathering.hpp>
#include <weir/state/keyed/keyed_store.hpp>

#include <deque>

namespace weir {

/// Turns a batch's rows into the inputs of `DISTINCT` calls: a value comes with its first row in
/// its group, and goes with its last. Calls that differ only in function and filter share one entry
/// for each value, and so one look-up for each row.
class distinct_inputs {
public:
  distinct_inputs(operator_context& context, const group_layout& layout);

  /// Before any rows. Returns the call's number.
  std::size_t enlist(const aggregate_call& call, const schema& input);

  void take(group_list groups);

  /// By the group's place in the last batch.
  [[nodiscard]] input_list of(std::size_t call, std::size_t group) const;

  /// Frees some values of groups `by_instant` that have closed. Returns whether more may be due.
  bool expire_through(timestamp instant);

  bool compact() { return values_.compact() || expiries_.compact(); }
  void save(snapshot& to);
  void restore(const keyed_restore& from);
  [[nodiscard]] std::size_t size() const { return values_.size(); }

private:
  struct listed_call {
    aggregate_call call;
    std::vector<call_input> inputs = {};
    /// Where each group's inputs start, and where the last one's end.
    std::vector<std::size_t> starts = {};
  };

  /// An entry holds a count of rows for each call; if none can be taken back, only a byte. If the
  /// result depends on how values are spelled, it holds the `cell_counts` of a single call instead.
  struct value_set {
    key_columns columns;
    bool spelled = false;
    std::vector<std::size_t> calls = {};
  };

  struct candidate {
    state_key key;
    const record* row;
    /// A bit for each of the set's calls whose filter the row passes.
    std::uint64_t passes;
    std::size_t group;
  };

  void find_candidates(std::uint32_t set, group_list groups);
  void count(const value_set& set, const candidate& row, std::string_view stored);
  void count_spelling(const value_set& set, const candidate& row, std::string_view stored);

  operator_context* context_;
  bool retracts_;
  bool expires_;
  std::vector<listed_call> calls_;
  std::vector<value_set> sets_;

  keyed_store values_;
  time_queue expiries_;

  std::vector<candidate> candidates_;
  byte_buffer keys_;
  std::vector<std::size_t> key_ends_;
  std::string entry_;
  cell_counts spellings_;

  /// What inputs point to that no row of the batch holds.
  std::deque<std::string> replaced_;
};

} // namespace weir
