// Additions are only listed, and retractions are counted by row. So changes that take nothing back
// cost no look-up, and additions keep their order.

#include <weir/actors/operators/changes/net_changes.hpp>

#include <weir/actors/operators/keyed_state.hpp>
#include <weir/serialization/wire/columns.hpp>
#include <weir/state/keyed/keyed_store.hpp>

#include <algorithm>
#include <deque>

namespace weir {
namespace {

class net_changes_stage final : public stream_operator {
public:
  explicit net_changes_stage(operator_context& context) : context_{context} { start_gathering(); }

  step on_batch(std::size_t /*input*/, const batch& rows) override {
    for (const record& each : rows.records) {
      earliest_ = std::min(earliest_, each.time);
      if (each.count < 0) {
        count_retraction(each);
        continue;
      }
      unsealed_.add(each);
      const tuning& limits = context_.limits();
      if (unsealed_.rows() >= limits.block_rows || unsealed_.byte_size() >= limits.block_bytes)
        seal();
    }
    co_await compact_all(context_, retractions());
  }

  step on_frontier(std::span<const frontier> inputs) override {
    return inputs[0].watermark == end_of_time ? on_barrier() : step{};
  }

  [[nodiscard]] timestamp output_watermark(std::span<const frontier> inputs) const override {
    return std::min(inputs[0].watermark, earliest_);
  }

  step on_barrier() override {
    seal();
    const bool retracts = retractions().size() > 0;
    if (retracts) {
      for (const held_block& listed : additions_) {
        cancel(decode_batch(listed->bytes));
        co_await compact_all(context_, retractions());
      }
      co_await emit_retractions();
    }
    for (; !additions_.empty(); additions_.pop_front()) {
      const batch added = decode_batch(additions_.front()->bytes);
      for (record each : added.records) {
        if (retracts) each.count -= take_cancelled(each);
        if (each.count > 0) context_.out().add(each);
      }
      co_await context_.room();
      co_await compact_all(context_, retractions());
    }
    if (retracts) start_gathering();
    earliest_ = end_of_time;
  }

private:
  /// Of one row: how many copies were taken back, and how many of those were also added.
  struct tally {
    std::int64_t retracted = 0;
    std::int64_t cancelled = 0;
    std::int64_t time = 0;
  };

  static state_key key_of(const record& change) { return {0, change.row().bytes()}; }

  keyed_store& retractions() { return retractions_.value(); }

  void start_gathering() {
    retractions_.emplace(context_.blocks(), "retractions", keyed_options_for(context_));
  }

  void seal() {
    if (unsealed_.empty()) return;
    const batch rows = unsealed_.take();
    additions_.push_back(context_.blocks().seal(encode_batch(rows.records)));
  }

  void count_retraction(const record& change) {
    char* stored = retractions().edit(key_of(change), sizeof(tally)).data();
    store(stored, tally{load<tally>(stored).retracted - change.count, 0, to_nanos(change.time)});
  }

  void cancel(const batch& added) {
    for (const record& each : added.records) {
      const state_key key = key_of(each);
      const std::optional<std::string_view> stored = retractions().get(key);
      if (!stored) continue;
      auto counts = load<tally>(stored->data());
      counts.cancelled = std::min(counts.retracted, counts.cancelled + each.count);
      store(retractions().edit(key, sizeof counts).data(), counts);
    }
  }

  std::int64_t take_cancelled(const record& added) {
    const state_key key = key_of(added);
    const std::optional<std::string_view> stored = retractions().get(key);
    if (!stored) return 0;
    auto counts = load<tally>(stored->data());
    const std::int64_t copies = std::min(counts.cancelled, added.count);
    counts.cancelled -= copies;
    store(retractions().edit(key, sizeof counts).data(), counts);
    return copies;
  }

  step emit_retractions() {
    keyed_store::cursor rows = retractions().scan();
    while (const auto next = rows.next()) {
      const auto counts = load<tally>(next->value.data());
      if (counts.retracted == counts.cancelled) continue;
      context_.out().row().cells(row_view{next->key});
      context_.out().finish_row(from_nanos(counts.time), made_rank,
                                counts.cancelled - counts.retracted);
      if (context_.full()) co_await context_.room();
    }
  }

  operator_context& context_;
  batch_builder unsealed_;
  std::deque<held_block> additions_;
  std::optional<keyed_store> retractions_;
  timestamp earliest_ = end_of_time;
};

} // namespace

stream_id add_net_changes(plan& job, const std::string& name, stream_id from) {
  stream_info result = job.stream(from);
  result.name = name;
  result.in_order = true;
  const auto make = [](operator_context& context) {
    return std::make_unique<net_changes_stage>(context);
  };
  // It holds nothing at a barrier, so it has no state to find again.
  return job.add({.name = name,
                  .type = "net_changes",
                  .inputs = {{.from = from, .route = routing::global}},
                  .outputs = {std::move(result)},
                  .spec = operator_spec{.make = make},
                  .parallelism = 1});
}

} // namespace weir
