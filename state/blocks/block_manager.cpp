#include <weir/state/blocks/block_manager.hpp>

#include <weir/serialization/base/error.hpp>

#include <atomic>
#include <map>
#include <set>

namespace weir {
namespace {

/// A round of spilling is one write to the store, and checkpoints queue behind it.
constexpr std::size_t most_round_bytes = std::size_t{32} << 20;
constexpr std::size_t most_round_blocks = 4096;

using shared_count = std::shared_ptr<std::atomic<std::size_t>>;

/// Counts some bytes for as long as anyone, on any thread, has them.
class counted_bytes {
public:
  counted_bytes(shared_bytes bytes, shared_count total)
      : bytes_{std::move(bytes)}, total_{std::move(total)} {
    *total_ += bytes_.view.size();
  }

  ~counted_bytes() { *total_ -= bytes_.view.size(); }
  counted_bytes(const counted_bytes&) = delete;
  counted_bytes& operator=(const counted_bytes&) = delete;

private:
  shared_bytes bytes_;
  shared_count total_;
};

} // namespace

struct block_manager::ledger {
  block_id next;
  std::size_t budget = 0;
  std::size_t charged = 0;
  std::size_t on_heap = 0;
  std::size_t mapped = 0;
  bool spilling = false;
  std::map<block_id, std::weak_ptr<block>> held;

  /// Heap blocks not yet offered to the store, oldest first. Each is offered once, so one that the
  /// store cannot map causes no further round.
  std::set<block_id> spillable;

  /// The heap blocks, and those that were dropped or spilled but that a checkpoint still has.
  shared_count alive = std::make_shared<std::atomic<std::size_t>>(0);

  std::size_t& bytes_like(const block& one) { return one.mapped ? mapped : on_heap; }

  static held_block hold(const std::shared_ptr<ledger>& self, block fresh) {
    const auto release = [self](const block* dropped) {
      const std::unique_ptr<const block> owned{dropped};
      self->bytes_like(*dropped) -= dropped->bytes.view.size();
      self->spillable.erase(dropped->id);
      self->held.erase(dropped->id);
    };
    if (!fresh.mapped)
      fresh.bytes.owner = std::make_shared<counted_bytes>(fresh.bytes, self->alive);
    const std::shared_ptr<block> kept{new block{std::move(fresh)}, release};
    self->bytes_like(*kept) += kept->bytes.view.size();
    self->held.emplace(kept->id, kept);
    if (!kept->mapped) self->spillable.insert(kept->id);
    return kept;
  }
};

block_manager::block_manager(block_id first, std::size_t budget)
    : ledger_{std::make_shared<ledger>()} {
  ledger_->next = first;
  ledger_->budget = budget;
}

// The weak pointers keep the deleters, and so the ledger, alive only while their blocks are held.
block_manager::~block_manager() = default;

held_block block_manager::seal(shared_bytes bytes) {
  const block_id id = ledger_->next;
  ++ledger_->next.serial;
  WEIR_ASSERT(!ledger_->held.contains(id));
  return ledger::hold(ledger_, {.id = id, .bytes = std::move(bytes)});
}

held_block block_manager::adopt(const block& restored) {
  const auto found = ledger_->held.find(restored.id);
  return found == ledger_->held.end() ? ledger::hold(ledger_, restored) : found->second.lock();
}

void block_manager::charge(std::ptrdiff_t bytes) {
  ledger_->charged += static_cast<std::size_t>(bytes);
}

std::size_t block_manager::budget() const { return ledger_->budget; }

std::size_t block_manager::charged_bytes() const { return ledger_->charged; }

std::size_t block_manager::heap_bytes() const { return ledger_->on_heap + ledger_->charged; }

std::size_t block_manager::total_bytes() const { return heap_bytes() + ledger_->mapped; }

std::vector<block> block_manager::begin_spill() {
  std::vector<block> round;
  // Starting below the budget lets the task work on while the store writes. Going well below that
  // keeps the next new block from starting another round.
  // What a checkpoint keeps alive counts too, unless the round would be too small to be worth it.
  const std::size_t used =
      ledger_->on_heap > budget() / 16 ? *ledger_->alive + ledger_->charged : heap_bytes();
  if (ledger_->spilling || used <= budget() - budget() / 8) return round;
  const std::size_t wanted = std::min(used - (budget() - budget() / 4), most_round_bytes);
  std::set<block_id>& spillable = ledger_->spillable;
  std::size_t taken = 0;
  while (taken < wanted && round.size() < most_round_blocks && !spillable.empty()) {
    round.push_back(*ledger_->held.at(*spillable.begin()).lock());
    spillable.erase(spillable.begin());
    taken += round.back().bytes.view.size();
  }
  ledger_->spilling = !round.empty();
  return round;
}

void block_manager::finish_spill(std::span<const block> mapped) {
  ledger_->spilling = false;
  for (const block& twin : mapped) {
    const auto found = ledger_->held.find(twin.id);
    if (found == ledger_->held.end() || !twin.mapped) continue;
    const std::shared_ptr<block> kept = found->second.lock();
    WEIR_ASSERT(kept->bytes.view.size() == twin.bytes.view.size());
    ledger_->bytes_like(*kept) -= twin.bytes.view.size();
    *kept = twin;
    ledger_->mapped += twin.bytes.view.size();
  }
}

bool block_manager::must_wait() const {
  return ledger_->spilling && *ledger_->alive + ledger_->charged > budget();
}

} // namespace weir
