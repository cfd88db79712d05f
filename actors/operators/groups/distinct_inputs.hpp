#pragma once

#include <weir/actors/operators/aggregates/cell_counts.hpp>
#include <weir/actors/operators/groups/gathering.hpp>
#include <weir/actors/operators/groups/value_sets.hpp>
#include <weir/state/keyed/keyed_store.hpp>

#include <deque>

namespace weir {

/// Turns a batch's rows into the inputs of `DISTINCT` calls: a value comes with its first row in
/// its group, and goes with its last. The calls of a set share one entry for each value, and so one
/// look-up for each value of a batch.
///
/// An entry holds a count of rows for each call; if none can be taken back, only a bit. That of a
/// spelled set holds `cell_counts` instead.
class distinct_inputs {
public:
  distinct_inputs(operator_context& context, const group_layout& layout);

  /// Before any rows.
  value_sets::place enlist(const aggregate_call& call, const schema& input);

  /// `inputs` has the rows of all groups in turn, which may include partial aggregates.
  void take(group_list groups, input_reader& inputs);

  /// By the group's place in the last batch.
  [[nodiscard]] input_list of(value_sets::place call, std::size_t group) const;

  /// Frees some values of groups `by_instant` that have closed. Returns whether more may be due.
  bool expire_through(timestamp instant);

  bool compact() { return values_.compact() || expiries_.compact(); }
  void save(snapshot& to);
  void restore(const keyed_restore& from);
  [[nodiscard]] std::size_t size() const { return values_.size(); }

private:
  struct call_inputs {
    std::vector<call_input> inputs;
    /// Where each group's inputs start, and where the last one's end.
    std::vector<std::size_t> starts;
  };

  struct value_key {
    state_key key;
  };

  void find_values(std::size_t set, group_list groups, input_reader& inputs);
  void name_values(std::size_t set, group_list groups);
  void mark(std::span<call_inputs> calls, std::size_t value, std::string_view stored);
  void count(std::span<call_inputs> calls, std::size_t value, std::string_view stored);
  void count_spelling(call_inputs& call, std::size_t value, std::string_view stored);

  operator_context* context_;
  std::size_t width_;
  bool retracts_;
  bool expires_;
  value_sets sets_;
  /// By set and bit.
  std::vector<std::vector<call_inputs>> calls_;

  keyed_store values_;
  time_queue expiries_;

  /// Of the set at hand: its values in the batch, where those of each group end, and their keys.
  std::vector<set_value> found_;
  std::vector<std::size_t> group_ends_;
  std::vector<value_key> keys_;
  byte_buffer key_bytes_;
  std::vector<std::size_t> key_ends_;

  std::string entry_;
  cell_counts spellings_;

  /// What inputs point to that no row of the batch holds.
  std::deque<std::string> replaced_;
};

} // namespace weir
