// A bolt runs inside the operator of `process`, which gives it keyed state and timers. This class
// wraps that one, and adds ticks and the fate of each tuple.
//
// With acking, a tuple that the bolt holds is pending at its spout, which replays it after a
// rollback. Without, it is part of the bolt's snapshot and is executed again after a restore.

#include <weir/actors/topology/bolt.hpp>

#include <weir/actors/operators/process/process.hpp>
#include <weir/actors/topology/tuple_router.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/time_text.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

constexpr const char* bolt_part = "bolt";

struct bolt_setup {
  component_definition bolt;
  std::vector<bolt_input> inputs;
  std::optional<acking_options> acking;
  std::size_t stage = 0;
};

/// Whether the job is at fault, so that no other try of the tuple could help.
bool is_about_the_job(const std::exception& cause) {
  const auto* own = dynamic_cast<const error*>(&cause);
  return own != nullptr &&
         (own->code() == errc::invalid_job || own->code() == errc::incompatible_state ||
          own->code() == errc::damaged_state || own->code() == errc::internal);
}

class bolt_operator final : public stream_operator, private detail::bolt_scope {
public:
  bolt_operator(operator_context& context, std::shared_ptr<const bolt_setup> setup)
      : context_{context}, setup_{std::move(setup)}, router_{context, setup_->bolt, setup_->stage},
        logic_{std::get<detail::bolt_definition>(setup_->bolt.logic).make()} {
    if (setup_->acking) acks_.emplace(context, router_.ports());
    if (setup_->bolt.tick_every) tick_at_ = shifted(context.now(), *setup_->bolt.tick_every);
    std::vector<key_columns> keys;
    for (const bolt_input& input : setup_->inputs)
      keys.push_back(input.key.value_or(key_columns{}));
    process_ = make_process_operator(context,
                                     {.outputs = std::vector<schema>(router_.ports()),
                                      .make = [this] { return std::make_unique<calls>(*this); },
                                      .separates_null_keys = false},
                                     std::move(keys));
  }

  step restore(restored_state& from) override {
    co_await process_->restore(from);
    for (const snapshot* each : from.snapshots) {
      const state_part* part = each->find(bolt_part);
      WEIR_ASSERT(part != nullptr);
      cell_reader cells{part->data};
      latest_ = std::max(latest_, cells.next().time());
      const bool had_ended = cells.next().integer() != 0;
      ended_ = had_ended && (ended_ || each == from.snapshots.front());
      while (!cells.done()) co_await execute_again(cells, from);
    }
    if (ended_) tick_at_ = end_of_time;
  }

  step on_batch(std::size_t input, const batch& rows) override {
    co_await process_->on_batch(input, rows);
    flush_acks();
  }

  step on_frontier(std::span<const frontier> inputs) override {
    co_await process_->on_frontier(inputs);
    if (const timestamp reached = least_of(inputs).watermark; reached != end_of_time) {
      watermark_ = reached;
      latest_ = std::max(latest_, reached);
    } else if (!std::exchange(ended_, true)) {
      finish();
    }
    flush_acks();
  }

  [[nodiscard]] std::optional<timestamp> next_timer() const override {
    const timestamp due =
        std::min({process_->next_timer().value_or(end_of_time), tick_at_, next_expiry()});
    return due == end_of_time ? std::nullopt : std::optional{due};
  }

  step on_timer(timestamp now) override {
    co_await process_->on_timer(now);
    if (tick_at_ <= now) {
      tick_at_ = shifted(now, *setup_->bolt.tick_every);
      tick();
    }
    while (next_expiry() <= now) {
      newest_expired_ = held_.begin()->first;
      fail(newest_expired_, fmt::format("it neither acked nor failed a tuple within {}",
                                        format_duration(setup_->acking->timeout)));
    }
    flush_acks();
  }

  void save(snapshot& to) override {
    process_->save(to);
    byte_buffer cells;
    row_writer{cells}.time(latest_).integer(ended_ ? 1 : 0);
    for (const auto& [handle, each] : held_) {
      if (acks_) break;
      // What it emits when it is executed again must not be late.
      row_writer{cells}.time(std::max(each.time, watermark_)).text(each.row);
      row_writer{cells}.integer(static_cast<std::int64_t>(each.input)).integer(hash_of(each));
    }
    to.parts.push_back({.name = bolt_part, .data = std::string{cells.view()}});
  }

  [[nodiscard]] std::size_t state_rows() const override {
    return process_->state_rows() + held_.size();
  }

  void count(counters& into) const override {
    if (acks_) into["failed"] = failed_;
  }

private:
  class calls final : public detail::process_logic {
  public:
    explicit calls(bolt_operator& bolt) : bolt_{bolt} {}

    void on_record(std::size_t input, row_view row, detail::process_scope& scope) override {
      bolt_.enter(scope.time, bolt_.setup_->inputs[input].key ? &scope : nullptr);
      bolt_.execute(input, row);
    }

    void on_timer(const timer& fired, detail::process_scope& scope) override {
      bolt_.enter(scope.time, &scope);
      bolt_.logic_->on_timer(fired, bolt_);
    }

  private:
    bolt_operator& bolt_;
  };

  struct held {
    tuple_trees trees;
    timestamp expires = end_of_time;

    // Only without acking.
    std::size_t input = 0;
    timestamp time = {};
    std::string row = {};
  };

  // What the runtime calls.

  void enter(timestamp time, detail::process_scope* keyed) {
    time_ = time;
    latest_ = std::max(latest_, time);
    keyed_ = keyed;
    in_hand_.reset();
    held_as_.reset();
    trees_.clear();
  }

  void execute(std::size_t input, row_view row) {
    input_ = input;
    in_hand_ = row;
    failure_.reset();
    cell_reader cells = row.cells();
    cells.skip(1);
    for_each_packed<tree_edge>(cells.next(), [&](tree_edge edge) { trees_.push_back(edge); });
    try {
      logic_->execute(row_view{cells.rest()}, setup_->inputs[input].columns, *this);
    } catch (const std::exception& cause) {
      if (!acks_ || is_about_the_job(cause)) throw;
      failure_ = cause.what();
    } catch (...) {
      if (!acks_) throw;
      failure_ = "it threw something that is not a std::exception";
    }
    if (held_as_) {
      if (failure_) fail(held_as_, *failure_);
    } else if (failure_) {
      report_failure(trees_, *failure_);
    } else if (acks_) {
      acks_->ack(trees_);
    }
  }

  step execute_again(cell_reader& saved, restored_state& from) {
    const timestamp time = saved.next().time();
    const row_view row{saved.next().bytes};
    const auto input = static_cast<std::size_t>(saved.next().integer());
    const auto hash = static_cast<key_hash>(saved.next().integer());
    if (!context_.owns(hash)) co_return;
    batch_builder one;
    if (auto& upgrade = from.upgrades.at(input)) {
      upgrade->apply(row, one.row());
    } else {
      one.row().cells(row);
    }
    one.finish_row(time);
    batch rows = one.take();
    rows.records[0].hash = hash;
    co_await on_batch(input, rows);
  }

  /// Says who inherits the tuple after a rescale. One without a key gets a key group of this
  /// instance.
  [[nodiscard]] key_hash hash_of(const held& tuple) const {
    const std::optional<key_columns>& key = setup_->inputs[tuple.input].key;
    if (key) return key->empty() ? 0 : hash_key(row_view{tuple.row}, *key);
    const std::size_t group = (instance() * key_groups + instances() - 1) / instances();
    return static_cast<key_hash>(group << (32 - key_group_bits));
  }

  void tick() {
    enter(latest_, nullptr);
    logic_->tick(*this);
  }

  void finish() {
    tick_at_ = end_of_time;
    tick();
    if (!acks_ && !held_.empty()) {
      throw error{errc::invalid_job,
                  fmt::format("the input has ended, and it has neither acked nor failed {} of the "
                              "tuples that it holds; ack or fail them in tick()",
                              held_.size())};
    }
    // The spouts have ended, so they have resolved these already.
    held_.clear();
  }

  [[nodiscard]] timestamp next_expiry() const {
    return held_.empty() ? end_of_time : held_.begin()->second.expires;
  }

  void report_failure(const tuple_trees& trees, std::string_view reason) {
    if (!acks_) throw error{errc::operator_failed, fmt::format("it failed a tuple: {}", reason)};
    ++failed_;
    acks_->fail(trees, fmt::format("bolt '{}': {}", setup_->bolt.name, reason));
  }

  void flush_acks() {
    if (acks_) acks_->flush();
  }

  // What the bolt calls.

  [[nodiscard]] std::size_t instance() const override { return context_.instance(); }
  [[nodiscard]] std::size_t instances() const override { return context_.instances(); }
  [[nodiscard]] timestamp now() const override { return context_.now(); }
  [[nodiscard]] std::size_t input() const override { return input_; }
  [[nodiscard]] timestamp time() const override { return time_; }

  detail::process_scope& keyed() override {
    if (keyed_ != nullptr) return *keyed_;
    throw error{errc::invalid_job, "state and timers need a key, which a tick does not have, and a "
                                   "tuple only under a fields or global grouping"};
  }

  void emit(const detail::stream_key& key, row_view tuple, const emit_options& how) override {
    const std::optional<std::size_t> stream = setup_->bolt.find_stream(key);
    if (!stream) return;
    anchors_.clear();
    if (how.anchors) {
      for (const held_tuple each : *how.anchors) anchor_to(each);
    } else if (held_as_) {
      anchor_to(*held_as_);
    } else if (!trees_.empty()) {
      anchors_.push_back(&trees_);
    }
    router_.emit(
        {.stream = *stream, .cells = tuple, .time = time_, .to = how.to, .anchors = anchors_});
  }

  void anchor_to(held_tuple which) {
    if (const auto found = held_.find(which); found != held_.end()) {
      anchors_.push_back(&found->second.trees);
    } else if (which > newest_expired_ && !ended_) {
      throw error{errc::invalid_job,
                  "it anchors a tuple to one that it has already acked or failed; emit first"};
    }
  }

  held_tuple hold() override {
    if (held_as_) return *held_as_;
    held added{.trees = trees_, .input = input_, .time = time_};
    const row_view row = tuple_in_hand();
    if (acks_) {
      added.expires = shifted(now(), setup_->acking->timeout);
    } else {
      added.row = row.bytes();
    }
    held_as_ = held_tuple{++holds_};
    held_.emplace_hint(held_.end(), *held_as_, std::move(added));
    return *held_as_;
  }

  void ack(held_tuple which) override {
    const auto released = held_.extract(which);
    if (released && acks_) acks_->ack(released.mapped().trees);
  }

  void fail(std::optional<held_tuple> which, std::string_view reason) override {
    if (!which) {
      tuple_in_hand();
      failure_ = reason;
    } else if (const auto released = held_.extract(*which)) {
      report_failure(released.mapped().trees, reason);
    }
  }

  row_view tuple_in_hand() {
    if (in_hand_) return *in_hand_;
    throw error{errc::invalid_job, "a tick or timer has no tuple in hand to hold or fail"};
  }

  operator_context& context_;
  std::shared_ptr<const bolt_setup> setup_;
  tuple_router router_;
  std::optional<ack_writer> acks_;
  std::unique_ptr<detail::bolt_logic> logic_;
  std::unique_ptr<stream_operator> process_;

  /// Oldest first.
  std::map<held_tuple, held> held_;
  std::uint64_t holds_ = 0;
  held_tuple newest_expired_{};

  timestamp tick_at_ = end_of_time;
  timestamp watermark_ = start_of_time;
  timestamp latest_ = start_of_time;
  bool ended_ = false;
  std::uint64_t failed_ = 0;

  // The call in progress.
  timestamp time_;
  detail::process_scope* keyed_ = nullptr;
  std::size_t input_ = 0;
  std::optional<row_view> in_hand_;
  tuple_trees trees_;
  std::optional<held_tuple> held_as_;
  std::optional<std::string> failure_;
  std::vector<tuple_trees*> anchors_;
};

} // namespace

operator_spec bolt_spec(const component_definition& bolt, std::vector<bolt_input> inputs,
                        std::optional<acking_options> acking, std::size_t stage) {
  auto setup =
      std::make_shared<const bolt_setup>(bolt_setup{bolt, std::move(inputs), acking, stage});
  return {.make =
              [setup](operator_context& context) {
                return std::make_unique<bolt_operator>(context, setup);
              },
          .stateful = true,
          // No tuple waits for a watermark.
          .align = {.enabled = false}};
}

} // namespace weir
