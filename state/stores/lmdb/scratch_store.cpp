#include <weir/state/stores/lmdb/scratch_store.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/state/stores/lmdb/lmdb_store.hpp>

#include <cstdlib>
#include <system_error>

namespace weir {
namespace {

class scratch_store final : public checkpoint_store {
public:
  job_record job() override { return opened().job(); }
  void set_job(const job_record& record) override { opened().set_job(record); }
  std::shared_ptr<const checkpoint> latest() override { return opened().latest(); }
  std::size_t save(const checkpoint& next) override { return opened().save(next); }
  std::vector<block> spill(std::span<const block> blocks) override {
    return opened().spill(blocks);
  }
  void clear() override { file_.reset(); }

private:
  checkpoint_store& opened() {
    if (file_) return *file_;
    // Not /tmp, which is often in RAM.
    const char* chosen = secure_getenv("TMPDIR");
    const std::string parent = chosen != nullptr && *chosen != '\0' ? chosen : "/var/tmp";
    std::string folder = parent + "/weir-scratch-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) {
      throw error{errc::io,
                  "cannot make a folder in " + parent + " for state that exceeds the memory: " +
                      std::generic_category().message(errno) + "; name another in TMPDIR"};
    }
    std::unique_ptr<checkpoint_store> made = open_lmdb_store(folder, store_access::run);
    made->set_job({});
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
    return *(file_ = std::move(made));
  }

  std::unique_ptr<checkpoint_store> file_;
};

} // namespace

std::unique_ptr<checkpoint_store> make_scratch_store() { return std::make_unique<scratch_store>(); }

} // namespace weir
