#pragma once

#include <weir/actors/operators/aggregates/key_spelling.hpp>
#include <weir/actors/operators/windows/aggregation.hpp>

namespace weir {

/// Whether a `call_aggregation` can compute it.
bool is_mergeable(const aggregate_call& call);

/// Computes built-in aggregates of rows that only append. Its accumulator is the `key_spelling` and
/// then each call's own, but for counts of distinct values. This is part of the stored format.
class call_aggregation final : public aggregation {
public:
  call_aggregation(schema input, const key_columns& key, std::vector<aggregate_call> calls);

  /// Throws `call_error`.
  void write_result(std::string_view accumulator, std::span<const std::uint64_t> distinct,
                    byte_buffer& to) override;

  [[nodiscard]] std::vector<std::size_t> distinct_columns() const override;

  [[nodiscard]] bool counts_rows() const override;

  void write_key(std::string_view key, std::string_view accumulator,
                 byte_buffer& to) const override;

private:
  void write_added(std::string_view accumulator, row_list rows, byte_buffer& to) override;
  void write_merged(std::string_view one, std::string_view other, byte_buffer& to) override;
  void write_counted(std::string_view accumulator, row_view spelled, std::int64_t rows,
                     byte_buffer& to) override;

  schema input_;
  key_columns key_columns_;
  key_spelling key_;
  std::vector<aggregate_call> calls_;

  /// By call; none for a distinct count.
  std::vector<std::unique_ptr<accumulator>> accumulators_;
  input_reader inputs_;
  byte_buffer stand_in_;
};

} // namespace weir
