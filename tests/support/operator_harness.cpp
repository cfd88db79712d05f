#include <weir/tests/support/operator_harness.hpp>

#include <weir/actors/plan/layout.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/cell_text.hpp>
#include <weir/serialization/text/time_text.hpp>
#include <weir/state/stores/memory/memory_store.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>

namespace weir {
namespace {

/// One instance of an operator, with a host that has endless credit but pauses at every chance.
class hosted_operator final : public operator_context {
public:
  struct surroundings {
    tuning limits;
    std::size_t memory = 0;
    checkpoint_store* store = nullptr;
    const timestamp* clock = nullptr;
    std::function<void(std::size_t port, const batch&)> deliver;
  };

  hosted_operator(const stage& which, std::size_t instance, std::size_t instances, block_id first,
                  surroundings around)
      : operator_context{around.limits, which.outputs.size(), instance, instances},
        around_{std::move(around)}, blocks_{first, around_.memory},
        logic_{std::get<operator_spec>(which.spec).make(*this)} {}

  stream_operator& logic() { return *logic_; }

  void run(const step& work) {
    while (!work.done()) std::exchange(waiter_, {}).resume();
    work.rethrow_failure();
    flush(true);
  }

  void forward(const batch& rows, std::size_t port) override {
    flush(false);
    around_.deliver(port, rows);
  }

  block_manager& blocks() override { return blocks_; }
  [[nodiscard]] timestamp now() const override { return *around_.clock; }

private:
  bool suspend(std::coroutine_handle<> waiter, bool may_move_blocks) override {
    flush(may_move_blocks);
    waiter_ = waiter;
    return true;
  }

  void flush(bool may_move_blocks) {
    for (std::size_t port = 0; port < ports().size(); ++port) {
      if (!out(port).empty()) around_.deliver(port, out(port).take());
    }
    if (!may_move_blocks) return;
    const std::vector<block> excess = blocks_.begin_spill();
    if (!excess.empty()) blocks_.finish_spill(around_.store->spill(excess));
  }

  surroundings around_;
  block_manager blocks_;
  std::unique_ptr<stream_operator> logic_;
  std::coroutine_handle<> waiter_;
};

struct unread_source final : source_connector {
  [[nodiscard]] bool endless() const override { return false; }

  [[nodiscard]] std::unique_ptr<source_reader>
  open(const connector_context& /*context*/,
       std::span<const partition_position> /*stored*/) const override {
    throw error{errc::internal, "the inputs of a harness are fed by hand"};
  }
};

} // namespace

class operator_harness::world {
public:
  world(const plan& job, bool rough) : job_{job}, rough_{rough}, stages_(job.stages().size()) {
    start(nullptr);
  }

  void deliver(stream_id from, const batch& rows) {
    for (const record& each : rows.records) {
      const stream_info& stream = job_.stream(from);
      std::string cells = to_string(each.row());
      if (stream.changelog && stream.changelog->op == 0U) cells.erase(0, 2);
      if (stream.changelog) cells.insert(0, each.count < 0 ? "-," : "+,");
      const std::string line = harness_line(cells, each.time.time_since_epoch());
      if (!stream.changelog && each.count != 1)
        throw std::logic_error{
            fmt::format("'{}' carried the event {} with a count", stream.name, line)};
      if (each.time < stages_[from.stage].reached.watermark) {
        throw std::logic_error{
            fmt::format("'{}' carried {} behind its watermark", job_.stream(from).name, line)};
      }
      lines& all = carried[{from.stage, from.port}];
      all.insert(all.end(), static_cast<std::size_t>(std::abs(each.count)), line);
    }
    for (std::size_t stage = from.stage + 1; stage < stages_.size(); ++stage) {
      const std::vector<edge>& inputs = job_.stages()[stage].inputs;
      for (std::size_t input = 0; input < inputs.size(); ++input) {
        if (inputs[input].from == from) route(stage, input, rows);
      }
    }
  }

  frontier& reached(std::size_t stage) { return stages_[stage].reached; }

  /// Passes frontiers and a barrier down the plan, fires timers, and in the rough world restarts.
  void finish_step() {
    for (std::size_t stage = 0; stage < stages_.size(); ++stage) advance(stage);
    if (!rough_) return;
    checkpoint saved{.id = restarts_ + 1};
    for (running_stage& each : stages_) {
      saved.stages.emplace_back();
      for (auto& instance : each.instances)
        instance->logic().save(saved.stages.back().snapshots.emplace_back());
    }
    store_.save(saved);
    ++restarts_;
    start(store_.latest().get());
  }

  [[nodiscard]] std::size_t state_rows() const {
    std::size_t rows = 0;
    for (const running_stage& each : stages_) {
      for (const auto& instance : each.instances) rows += instance->logic().state_rows();
    }
    return rows;
  }

  std::map<std::pair<std::size_t, std::size_t>, lines> carried;
  timestamp clock;

private:
  struct running_stage {
    std::vector<std::unique_ptr<hosted_operator>> instances;
    std::vector<frontier> inputs;
    frontier reached;
  };

  void start(const checkpoint* from) {
    constexpr std::array<std::size_t, 5> parallelisms{1, 1, 3, 2, 2};
    constexpr tuning tiny{.batch_rows = 2, .block_rows = 2, .block_bytes = 256};
    for (std::size_t index = 0; index < stages_.size(); ++index) {
      const stage& which = job_.stages()[index];
      if (!std::holds_alternative<operator_spec>(which.spec)) continue;
      const std::size_t count =
          which.parallelism.value_or(parallelisms[restarts_ % parallelisms.size()]);
      const hosted_operator::surroundings around{
          rough_ ? tiny : tuning{}, rough_ ? 512 : std::size_t{1} << 30, &store_, &clock,
          [this, index](std::size_t port, const batch& rows) {
            deliver({index, port}, rows);
          }};
      stages_[index].inputs.resize(which.inputs.size());
      stages_[index].instances.clear();
      for (std::size_t instance = 0; instance < count; ++instance) {
        auto& made = *stages_[index].instances.emplace_back(std::make_unique<hosted_operator>(
            which, instance, count, block_id{.attempt = restarts_, .task = ++tasks_}, around));
        restore(made, index, from == nullptr ? nullptr : &from->stages[index]);
      }
    }
  }

  void restore(hosted_operator& instance, std::size_t stage, const stage_state* stored) {
    const std::vector<frontier>& inputs = stages_[stage].inputs;
    restored_state state{.upgrades = std::vector<std::optional<projection>>(inputs.size())};
    if (stored != nullptr) {
      for (const snapshot& each : stored->snapshots) state.snapshots.push_back(&each);
      state.rescaled = state.snapshots.size() != instance.instances();
      if (!state.rescaled) state.snapshots = {state.snapshots[instance.instance()]};
    }
    instance.run(instance.logic().restore(state));
    if (stored != nullptr) instance.run(instance.logic().on_frontier(inputs));
  }

  void route(std::size_t stage, std::size_t input, const batch& rows) {
    const edge& along = job_.stages()[stage].inputs[input];
    auto& instances = stages_[stage].instances;
    for (std::size_t instance = 0; instance < instances.size(); ++instance) {
      batch share{.storage = rows.storage};
      for (record each : rows.records) {
        if (along.route == routing::by_key) each.hash = hash_key(each.row(), along.key);
        const std::size_t owner =
            along.route == routing::by_key ? owner_of(each.hash, instances.size()) : 0;
        if (owner == instance || along.route == routing::broadcast || each.count == 0)
          share.records.push_back(each);
      }
      if (!share.records.empty())
        instances[instance]->run(instances[instance]->logic().on_batch(input, share));
    }
  }

  void advance(std::size_t stage) {
    running_stage& running = stages_[stage];
    if (running.instances.empty()) return;
    std::vector<frontier> inputs;
    for (const edge& each : job_.stages()[stage].inputs) inputs.push_back(reached(each.from.stage));
    const bool moved = std::exchange(running.inputs, inputs) != inputs;
    timestamp promised = end_of_time;
    for (auto& instance : running.instances) {
      stream_operator& logic = instance->logic();
      if (moved) instance->run(logic.on_frontier(inputs));
      while (logic.next_timer().value_or(end_of_time) <= clock)
        instance->run(logic.on_timer(clock));
      instance->run(logic.on_barrier());
      promised = std::min(promised, logic.output_watermark(inputs));
    }
    running.reached = {std::max(running.reached.watermark, promised), least_of(inputs).loaded};
  }

  const plan& job_;
  bool rough_;
  memory_store store_;
  std::vector<running_stage> stages_;
  std::uint32_t restarts_ = 0;
  std::uint32_t tasks_ = 0;
};

operator_harness::operator_harness() = default;
operator_harness::~operator_harness() = default;

template <class Event>
void operator_harness::play(Event event) {
  for (std::size_t index = 0; index < worlds_.size(); ++index) {
    if (!worlds_[index]) worlds_[index] = std::make_unique<world>(job_, index == 1);
    event(*worlds_[index]);
    worlds_[index]->finish_step();
  }
}

stream_id operator_harness::input(const std::string& name, const std::vector<std::string>& columns,
                                  std::optional<changelog_info> changelog) {
  stream_info rows{
      .name = name, .time_unit = std::chrono::seconds{1}, .changelog = std::move(changelog)};
  for (const std::string& each : columns) rows.columns.push_back({each});
  return add_source(job_, std::move(rows), {.connector = std::make_shared<unread_source>()});
}

void operator_harness::row(stream_id input, duration time, const std::vector<std::string>& cells,
                           std::int64_t count) {
  batch_builder builder;
  for (const std::string& each : cells)
    builder.row().add(each.empty() ? cell{} : cell{cell_kind::text, each});
  builder.finish_row(timestamp{time}, rank_++, count);
  rows(input, builder.take());
}

void operator_harness::rows(stream_id input, batch given) {
  count_changes(job_.stream(input), given.records);
  play([&](world& each) { each.deliver(input, given); });
}

void operator_harness::watermark(stream_id input, duration time) {
  play([&](world& each) { each.reached(input.stage).watermark = timestamp{time}; });
}

void operator_harness::loaded(stream_id input) {
  play([&](world& each) { each.reached(input.stage).loaded = true; });
}

void operator_harness::finish() {
  for (std::size_t stage = 0; stage < job_.stages().size(); ++stage) {
    if (job_.stages()[stage].inputs.empty())
      play([&](world& each) { each.reached(stage) = {end_of_time, true}; });
  }
}

void operator_harness::pass_time(duration span) {
  play([&](world& each) { each.clock += span; });
}

operator_harness::lines operator_harness::emitted(stream_id output) {
  std::array<lines, 2> found;
  for (std::size_t index = 0; index < found.size() && worlds_[index]; ++index) {
    found[index] = std::exchange(worlds_[index]->carried[{output.stage, output.port}], {});
    std::sort(found[index].begin(), found[index].end());
  }
  if (found[0] != found[1]) {
    throw std::logic_error{fmt::format("undisturbed: [{}]; with restores: [{}]",
                                       fmt::join(found[0], " | "), fmt::join(found[1], " | "))};
  }
  return found[0];
}

timestamp operator_harness::promised(stream_id output) {
  return worlds_[0] ? worlds_[0]->reached(output.stage).watermark : start_of_time;
}

std::size_t operator_harness::state_rows() {
  return worlds_[0] ? std::max(worlds_[0]->state_rows(), worlds_[1]->state_rows()) : 0;
}

std::string harness_line(const std::string& cells, duration time) {
  byte_buffer seconds;
  append_time(timestamp{time}, std::chrono::seconds{1}, seconds);
  return fmt::format("{} @{}s", cells, seconds.view());
}

} // namespace weir
