#include <weir/state/stores/lmdb/lmdb_store.hpp>

#include <weir/state/checkpoints/manifest.hpp>
#include <weir/state/stores/lmdb/block_table.hpp>
#include <weir/state/stores/lmdb/checksums.hpp>
#include <weir/state/stores/memory/memory_store.hpp>

namespace weir {
namespace {

constexpr std::string_view job_key = "job";
constexpr std::string_view manifest_key = "checkpoint";

std::vector<const block*> blocks_named_by(const checkpoint& state) {
  std::vector<const block*> named;
  for_each_block(state, [&](const block& each) { named.push_back(&each); });
  return named;
}

class lmdb_store final : public checkpoint_store {
public:
  explicit lmdb_store(std::shared_ptr<lmdb::environment> file)
      : file_{std::move(file)}, blocks_table_{file_} {
    if (file_->folder().marked()) read_entries();
  }

  job_record job() override { return job_; }

  void set_job(const job_record& record) override {
    file_->write([&](lmdb::transaction& changes) { put_job(changes, record); });
    job_ = record;
  }

  std::shared_ptr<const checkpoint> latest() override {
    if (manifest_.empty()) return nullptr;
    auto found = std::make_shared<checkpoint>(decode_checkpoint(manifest_));
    std::vector<block*> named;
    for_each_block(*found, [&](block& each) { named.push_back(&each); });
    blocks_table_.lend(named);
    return found;
  }

  std::size_t save(const checkpoint& next) override {
    create();
    std::string manifest = encode_checkpoint(next);
    const std::size_t written =
        blocks_table_.store(blocks_named_by(next), [&](lmdb::transaction& last) {
          last.put(manifest_key, lmdb::with_checksum(manifest));
        });
    manifest_ = std::move(manifest);
    return written + manifest_.size();
  }

  std::vector<block> spill(std::span<const block> blocks) override {
    create();
    std::vector<block> twins(blocks.begin(), blocks.end());
    std::vector<block*> places;
    places.reserve(twins.size());
    for (block& twin : twins) places.push_back(&twin);
    blocks_table_.store(places);
    blocks_table_.lend(places);
    return twins;
  }

  void clear() override {
    if (!file_->folder().marked()) return;
    blocks_table_.store({}, [](lmdb::transaction& changes) {
      changes.erase(manifest_key);
      put_job(changes, {});
    });
    blocks_table_.forget_ids();
    job_ = {};
    manifest_.clear();
  }

private:
  static void put_job(lmdb::transaction& changes, const job_record& record) {
    changes.put(job_key, lmdb::with_checksum(encode_job_record(record)));
  }

  /// The first write is always the job's record, so that a store without one is a damaged store.
  void create() {
    if (!file_->folder().marked()) set_job({});
  }

  void read_entries() {
    const lmdb::store_folder& folder = file_->folder();
    const auto verified = [&](std::string_view value, const std::string& what) {
      const std::optional<std::string_view> message = lmdb::without_checksum(value);
      if (!message) throw folder.damaged(what + " fails its checksum");
      return std::string{*message};
    };
    std::string job;
    file_->read([&](const lmdb::transaction& state) {
      state.for_each([&](std::string_view key, std::string_view value) {
        if (key == job_key) {
          job = verified(value, "the job's record");
        } else if (key == manifest_key) {
          manifest_ = verified(value, "the checkpoint");
        } else if (!blocks_table_.notice(key)) {
          throw folder.damaged("it holds an entry that weir did not write");
        }
      });
    });
    if (job.empty()) throw folder.damaged("the job's record is missing");
    job_ = decode_job_record(job);
    blocks_table_.keep_only(
        blocks_named_by(manifest_.empty() ? checkpoint{} : decode_checkpoint(manifest_)));
  }

  std::shared_ptr<lmdb::environment> file_;
  lmdb::block_table blocks_table_;
  job_record job_;
  std::string manifest_;
};

} // namespace

std::unique_ptr<checkpoint_store> open_lmdb_store(const std::filesystem::path& folder,
                                                  store_access access) {
  lmdb::store_folder opened{folder, access};
  if (access == store_access::inspect && !opened.marked()) return std::make_unique<memory_store>();
  return std::make_unique<lmdb_store>(
      std::make_shared<lmdb::environment>(std::move(opened), access));
}

} // namespace weir
