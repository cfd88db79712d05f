#pragma once

// What all joins share: how their inputs are named, and the rows that they make.

#include <weir/actors/operators/joins/join_kind.hpp>
#include <weir/actors/plan/plan.hpp>

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace weir {

inline constexpr std::size_t left_side = 0;
inline constexpr std::size_t right_side = 1;

enum class join_shape {
  /// The left columns, then the right ones; `_right` is added to a name that is taken.
  columns,
  /// The same, but a key column appears once, filled from whichever side is present.
  shared_keys,
  /// Two text cells that hold the encoded left and right rows, null for an absent one. The typed
  /// API decodes these.
  nested,
};

struct join_inputs {
  stream_id left;
  stream_id right;
  std::vector<std::string> left_on;
  std::vector<std::string> right_on;
  join_kind how = join_kind::inner;
  join_shape shape = join_shape::shared_keys;

  /// By default on, for the joins that wait for watermarks.
  std::optional<alignment> align;

  /// The keys by place, where they are not given by name.
  key_columns left_key = {};
  key_columns right_key = {};
};

/// The left columns and the right ones but for `merged`, under names that differ from each other
/// and from those of `appended`.
schema joined_columns(const schema& left, const schema& right, const key_columns& merged,
                      const schema& appended);

class join_layout {
public:
  /// The join itself writes the cells of `appended`, after the others. Throws `invalid_job`, naming
  /// the join, if the keys do not fit the inputs.
  join_layout(const plan& job, const std::string& name, const join_inputs& inputs,
              const schema& appended = {});

  [[nodiscard]] const key_columns& key(std::size_t side) const { return keys_[side]; }

  /// Whether the unmatched rows of `side` are emitted.
  [[nodiscard]] bool is_outer(std::size_t side) const;

  /// A stage with both inputs routed by key, one output and the common settings. It lacks only
  /// `operator_spec::make` and the join's own settings.
  [[nodiscard]] const stage& outline() const { return *outline_; }

  /// Appends the cells of one result.
  void write(std::optional<row_view> left, std::optional<row_view> right, row_writer to) const;

  /// Of a semi, anti or mark join: appends the result for a left row, and says whether it has one.
  bool write_verdict(row_view left, bool matched, row_writer to) const;

  /// Appends a time that the join adds to its results, in the way of the time column of `side`.
  void write_time(timestamp time, std::size_t side, byte_buffer& scratch, row_writer to) const;

private:
  schema choose_columns(const std::array<schema, 2>& inputs, const schema& appended);

  std::array<key_columns, 2> keys_;
  std::array<std::optional<duration>, 2> time_units_;
  join_kind how_;
  join_shape shape_;

  /// For each left column, the right one that fills it when the left row is absent.
  projection::picks fills_left_;

  /// For each right column, whether the result has it.
  std::vector<char> keeps_right_;

  std::shared_ptr<const stage> outline_;
};

} // namespace weir
