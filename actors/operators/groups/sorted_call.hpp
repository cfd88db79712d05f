#pragma once

#include <weir/actors/operators/aggregates/accumulator.hpp>
#include <weir/actors/operators/aggregates/row_order.hpp>
#include <weir/state/keyed/sorted_store.hpp>

#include <array>

namespace weir {

/// An aggregate that needs all its inputs. It keeps those of each group as a sorted multiset: by
/// the call's order, then by value, then by content.
class sorted_call {
public:
  struct setup {
    sorted_store* store;
    /// Tells its trees from those of other calls.
    std::uint32_t number;
    const aggregate_call& call;
    const schema& input;
  };

  sorted_call(const sorted_call&) = delete;
  sorted_call& operator=(const sorted_call&) = delete;
  virtual ~sorted_call() = default;

  virtual void add(const state_key& group, record_list rows);

  /// Does a slice of the reading that `write_result` would do all at once. Returns true if the
  /// store must be compacted before it can go on.
  [[nodiscard]] virtual bool prepare_some(const state_key& /*group*/) { return false; }

  /// Appends one cell, or throws `bad_input`.
  virtual void write_result(const state_key& group, byte_buffer& to) = 0;

  /// Needed only for a group that still has rows. Returns true if the store must be compacted
  /// before it can go on.
  [[nodiscard]] bool forget_some(const state_key& group);

protected:
  /// With `keeps_nulls`, a null first argument counts as an input.
  sorted_call(const setup& from, bool keeps_nulls);

  /// A subkey is the order's key and then the arguments.
  struct member {
    std::string_view order;
    call_input input;
  };

  static member member_at(const sorted_entry& entry);

  /// The multiset is tree 0, and there are two more for indexes. Valid until that tree is named
  /// again.
  state_key tree(const state_key& group, std::size_t which = 0);

  /// Returns the row's entry, with its own count, unless it is no input. Valid until the next call.
  std::optional<sorted_entry> apply(const state_key& members, const record& row);

  sorted_store* store_;
  aggregate_call call_;

private:
  struct tally {
    std::int64_t count = 0;
    std::uint64_t order_size = 0;
  };

  std::uint32_t number_;
  bool keeps_nulls_;
  row_order order_;
  std::array<byte_buffer, 3> trees_;
  byte_buffer subkey_;
  tally applied_;
};

/// For a call without an accumulator.
std::unique_ptr<sorted_call> make_sorted_call(const sorted_call::setup& from);

std::unique_ptr<sorted_call> make_percentile_call(const sorted_call::setup& from);

/// Those of a percentile. Throws `invalid_job` for one that cannot work.
std::vector<std::optional<double>> fractions_of(const aggregate_call& call);

} // namespace weir
