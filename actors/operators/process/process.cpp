#include <weir/actors/operators/process/process.hpp>

#include <weir/actors/operators/process/user_state.hpp>
#include <weir/serialization/base/error.hpp>

namespace weir {
namespace {

/// A row with the number of rows that have had a null in their key.
constexpr const char* keyless_part = "keyless";

class process_operator final : public stream_operator {
public:
  process_operator(operator_context& context, const process_definition& definition,
                   std::vector<key_columns> keys)
      : context_{context}, keys_{std::move(keys)}, ordered_{definition.ordered},
        separates_null_keys_{definition.separates_null_keys}, waiting_{context.blocks(), "waiting",
                                                                       keyed_options_for(context)} {
    members_ = states_of([&] { logic_ = definition.make(); });
    scope_.state = &*state_;
    scope_.wall_clock = [&context] { return context.now(); };
    for (std::size_t port = 0; port < definition.outputs.size(); ++port)
      scope_.outputs.push_back(&context.out(port));
  }

  step restore(restored_state& from) override {
    keyed_restore rules = keyed_restore_for(context_, from);
    state_->restore(rules);
    for (const auto& member : members_) state_->declare(*member);
    for (const snapshot* each : from.snapshots) {
      if (const state_part* part = each->find(keyless_part))
        keyless_rows_ = std::max(keyless_rows_, row_view{part->data}[0].integer());
    }
    if (std::any_of(from.upgrades.begin(), from.upgrades.end(),
                    [](const auto& each) { return each.has_value(); })) {
      rules.rewrite = [&from](std::string_view /*key*/, std::string_view held, byte_buffer& to) {
        auto& upgrade = from.upgrades.at(input_of(held));
        if (!upgrade) return to.append(held);
        upgrade->apply(row_of(held), row_writer{to});
        to.push_back(held.back());
      };
    }
    waiting_.restore(rules);
    co_await catch_breath();
  }

  step on_batch(std::size_t input, const batch& rows) override {
    for (const record& each : rows.records) {
      if (ordered_) {
        hold(input, each);
      } else {
        deliver(input, each, each.row());
      }
      if (needs_breath()) co_await catch_breath();
    }
    co_await catch_breath();
  }

  step on_frontier(std::span<const frontier> inputs) override {
    scope_.watermark = least_of(inputs).watermark;
    const bool ending = scope_.watermark == end_of_time;
    if (!ending) latest_ = std::max(latest_, scope_.watermark);
    co_await run_event_time(ending);
    if (ending) {
      // Nothing else would ever fire them. Any like them that they set are dropped with the state.
      for (std::size_t left = state_->queued(); left > 0; --left) {
        fire(timer_clock::processing_time);
        if (needs_breath()) co_await catch_breath();
      }
      co_await run_event_time(true);
      state_.emplace(context_);
    }
    co_await catch_breath();
  }

  [[nodiscard]] std::optional<timestamp> next_timer() const override {
    const timestamp due = state_->next_due(timer_clock::processing_time);
    return due == end_of_time ? std::nullopt : std::optional{due};
  }

  step on_timer(timestamp now) override {
    // Bounded, so that a timer which keeps setting itself for now cannot shut out the input.
    for (std::size_t left = state_->queued(); left > 0 && next_timer().value_or(end_of_time) <= now;
         --left) {
      fire(timer_clock::processing_time);
      if (needs_breath()) co_await catch_breath();
    }
    co_await run_event_time(false);
    co_await catch_breath();
  }

  void save(snapshot& to) override {
    state_->save(to);
    waiting_.save(to);
    bytes_.clear();
    row_writer{bytes_}.integer(keyless_rows_);
    to.parts.push_back({.name = keyless_part, .data = std::string{bytes_.view()}});
  }

  [[nodiscard]] std::size_t state_rows() const override {
    return waiting_.size() + state_->entries();
  }

private:
  // A row that waits is followed by one byte that says which input it came from.
  static std::size_t input_of(std::string_view held) {
    return static_cast<unsigned char>(held.back());
  }
  static row_view row_of(std::string_view held) {
    return row_view{held.substr(0, held.size() - 1)};
  }

  void hold(std::size_t input, const record& row) {
    bytes_.clear();
    bytes_.append(row.row().bytes());
    bytes_.push_back(static_cast<char>(input));
    waiting_.push(row.time, row.rank, row.hash, bytes_.view());
  }

  /// Delivers the rows and fires the timers that the watermark has passed; rows first at one
  /// instant.
  step run_event_time(bool ending) {
    // At the end of the input every timer is due, so one that always sets another would never stop.
    const std::size_t most_in_a_row = 1'000'000 + 1'000 * (state_->queued() + waiting_.size());
    for (std::size_t in_a_row = 0;;) {
      const timestamp next_timer = state_->next_due(timer_clock::event_time);
      if (std::min(next_timer, waiting_.next_time()) >= scope_.watermark) break;
      if (const auto row = waiting_.pop_through(next_timer)) {
        deliver(input_of(row->row().bytes()), *row, row_of(row->row().bytes()));
        in_a_row = 0;
      } else if (ending && ++in_a_row > most_in_a_row) {
        throw error{errc::invalid_job,
                    "its timers keep setting new ones after the input has ended; "
                    "set none when input_ended() is true"};
      } else {
        fire(timer_clock::event_time);
      }
      if (needs_breath()) co_await catch_breath();
    }
  }

  void enter(key_hash hash, row_view key, timestamp time) {
    scope_.key = key;
    scope_.time = time;
    scope_.input_ended = scope_.watermark == end_of_time && waiting_.empty() && time >= latest_;
    latest_ = std::max(latest_, time);
    state_->select(hash, key, time);
  }

  void deliver(std::size_t input, const record& about, row_view row) {
    bytes_.clear();
    write_key(row, keys_[input], row_writer{bytes_});
    // A cell beyond the key's own makes it unlike any other, and the logic never reads it.
    if (is_keyless(about.hash)) row_writer{bytes_}.integer(++keyless_rows_);
    enter(about.hash, row_view{bytes_.view()}, about.time);
    logic_->on_record(input, row, scope_);
    if (is_keyless(about.hash)) state_->release_key();
  }

  [[nodiscard]] bool is_keyless(key_hash hash) const {
    return separates_null_keys_ && has_null(hash);
  }

  void fire(timer_clock clock) {
    const auto due = state_->take_due(clock);
    if (!due) return;
    // A wall-clock timer has no event time of its own, so it takes one that is not late.
    const timestamp current = scope_.watermark == end_of_time ? latest_ : scope_.watermark;
    enter(due->hash, due->key, clock == timer_clock::event_time ? due->due : current);
    logic_->on_timer(due->fired, scope_);
    if (is_keyless(due->hash)) state_->release_key();
  }

  bool is_full() const {
    for (std::size_t port = 0; port < scope_.outputs.size(); ++port) {
      if (context_.full(port)) return true;
    }
    return false;
  }

  bool needs_breath() { return ++calls_ % 256 == 0 || is_full(); }

  step catch_breath() {
    if (is_full()) co_await context_.room();
    co_await compact_all(context_, *state_, waiting_);
  }

  operator_context& context_;
  std::unique_ptr<detail::process_logic> logic_;
  std::vector<key_columns> keys_;
  bool ordered_;
  bool separates_null_keys_;
  std::int64_t keyless_rows_ = 0;
  state_declarations members_;
  time_queue waiting_;
  std::optional<user_state> state_{std::in_place, context_};

  detail::process_scope scope_;
  timestamp latest_ = start_of_time;
  byte_buffer bytes_;
  std::size_t calls_ = 0;
};

} // namespace

std::unique_ptr<stream_operator> make_process_operator(operator_context& context,
                                                       const process_definition& definition,
                                                       std::vector<key_columns> keys) {
  return std::make_unique<process_operator>(context, definition, std::move(keys));
}

stream_id add_process(plan& job, const std::string& name, const process_definition& definition) {
  // Rows that wait are delivered in either order, so that may change between runs.
  stage added{.name = name, .type = "process"};
  describe_states(name, states_of([&] { definition.make(); }), added.settings);
  std::vector<key_columns> keys;
  for (const process_input& input : definition.inputs) {
    keys.push_back(job.columns_of(input.from, input.key, name));
    added.settings["key " + std::to_string(keys.size())] =
        describe_key(job.stream(input.from).columns, keys.back());
    added.inputs.push_back({.from = input.from, .route = routing::by_key, .key = keys.back()});
  }
  for (const schema& columns : definition.outputs) {
    added.outputs.push_back(
        {.name = added.outputs.empty() ? name : name + "." + std::to_string(added.outputs.size()),
         .columns = columns,
         .time_unit = job.stream(definition.inputs.at(0).from).time_unit});
  }
  added.spec = operator_spec{.make =
                                 [definition, keys](operator_context& context) {
                                   return make_process_operator(context, definition, keys);
                                 },
                             .stateful = true};
  return job.add(std::move(added));
}

} // namespace weir
