#include <weir/state/stores/memory/memory_store.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/state/checkpoints/manifest.hpp>

namespace weir {

job_record memory_store::job() { return job_.empty() ? job_record{} : decode_job_record(job_); }

void memory_store::set_job(const job_record& record) { job_ = encode_job_record(record); }

std::shared_ptr<const checkpoint> memory_store::latest() {
  if (manifest_.empty()) return nullptr;
  auto found = std::make_shared<checkpoint>(decode_checkpoint(manifest_));
  for_each_block(*found, [&](block& named) { named = lend(named.id); });
  return found;
}

std::size_t memory_store::save(const checkpoint& next) {
  std::size_t written = 0;
  for_each_block(next, [&](const block& named) { written += put(named); });
  manifest_ = encode_checkpoint(next);
  for (auto& [id, stored] : blocks_) stored.named = false;
  for_each_block(next, [&](const block& named) { blocks_.at(named.id).named = true; });
  free_unused();
  return written + manifest_.size();
}

std::vector<block> memory_store::spill(std::span<const block> blocks) {
  std::vector<block> twins;
  for (const block& each : blocks) {
    put(each);
    twins.push_back(lend(each.id));
  }
  free_unused();
  return twins;
}

void memory_store::clear() {
  job_.clear();
  manifest_.clear();
  blocks_.clear();
}

std::size_t memory_store::block_bytes() const {
  std::size_t bytes = 0;
  for (const auto& [id, stored] : blocks_) bytes += stored.bytes.size();
  return bytes;
}

std::size_t memory_store::put(const block& fresh) {
  if (const auto found = blocks_.find(fresh.id); found != blocks_.end()) {
    // The durable store trusts that an id is never used for other bytes; this one can check.
    WEIR_ASSERT(!has_bytes(fresh) || fresh.bytes.view == found->second.bytes);
    return 0;
  }
  WEIR_ASSERT(has_bytes(fresh));
  blocks_[fresh.id].bytes = fresh.bytes.view;
  return fresh.bytes.view.size();
}

block memory_store::lend(const block_id& id) {
  stored_block& stored = blocks_.at(id);
  std::shared_ptr<const byte_buffer> lease = stored.lease.lock();
  if (!lease) {
    auto copy = std::make_shared<byte_buffer>();
    copy->append(stored.bytes);
    stored.lease = lease = std::move(copy);
  }
  return {.id = id, .bytes = {lease->view(), lease}, .mapped = true};
}

void memory_store::free_unused() {
  std::erase_if(blocks_,
                [](const auto& each) { return !each.second.named && each.second.lease.expired(); });
}

} // namespace weir
