// Additions are only listed, and retractions are counted by row. So changes that take nothing back
// cost no look-up, and additions keep their order.

#include <weir/actors/operators/changes/net_changes.hpp>

#include <weir/actors/operators/changes/error_hold.hpp>
#include <weir/actors/operators/keyed_state.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/wire/columns.hpp>
#include <weir/state/keyed/keyed_store.hpp>

#include <algorithm>
#include <deque>

namespace weir {
namespace {

class net_changes_stage final : public stream_operator {
public:
  explicit net_changes_stage(operator_context& context) : context_{context} { start_gathering(); }

  step restore(restored_state& from) override {
    hold_.restore(from);
    co_await compact_all(context_, hold_);
    hold_.review();
    if (hold_.holds()) earliest_ = start_of_time;
  }

  step on_batch(std::size_t input, const batch& rows) override {
    for (const record& each : rows.records) {
      if (input == errors_input) {
        hold_.count_error(each);
        continue;
      }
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
    co_await compact_all(context_, retractions(), hold_);
  }

  step on_frontier(std::span<const frontier> inputs) override {
    return least_of(inputs).watermark == end_of_time ? finish() : step{};
  }

  [[nodiscard]] timestamp output_watermark(std::span<const frontier> inputs) const override {
    return std::min(inputs[0].watermark, earliest_);
  }

  step on_barrier() override {
    seal();
    hold_.review();
    holds_ = hold_.holds();
    const bool retracts = retractions().size() > 0;
    if (retracts) {
      for (const held_block& listed : additions_) {
        cancel(decode_batch(listed->bytes));
        co_await compact_all(context_, retractions(), hold_);
      }
      co_await emit_retractions();
    }
    for (; !additions_.empty(); additions_.pop_front()) {
      const batch added = decode_batch(additions_.front()->bytes);
      for (record each : added.records) {
        if (retracts) each.count -= take_cancelled(each);
        if (each.count > 0) emit(each);
      }
      co_await context_.room();
      co_await compact_all(context_, retractions(), hold_);
    }
    if (retracts) start_gathering();
    co_await hold_.release();
    if (!hold_.holds()) earliest_ = end_of_time;
  }

  void save(snapshot& to) override { hold_.save(to); }

  [[nodiscard]] std::size_t state_rows() const override { return hold_.size(); }

  [[nodiscard]] std::string trouble() const override {
    return hold_.standing().empty()
               ? ""
               : "it publishes nothing until a change takes back an error: " + hold_.standing();
  }

private:
  static constexpr std::size_t errors_input = 1;

  step finish() {
    co_await on_barrier();
    if (!hold_.standing().empty()) throw error{errc::bad_input, hold_.standing()};
  }

  void emit(const record& change) { holds_ ? hold_.hold(change) : context_.out().add(change); }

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
      emit({from_nanos(counts.time), made_rank, next->key.data(),
            static_cast<std::uint32_t>(next->key.size()), 0, counts.cancelled - counts.retracted});
      if (context_.full()) co_await context_.room();
    }
  }

  operator_context& context_;
  batch_builder unsealed_;
  std::deque<held_block> additions_;
  std::optional<keyed_store> retractions_;
  timestamp earliest_ = end_of_time;
  error_hold hold_{context_};
  /// During a barrier: the changes go to `hold_`.
  bool holds_ = false;
};

} // namespace

stream_id add_net_changes(plan& job, const std::string& name, stream_id from,
                          std::optional<stream_id> errors) {
  stream_info result = job.stream(from);
  result.name = name;
  result.in_order = true;
  const auto make = [](operator_context& context) {
    return std::make_unique<net_changes_stage>(context);
  };
  std::vector<edge> inputs{{.from = from, .route = routing::global}};
  if (errors) inputs.push_back({.from = *errors, .route = routing::global});
  // Without errors it holds nothing at a barrier, so it has no state to find again.
  const operator_spec spec{.make = make,
                           .stateful = errors.has_value(),
                           .changelog_inputs = {0, 1},
                           .align = {.enabled = false}};
  return job.add({.name = name,
                  .type = "net_changes",
                  .inputs = std::move(inputs),
                  .outputs = {std::move(result)},
                  .spec = spec,
                  .parallelism = 1});
}

bool is_net(const plan& job, stream_id changes) {
  const stage& last = job.stages()[changes.stage];
  return last.type == "net_changes" || (last.type == "view" && is_net(job, last.inputs[0].from));
}

} // namespace weir
