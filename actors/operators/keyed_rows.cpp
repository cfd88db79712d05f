#include <weir/actors/operators/keyed_rows.hpp>

namespace weir {

keyed_restore restore_rows(const operator_context& context, restored_state& from, std::size_t input,
                           std::size_t header) {
  keyed_restore rules = keyed_restore_for(context, from);
  if (!from.upgrades[input]) return rules;
  rules.rewrite = [upgrade = *from.upgrades[input], header](
                      std::string_view /*key*/, std::string_view value, byte_buffer& to) mutable {
    to.append(value.substr(0, header));
    if (value.size() > header) upgrade.apply(row_view{value.substr(header)}, row_writer{to});
  };
  return rules;
}

std::span<const keyed_record> keyed_records::of(std::span<const record> rows) {
  keys_.clear();
  ends_.clear();
  for (const record& each : rows) {
    write_key(each.row(), columns_, row_writer{keys_});
    ends_.push_back(keys_.size());
  }
  found_.clear();
  std::size_t start = 0;
  for (const record& each : rows) {
    const std::size_t end = ends_[found_.size()];
    const key_hash hash = hashed_ ? each.hash : hash_key(each.row(), columns_);
    found_.push_back({each, state_key{hash, keys_.view().substr(start, end - start)}});
    start = end;
  }
  return found_;
}

std::span<const record> queue_slices::take_before(time_queue& from, timestamp limit) {
  constexpr std::size_t slice_rows = 512;
  constexpr std::size_t slice_bytes = std::size_t{64} << 10;
  bytes_.clear();
  rows_.clear();
  while (rows_.size() < slice_rows && bytes_.size() < slice_bytes) {
    const std::optional<record> next = from.pop_before(limit);
    if (!next) break;
    rows_.push_back(*next);
    bytes_.append(next->row().bytes());
  }
  const char* next = bytes_.data();
  for (record& each : rows_) each.data = std::exchange(next, next + each.size);
  return rows_;
}

} // namespace weir
