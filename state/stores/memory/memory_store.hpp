#pragma once

#include <weir/state/checkpoints/checkpoint_store.hpp>

#include <map>
#include <memory>
#include <string>

namespace weir {

/// A store that lasts as long as the object, for the simulator and for tests. It follows the rules
/// of the durable one. Manifests pass through their codec, and blocks are handed out as copies that
/// die with their last holder, so that a sanitizer sees any view that is kept too long.
class memory_store : public checkpoint_store {
public:
  job_record job() override;
  void set_job(const job_record& record) override;
  std::shared_ptr<const checkpoint> latest() override;
  std::size_t save(const checkpoint& next) override;
  std::vector<block> spill(std::span<const block> blocks) override;
  void clear() override;

  [[nodiscard]] std::size_t block_count() const { return blocks_.size(); }
  [[nodiscard]] std::size_t block_bytes() const;

private:
  struct stored_block {
    std::string bytes;
    std::weak_ptr<const byte_buffer> lease;
    bool named = false;
  };

  std::size_t put(const block& fresh);
  block lend(const block_id& id);
  void free_unused();

  std::string job_;
  std::string manifest_;
  std::map<block_id, stored_block> blocks_;
};

} // namespace weir
