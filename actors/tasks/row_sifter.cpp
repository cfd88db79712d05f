#include <weir/actors/tasks/row_sifter.hpp>

#include <weir/serialization/rows/key.hpp>

namespace weir {
namespace {

constexpr std::size_t most_awaited_corrections = 10'000;

} // namespace

row_sifter::row_sifter(const task_core& core)
    : warn_{core.place().setup->warn}, words_{core.place().job(), core.place().stage_index},
      has_reader_{rejected_source_of(core.place().job(), core.place().stage_index).has_value()} {
  const sink_connector& sink = *std::get<sink_spec>(core.place().own_stage().spec).connector;
  check_ = sink.open_check(core.context());
  key_ = sink.replaces_by();
}

std::span<const record> row_sifter::sift(std::span<const record> rows) {
  if (!check_) return rows;
  rejected_.clear();
  check_(rows, rejected_);
  if (rejected_.empty()) {
    note_corrections(rows);
    return rows;
  }
  passed_.clear();
  std::size_t next = 0;
  const auto pass_until = [&](std::size_t end) {
    const std::span<const record> good = rows.subspan(next, end - next);
    note_corrections(good);
    passed_.insert(passed_.end(), good.begin(), good.end());
    next = end + 1;
  };
  for (const rejection& each : rejected_) {
    WEIR_ASSERT(each.place >= next && each.place < rows.size());
    pass_until(each.place);
    reject(rows, {&each, 1});
  }
  pass_until(rows.size());
  return passed_;
}

void row_sifter::reject(std::span<const record> rows, std::span<const rejection> rejected) {
  for (const rejection& each : rejected) {
    WEIR_ASSERT(each.place < rows.size());
    const record& row = rows[each.place];
    if (words_.skips()) {
      if (warn_) std::exchange(warn_, nullptr)(words_.warning(row, each.reason));
      if (has_reader_) words_.add(row, each.reason, bad_rows_);
      ++skipped_;
      continue;
    }
    if (key_.empty() || awaited_.size() >= most_awaited_corrections)
      throw words_.failure(row, each.reason, false);
    awaited_.insert_or_assign(
        key_of(row),
        awaited_correction{row.time, row.rank, words_.failure(row, each.reason, false)});
  }
}

std::uint64_t row_sifter::at_barrier() {
  if (!awaited_.empty()) throw error{awaited_.begin()->second.failure};
  return std::exchange(skipped_, 0);
}

void row_sifter::note_corrections(std::span<const record> rows) {
  for (const record& each : rows) {
    if (awaited_.empty()) return;
    const auto found = awaited_.find(key_of(each));
    if (found != awaited_.end() &&
        std::tie(each.time, each.rank) >= std::tie(found->second.time, found->second.rank)) {
      awaited_.erase(found);
    }
  }
}

std::string row_sifter::key_of(const record& row) {
  key_bytes_.clear();
  write_key(row.row(), key_, row_writer{key_bytes_});
  return std::string{key_bytes_.view()};
}

} // namespace weir
