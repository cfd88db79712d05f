#pragma once

#include <weir/actors/plan/rejected_rows.hpp>
#include <weir/actors/tasks/task_core.hpp>

#include <map>

namespace weir {

/// Takes those rows out of a sink instance's input that its destination is known to reject.
class row_sifter {
public:
  explicit row_sifter(const task_core& core);

  /// The rows that pass. They are valid until the next call.
  std::span<const record> sift(std::span<const record> rows);

  /// Deals with rejected ones among `rows`, as `sift` does.
  void reject(std::span<const record> rows, std::span<const rejection> rejected);

  /// Throws if a rejected row would be part of the checkpoint. Otherwise returns how many were
  /// skipped since the last call.
  std::uint64_t at_barrier();

  /// Those of them that are to go to the stream of bad rows. The caller takes them.
  batch_builder& bad_rows() { return bad_rows_; }

private:
  /// A rejected row that ends the job, unless a later one with its key comes before the barrier.
  struct awaited_correction {
    timestamp time;
    row_rank rank = 0;
    error failure;
  };

  void note_corrections(std::span<const record> rows);
  std::string key_of(const record& row);

  std::function<void(const std::string&)> warn_;
  rejection_writer words_;
  bool has_reader_;
  row_check check_;
  key_columns key_;

  std::vector<rejection> rejected_;
  std::vector<record> passed_;
  byte_buffer key_bytes_;
  std::map<std::string, awaited_correction> awaited_;
  std::uint64_t skipped_ = 0;
  batch_builder bad_rows_;
};

} // namespace weir
