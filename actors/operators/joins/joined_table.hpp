#pragma once

#include <weir/actors/operators/keyed_rows.hpp>
#include <weir/state/keyed/sorted_store.hpp>

namespace weir {

/// The rows of one input of a table join, by join key.
class joined_table {
public:
  struct layout {
    /// If given, the changes are those of a join key stage, and this is a row's subkey. Otherwise
    /// the row itself is, and the value counts its copies.
    key_columns primary_key = {};

    /// Nobody reads the rows, so all with one key are copies of the empty row.
    bool only_counts = false;

    /// The value also counts the partners that fulfil the join's conditions.
    bool counts_matches = false;
  };

  struct copies {
    row_view row;
    std::int64_t count = 0;
  };

  /// What one change did under its join key.
  struct effect {
    copies removed = {};
    copies added = {};
    bool was_first = false;
    bool was_last = false;
  };

  joined_table(operator_context& context, const char* name, layout rules);

  /// The views last until the next change. Taking back a row that is not there does nothing.
  effect apply(const keyed_record& change);

  [[nodiscard]] bool has_rows(const state_key& key) { return rows_.count(key) > 0; }

  /// Walks the rows with a key. Their matches may be changed and the store compacted meanwhile.
  void seek(const state_key& key) { cursor_.seek(key); }
  std::optional<copies> next();

  /// Returns how many matches the row had before.
  std::int64_t add_matches(const state_key& key, row_view row, std::int64_t more);

  /// Does nothing if the row is gone.
  void set_matches(const state_key& key, row_view row, std::int64_t matches);

  void restore(const operator_context& context, restored_state& from, std::size_t input);

  sorted_store& rows() { return rows_; }
  [[nodiscard]] std::size_t size() const { return rows_.size(); }

private:
  struct tally {
    std::int64_t count = 0;
    std::int64_t matches = 0;
  };

  effect replace(const keyed_record& change);
  effect count_copies(const keyed_record& change);
  tally tally_of(const state_key& key, row_view row);
  void put(const state_key& key, row_view row, tally counts);

  layout rules_;
  sorted_store rows_;
  sorted_store::cursor cursor_{rows_};
  byte_buffer subkey_;
  std::string removed_;
};

} // namespace weir
