#include <weir/serialization/rows/batch.hpp>

namespace weir {

void batch_builder::add_run(std::span<const record> run, row_rank shift) {
  if (run.empty()) return;
  bytes_.append({run.front().data, run.back().data + run.back().size});
  row_start_ = bytes_.size();
  records_.insert(records_.end(), run.begin(), run.end());
  for (record& each : std::span{records_}.last(run.size())) each.rank += shift;
}

batch batch_builder::take() {
  discard_row();
  batch built{.records = std::exchange(records_, {}), .storage = bytes_.share()};
  // The buffer may have moved while it grew, so only now do rows have an address.
  const char* next = built.storage.view.data();
  for (record& each : built.records) {
    each.data = next;
    next += each.size;
  }
  // The next batch is likely to be much like this one.
  records_.reserve(built.records.size());
  bytes_.room(row_start_ + row_start_ / 8);
  row_start_ = 0;
  return built;
}

} // namespace weir
