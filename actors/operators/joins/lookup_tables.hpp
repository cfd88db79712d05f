#pragma once

// The two forms of a stream-table join's copy of its table. Both find the newest current row with a
// join key; the view lasts until the key changes, or until `compact`.

#include <weir/actors/operators/changes/newest_changes.hpp>
#include <weir/state/keyed/sorted_store.hpp>

namespace weir {

/// For changes whose join key is their primary key, or that have none.
class direct_table : public newest_changes {
public:
  static constexpr bool keeps_tombstones = true;

  direct_table(operator_context& context, const stream_info& /*changes*/)
      : newest_changes{context} {}

  void add(const keyed_record& change) {
    apply(change, change.row.count < 0 ? std::string_view{} : change.row.row().bytes());
  }

  std::optional<row_view> current(const state_key& key) {
    const std::string_view row = find(key);
    return row.empty() ? std::nullopt : std::optional{row_view{row}};
  }
};

/// For the output of a join key stage. It keeps all rows with a join key, since an older one is
/// found again when the newest is deleted or moves to another key.
class indexed_table {
public:
  static constexpr bool keeps_tombstones = false;
  static constexpr std::size_t header_bytes = 0;

  indexed_table(operator_context& context, const stream_info& changes);

  void add(const keyed_record& change);
  std::optional<row_view> current(const state_key& key);

  void prefetch(const state_key& key) { rows_.prefetch(key); }
  void prefetch_value(const state_key& key) { rows_.prefetch_value(key); }

  bool compact() { return rows_.compact() || places_.compact(); }
  void save(snapshot& to);
  void restore(keyed_restore from);

  [[nodiscard]] std::size_t size() const { return rows_.size(); }

private:
  key_columns primary_key_;

  /// By join key, and then by time, rank and primary key.
  sorted_store rows_;

  /// A row's subkey, by its join key and primary key together.
  keyed_store places_;

  byte_buffer both_keys_;
  byte_buffer subkey_;
};

} // namespace weir
