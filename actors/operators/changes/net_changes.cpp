// Additions are only listed, in the batches that they came in, and retractions are counted by row.
// So changes that take nothing back cost neither a look-up nor a copy, and additions keep their
// order.

#include <weir/actors/operators/changes/net_changes.hpp>

#include <weir/actors/operators/changes/batch_list.hpp>
#include <weir/actors/operators/changes/error_hold.hpp>
#include <weir/actors/operators/keyed_rows.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/state/keyed/keyed_store.hpp>

#include <algorithm>

namespace weir {
namespace {

class net_changes_stage final : public stream_operator {
public:
  net_changes_stage(operator_context& context, publishing when)
      : context_{context}, idle_{context, when} {
    start_gathering();
  }

  step restore(restored_state& from) override {
    hold_.restore(from);
    co_await compact_all(context_, hold_);
    hold_.review();
    if (hold_.holds()) earliest_ = start_of_time;
  }

  step on_batch(std::size_t input, const batch& rows) override {
    idle_.note(rows);
    if (input == errors_input) {
      for (const record& each : rows.records) hold_.count_error(each);
      return compact();
    }
    batch added{.storage = rows.storage};
    added.records.reserve(rows.records.size());
    keyed_.clear();
    for (const record& each : rows.records) {
      earliest_ = std::min(earliest_, each.time);
      if (each.count < 0) {
        keyed_.push_back({each, key_of(each)});
      } else {
        added.records.push_back(each);
      }
    }
    additions_.push(std::move(added));
    for (std::size_t index = 0; index < keyed_.size(); ++index) {
      fetch_ahead(index);
      const auto& [change, key] = keyed_[index];
      char* stored = retractions().edit(key, sizeof(tally)).data();
      store(stored, tally{load<tally>(stored).copies - change.count, to_nanos(change.time)});
    }
    return compact();
  }

  [[nodiscard]] std::optional<timestamp> next_timer() const override { return idle_.due(); }
  step on_timer(timestamp /*now*/) override { return on_barrier(); }

  step on_frontier(std::span<const frontier> inputs) override {
    return least_of(inputs).watermark == end_of_time ? finish() : step{};
  }

  [[nodiscard]] timestamp output_watermark(std::span<const frontier> inputs) const override {
    return std::min(inputs[0].watermark, earliest_);
  }

  step on_barrier() override {
    idle_.cancel();
    hold_.review();
    holds_ = hold_.holds();
    if (retractions().size() > 0) {
      // Once round the list, so that it stays in its order.
      for (std::size_t left = additions_.close(); left > 0; --left) {
        additions_.push(without_retracted(additions_.pop()));
        co_await compact();
      }
      co_await emit_retractions();
      start_gathering();
    }
    for (std::size_t left = additions_.close(); left > 0; --left) {
      const batch added = additions_.pop();
      if (holds_) {
        for (const record& each : added.records) hold_.hold(each);
      } else {
        context_.forward(added, 0);
      }
      co_await context_.room();
      co_await compact();
    }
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

  step compact() { return compact_all(context_, additions_, retractions(), hold_); }

  /// Of one row: how many copies were taken back, and when.
  struct tally {
    std::int64_t copies = 0;
    std::int64_t time = 0;
  };

  static state_key key_of(const record& change) { return {0, change.row().bytes()}; }

  keyed_store& retractions() { return retractions_.value(); }

  void start_gathering() {
    retractions_.emplace(context_.blocks(), "retractions", keyed_options_for(context_));
  }

  void fetch_ahead(std::size_t index) {
    constexpr std::size_t ahead = 16;
    if (index + ahead < keyed_.size()) retractions().prefetch(keyed_[index + ahead].key);
  }

  /// Cancels additions and retractions of one row against each other.
  batch without_retracted(batch added) {
    if (retractions().size() == 0) return added;
    keyed_.clear();
    for (const record& each : added.records) keyed_.push_back({each, key_of(each)});
    added.records.clear();
    for (std::size_t index = 0; index < keyed_.size(); ++index) {
      fetch_ahead(index);
      auto& [change, key] = keyed_[index];
      if (const std::optional<std::string_view> stored = retractions().get(key)) {
        auto left = load<tally>(stored->data());
        const std::int64_t cancelled = std::min(left.copies, change.count);
        left.copies -= cancelled;
        change.count -= cancelled;
        if (left.copies == 0) {
          retractions().erase(key);
        } else {
          store(retractions().edit(key, sizeof left).data(), left);
        }
      }
      if (change.count > 0) added.records.push_back(change);
    }
    return added;
  }

  step emit_retractions() {
    keyed_store::cursor rows = retractions().scan();
    while (const auto next = rows.next()) {
      const auto left = load<tally>(next->value.data());
      const record change{from_nanos(left.time),
                          made_rank,
                          next->key.data(),
                          static_cast<std::uint32_t>(next->key.size()),
                          0,
                          -left.copies};
      holds_ ? hold_.hold(change) : context_.out().add(change);
      if (context_.full()) co_await context_.room();
    }
  }

  operator_context& context_;
  idle_timer idle_;
  batch_list additions_{context_};
  std::vector<keyed_record> keyed_;
  std::optional<keyed_store> retractions_;
  timestamp earliest_ = end_of_time;
  error_hold hold_{context_};
  /// During a barrier: the changes go to `hold_`.
  bool holds_ = false;
};

} // namespace

stream_id add_net_changes(plan& job, const std::string& name, stream_id from,
                          std::optional<stream_id> errors, publishing when) {
  stream_info result = job.stream(from);
  result.name = name;
  result.in_order = true;
  const auto make = [when](operator_context& context) {
    return std::make_unique<net_changes_stage>(context, when);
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
