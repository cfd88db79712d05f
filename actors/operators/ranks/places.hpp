#pragma once

// What the three ways to keep a top list share.

#include <weir/actors/operators/groups/combiner.hpp>
#include <weir/actors/operators/ranks/top_n.hpp>

#include <array>

namespace weir {

/// The copies of one row that are in the list. If places are shown, `first` is the first one's.
struct shown_copies {
  std::int64_t first = 0;
  std::int64_t count = 0;

  bool operator==(const shown_copies&) const = default;
};

/// Gives places to rows that come in order, and emits them.
class place_counter {
public:
  explicit place_counter(const top_list& list);

  [[nodiscard]] std::int64_t first_place() const { return first_; }
  [[nodiscard]] std::int64_t last_place() const { return last_; }
  [[nodiscard]] bool is_empty() const { return first_ > last_; }

  /// Starts after this many rows or, for `dense_rank`, groups of peers.
  void start(std::int64_t taken = 0);
  [[nodiscard]] std::int64_t taken() const { return taken_; }

  /// The place of the next `count` equal rows.
  std::int64_t next(std::string_view order, std::int64_t count);

  [[nodiscard]] shown_copies shown(std::int64_t place, std::int64_t count) const;

  /// The copies in `one` that are not in `other`.
  [[nodiscard]] std::array<shown_copies, 2> without(shown_copies one, shown_copies other) const;

  void write(row_view row, std::int64_t place, byte_buffer& to) const;

  /// Emits one record for `copies`, to be added or with a `sign` of -1 taken back, and leaves in
  /// them what is yet to be emitted.
  void emit(row_view row, shown_copies& copies, std::int64_t sign, timestamp instant,
            changed_groups& changed, batch_builder& out) const;

private:
  [[nodiscard]] bool numbers_copies() const {
    return shows_place_ && ranking_ == row_ranking::row_number;
  }

  row_ranking ranking_;
  bool shows_place_;
  std::int64_t first_;
  std::int64_t last_;

  std::int64_t taken_ = 0;

  /// Zero before the first row.
  std::int64_t peers_place_ = 0;
  std::string peers_;
};

/// Beyond this, rewriting the whole list for each batch that changes it costs more than a tree.
inline constexpr std::int64_t most_short_places = 32;

/// For places by `row_number`, on input that only appends: drops rows that their own batch beats.
combining leading_rows(const group_layout& layout, const top_list& list);

/// For a few places by `row_number`, on input that only appends.
std::unique_ptr<group_logic> make_short_list(operator_context& context, changed_groups& changed,
                                             const group_layout& layout, const top_list& list);

std::unique_ptr<group_logic> make_ranked_tree(operator_context& context, changed_groups& changed,
                                              const group_layout& layout, const top_list& list);

/// For the timing `in_time_order`.
std::unique_ptr<stream_operator> make_first_rows(operator_context& context,
                                                 const group_layout& layout, const top_list& list);

} // namespace weir
