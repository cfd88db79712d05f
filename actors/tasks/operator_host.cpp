#include <weir/actors/tasks/operator_host.hpp>

#include <weir/actors/channels/inlets.hpp>
#include <weir/actors/channels/outlets.hpp>
#include <weir/actors/tasks/hot_key_sampler.hpp>
#include <weir/actors/tasks/result_backlog.hpp>
#include <weir/actors/tasks/task_core.hpp>

#include <algorithm>

namespace weir {
namespace {

constexpr const char* watermarks_part = ".watermarks";

bool ranges_overlap(std::size_t one, std::size_t of_one, std::size_t other, std::size_t of_other) {
  for (std::size_t group = 0; group < key_groups; ++group) {
    if (owner_of_group(group, of_one) == one && owner_of_group(group, of_other) == other)
      return true;
  }
  return false;
}

restored_state state_for(const task_place& place, const stage_state* stored) {
  const std::vector<edge>& inputs = place.own_stage().inputs;
  restored_state state{.upgrades = std::vector<std::optional<projection>>(inputs.size())};
  if (stored == nullptr) return state;
  state.rescaled = stored->snapshots.size() != place.instances();
  for (std::size_t earlier = 0; earlier < stored->snapshots.size(); ++earlier) {
    if (ranges_overlap(earlier, stored->snapshots.size(), place.instance, place.instances())) {
      state.snapshots.push_back(&stored->snapshots[earlier]);
    }
  }
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    state.upgrades[input] =
        upgrade_between(stored->inputs.at(input), place.job().stream(inputs[input].from).columns);
  }
  return state;
}

class operator_host final : public operator_mailbox, private operator_context {
public:
  operator_host(task_place place, std::size_t memory, std::shared_ptr<const checkpoint> restored)
      : operator_context{place.limits(), place.own_stage().outputs.size(), place.instance,
                         place.instances()},
        core_{std::move(place), memory}, inlets_{core_.place(), core_.blocks(), restored.get()},
        outlets_{core_.place()}, backlog_{core_.place(), core_.blocks()}, restored_{std::move(
                                                                              restored)} {}

  void open() override {
    logic_ = spec().make(*this);
    life_ = run();
    life_.rethrow_failure();
  }

  bool fail(const error& cause) override { return core_.fail(cause); }

  void on(start /*unused*/) override {}

  void on(frame arrived) override {
    inlets_.accept(std::move(arrived));
    core_.acknowledge_recorded(inlets_);
    proceed();
  }

  void on(credit returned) override {
    outlets_.on_credit(returned);
    proceed();
  }

  void on(blocks_spilled answer) override {
    core_.on(std::move(answer));
    proceed();
  }

  void on(wake timer) override {
    core_.on(timer);
    may_fire_timer_ = mailbox_read_ = true;
    if (waiting_for_ == wait::input) flush();
    proceed();
  }

  void on(report_wanted /*unused*/) override { report(); }

private:
  enum class wait : std::uint8_t { input, credit, credit_and_memory };

  struct running_step {
    duration blocked_before{0};
    std::size_t sent_bytes = 0;

    /// The rows that it is working on if they are routed by key, that key, and the reports since.
    const batch* keyed = nullptr;
    const key_columns* key = nullptr;
    std::size_t reports = 0;
  };

  /// Stops the main loop until the next message.
  struct next_message : std::suspend_always {
    operator_host* host;

    void await_suspend(std::coroutine_handle<> loop) const {
      host->waiter_ = loop;
      host->waiting_for_ = wait::input;
    }
  };

  [[nodiscard]] const operator_spec& spec() const {
    return std::get<operator_spec>(core_.place().own_stage().spec);
  }

  /// The whole life of the instance.
  step run() {
    co_await restore();
    for (;;) {
      after_step();
      core_.apply_spill();
      while (const std::optional<barrier> cut = inlets_.overtaking()) {
        inlets_.record(take_snapshot(*cut));
        core_.acknowledge_recorded(inlets_);
      }
      if (must_pause()) {
        between_steps_ = true;
        co_await within_budget();
        between_steps_ = false;
        if (inlets_.overtaking()) continue;
      }
      if (!backlog_.empty()) send_from_backlog();
      if (timer_is_due()) {
        co_await logic_->on_timer(now());
      } else if (const frame* next = next_frame()) {
        running_ = running_step{.blocked_before = outlets_.blocked_time()};
        if (next->rows) co_await logic_->on_batch(next->input, observed(*next));
        running_.value().keyed = nullptr;
        note_state_size();
        if (inlets_.finish()) co_await logic_->on_frontier(inlets_.frontiers());
        running_.reset();
        if (const std::optional<barrier> cut = inlets_.take_aligned()) {
          while ((cut->last || cut->stops) && !backlog_.empty()) {
            send_from_backlog();
            co_await within_budget();
          }
          co_await logic_->on_barrier();
          core_.acknowledge(take_snapshot(*cut));
        }
      } else {
        if (std::exchange(stepped_, false)) flush_soon();
        co_await next_message{{}, this};
        continue;
      }
      stepped_ = true;
      if (core_.owes_report()) report();
    }
  }

  /// More input may be in the mailbox, so the flush goes behind it and batches fill up. After a
  /// large batch more is surely on its way, and a short wait spares the next stage many wake-ups.
  void flush_soon() {
    constexpr duration linger = std::chrono::milliseconds{4};
    if (!std::exchange(had_large_batch_, false) || inlets_.unaligned()) return core_.nudge();
    core_.set_alarm(linger);
  }

  step restore() {
    const std::shared_ptr<const checkpoint> from = std::move(restored_);
    const stage_state* stored =
        spec().stateful ? stored_state_of(from.get(), core_.place().own_stage()) : nullptr;
    restored_state state = state_for(core_.place(), stored);
    co_await logic_->restore(state);
    if (stored == nullptr) co_return;
    backlog_.restore(*stored);
    for (std::size_t input = 0; input < inlets_.frontiers().size(); ++input) {
      timestamp least = end_of_time;
      for (const snapshot* each : state.snapshots)
        least = std::min(least, stored_watermark(*each, input));
      if (may_hear_few(core_.place().own_stage().inputs[input]))
        least = least_watermark(*stored, input);
      inlets_.raise(input, least);
    }
    co_await logic_->on_frontier(inlets_.frontiers());
    stepped_ = true;
  }

  /// An unaligned barrier may be in the mailbox, so then the whole of it is read between frames.
  const frame* next_frame() {
    if (inlets_.unaligned() && !mailbox_read_) return nullptr;
    const frame* next = inlets_.next();
    if (next != nullptr) mailbox_read_ = false;
    return next;
  }

  const batch& observed(const frame& next) {
    core_.status().rows_in += next.rows->records.size();
    had_large_batch_ = next.rows->records.size() >= 1024;
    const edge& input = core_.place().own_stage().inputs[next.input];
    if (input.route == routing::by_key && !input.key.empty()) {
      hot_keys_.observe(*next.rows, input.key, core_.status());
      running_.value().keyed = next.rows.get();
      running_.value().key = &input.key;
    }
    return *next.rows;
  }

  /// Only between steps does the logic's promise cover all that it has emitted.
  void after_step() {
    const std::span<const frontier> inputs = inlets_.frontiers();
    promised_ = {logic_->output_watermark(inputs), least_of(inputs).loaded};
    note_state_size();
  }

  void note_state_size() {
    instance_status& status = core_.status();
    status.state_rows = logic_->state_rows() + backlog_.rows();
    status.peak_state_rows = std::max(status.peak_state_rows, status.state_rows);
  }

  bool must_pause() {
    for (std::size_t port = 0; port < ports().size(); ++port) {
      if (full(port)) return true;
    }
    return outlets_.blocked() || core_.blocks().must_wait();
  }

  /// A timer fires at most once for each wake, so one that is always due cannot starve the mailbox.
  bool timer_is_due() {
    const std::optional<timestamp> due = ended_ ? std::nullopt : logic_->next_timer();
    if (!due) return false;
    const timestamp current = now();
    if (*due <= current && std::exchange(may_fire_timer_, false)) return true;
    core_.set_alarm(std::max(*due, current) - current);
    return false;
  }

  [[nodiscard]] bool puts_off_results() const {
    return running_ &&
           backlog_.takes(running_->sent_bytes, outlets_.blocked_time() - running_->blocked_before);
  }

  void send_from_backlog() {
    forward(backlog_.pop(), 0);
    stepped_ = true;
  }

  void send_ports() {
    if (puts_off_results() && !out().empty()) {
      core_.status().state_rows += out().rows();
      backlog_.push(out().take(), promised_);
      core_.spill_if_needed();
    }
    for (std::size_t port = 0; port < ports().size(); ++port) {
      if (out(port).empty()) continue;
      core_.status().rows_out += out(port).rows();
      if (running_)
        running_->sent_bytes += out(port).byte_size() + out(port).rows() * sizeof(record);
      outlets_.send(port, out(port).take());
    }
  }

  void flush(std::optional<barrier> cut = std::nullopt) {
    send_ports();
    outlets_.advance(backlog_.limit(promised_));
    if (cut) outlets_.send_barrier(*cut);
    outlets_.dispatch();
  }

  /// In the middle of a step. A `flush` follows when the task runs out of input.
  void flush_full() {
    send_ports();
    outlets_.advance(backlog_.limit(promised_));
    outlets_.dispatch_full();
  }

  task_snapshot take_snapshot(barrier cut) {
    after_step();
    flush(cut);
    ended_ = cut.last;
    snapshot state;
    if (spec().stateful) {
      byte_buffer watermarks;
      for (const frontier& input : inlets_.frontiers())
        row_writer{watermarks}.time(input.watermark);
      state.parts.push_back({.name = watermarks_part, .data = std::string{watermarks.view()}});
      logic_->save(state);
      backlog_.save(state);
    }
    update_status();
    return core_.stamp(cut.id, std::move(state));
  }

  void update_status() {
    instance_status& status = core_.status();
    status.watermark = least_of(inlets_.frontiers()).watermark;
    status.blocked = outlets_.blocked_time();
    status.counters.clear();
    logic_->count(status.counters);
    status.trouble = logic_->trouble();
  }

  void report() {
    if (running_ && running_->keyed != nullptr && ++running_->reports == 2)
      hot_key_sampler::inspect(*running_->keyed, *running_->key, core_.status());
    update_status();
    core_.report();
  }

  bool may_proceed() {
    if (waiting_for_ == wait::credit_and_memory) core_.apply_spill();
    if (waiting_for_ == wait::input) return true;
    const bool holds_barrier = inlets_.overtaking().has_value();
    if (holds_barrier && between_steps_) return true;
    const bool has_room =
        !outlets_.blocked() || puts_off_results() || (holds_barrier && outlets_.may_overdraw());
    return has_room && (waiting_for_ == wait::credit || !core_.blocks().must_wait());
  }

  void proceed() {
    if (!may_proceed()) return;
    core_.busy_with([&] { std::exchange(waiter_, {}).resume(); });
    life_.rethrow_failure();
  }

  bool suspend(std::coroutine_handle<> waiter, bool may_move_blocks) override {
    flush_full();
    if (core_.owes_report()) report();
    waiter_ = waiter;
    waiting_for_ = may_move_blocks ? wait::credit_and_memory : wait::credit;
    return !may_proceed();
  }

  void forward(const batch& rows, std::size_t port) override {
    send_ports();
    core_.status().rows_out += rows.records.size();
    outlets_.send(port, rows);
    flush_full();
  }

  void send_back(std::size_t stage, std::size_t instance, batch&& rows) override {
    WEIR_ASSERT(core_.place().job().stages().at(stage).takes_feedback);
    core_.actors().send(source_address{core_.place().address_of(stage, instance)},
                        feedback{std::make_shared<const batch>(std::move(rows))});
  }

  [[nodiscard]] std::vector<bool> receivers(std::size_t port) const override {
    std::vector<bool> is_local;
    for (const node_id node : outlets_.nodes_behind(port))
      is_local.push_back(node == core_.place().self().node);
    return is_local;
  }

  block_manager& blocks() override { return core_.blocks(); }
  [[nodiscard]] timestamp now() const override { return core_.actors().wall_clock(); }

  task_core core_;
  inlets inlets_;
  outlets outlets_;
  result_backlog backlog_;
  std::shared_ptr<const checkpoint> restored_;
  std::unique_ptr<stream_operator> logic_;
  hot_key_sampler hot_keys_;

  frontier promised_;
  std::optional<running_step> running_;
  bool stepped_ = false;
  bool had_large_batch_ = false;
  bool may_fire_timer_ = false;
  bool mailbox_read_ = true;
  bool between_steps_ = false;
  bool ended_ = false;

  /// The innermost step that is stopped, and why.
  std::coroutine_handle<> waiter_;
  wait waiting_for_ = wait::input;

  /// Last, so that a step that is stopped is destroyed before what it refers to.
  step life_;
};

} // namespace

std::unique_ptr<operator_mailbox> make_operator_host(task_place place, std::size_t memory,
                                                     std::shared_ptr<const checkpoint> restored) {
  return std::make_unique<operator_host>(std::move(place), memory, std::move(restored));
}

timestamp stored_watermark(const snapshot& stored, std::size_t input) {
  const state_part* part = stored.find(watermarks_part);
  WEIR_ASSERT(part != nullptr);
  return row_view{part->data}[input].time();
}

timestamp least_watermark(const stage_state& stored, std::size_t input) {
  timestamp least = end_of_time;
  for (const snapshot& each : stored.snapshots)
    least = std::min(least, stored_watermark(each, input));
  return least;
}

void rewind_stored_watermark(snapshot& stored, std::size_t input, timestamp to) {
  for (state_part& part : stored.parts) {
    if (part.name != watermarks_part) continue;
    byte_buffer lowered;
    cell_reader cells{part.data};
    for (std::size_t index = 0; !cells.done(); ++index) {
      const timestamp was = cells.next().time();
      row_writer{lowered}.time(index == input && was != end_of_time ? std::min(was, to) : was);
    }
    part.data = lowered.view();
  }
}

} // namespace weir
