#include <weir/runtime/diagnosis/operator_bench.hpp>

#include <weir/serialization/base/error.hpp>

#include <algorithm>

namespace weir::diagnostics {
namespace {

void run_to_end(const step& work) {
  work.rethrow_failure();
  WEIR_ASSERT(work.done());
}

/// One life of one instance. It never runs out of credit or memory, so no step ever waits.
class benched_instance final : private operator_context {
public:
  benched_instance(const stage& which, block_id first, std::size_t instances, const timestamp& now)
      : operator_context{tuning{}, which.outputs.size(), first.task, instances}, stage_{which},
        now_{now}, blocks_{first, std::size_t{1} << 30},
        logic_{std::get<operator_spec>(which.spec).make(*this)} {}

  stream_operator& logic() { return *logic_; }

  void start(const snapshot* from, std::span<const frontier> inputs) {
    restored_state state{.upgrades = std::vector<std::optional<projection>>(inputs.size())};
    if (from != nullptr && is_stateful_operator(stage_)) state.snapshots.push_back(from);
    run_to_end(logic_->restore(state));
    if (from != nullptr) run_to_end(logic_->on_frontier(inputs));
  }

  snapshot save() {
    run_to_end(logic_->on_barrier());
    snapshot state;
    if (is_stateful_operator(stage_)) logic_->save(state);
    return state;
  }

  /// What it has emitted on a port since the last call.
  std::vector<batch> take(std::size_t port) {
    gather();
    return std::move(std::exchange(emitted_, {})[port]);
  }

private:
  void gather() {
    for (std::size_t port = 0; port < ports().size(); ++port) {
      if (!out(port).empty()) emitted_[port].push_back(out(port).take());
    }
  }

  bool suspend(std::coroutine_handle<> /*waiter*/, bool /*may_move_blocks*/) override {
    gather();
    return false;
  }

  void forward(const batch& rows, std::size_t port) override {
    gather();
    emitted_[port].push_back(rows);
  }

  block_manager& blocks() override { return blocks_; }
  [[nodiscard]] timestamp now() const override { return now_; }

  const stage& stage_;
  const timestamp& now_;
  block_manager blocks_;
  std::map<std::size_t, std::vector<batch>> emitted_;
  std::unique_ptr<stream_operator> logic_;
};

class operator_bench {
public:
  operator_bench(const plan& job, stream_id output, const arrivals& rows,
                 const bench_script& script)
      : job_{job}, stage_{job.stages()[output.stage]}, output_{output}, rows_{rows},
        script_{script}, date_{script.date}, now_{script.date}, inputs_(stage_.inputs.size()) {
    oldest_to_come_.resize(rows.size() + 1, std::vector<std::optional<timestamp>>(inputs_.size()));
    for (std::size_t index = rows.size(); index-- > 0;) {
      oldest_to_come_[index] = oldest_to_come_[index + 1];
      std::optional<timestamp>& oldest = oldest_to_come_[index][rows[index].input];
      oldest = std::min(oldest.value_or(end_of_time), rows[index].row.time);
    }
  }

  row_counts play() && {
    constexpr std::size_t most_interruptions = 256;
    const std::size_t group = script_.between == interruption::none
                                  ? rows_.size()
                                  : rows_.size() / most_interruptions + 1;
    start_instances();
    for (std::size_t from = 0; from < rows_.size(); from += group) {
      const std::size_t to = std::min(from + group, rows_.size());
      play_and_undo([&] { feed(from, to); });
      feed(from, to);
      if (script_.between != interruption::none) take_checkpoint();
      if (script_.between == interruption::restore) start_instances();
    }
    const auto end_input = [this] {
      move_frontiers(std::vector<frontier>(inputs_.size(), {end_of_time, true}));
    };
    play_and_undo(end_input);
    end_input();
    take_checkpoint();

    std::vector<record> all;
    for (const batch& each : kept_) all.insert(all.end(), each.records.begin(), each.records.end());
    return net_rows(job_.stream(output_), all);
  }

private:
  void start_instances() {
    instances_.clear();
    ++attempt_;
    for (std::uint32_t index = 0; index < script_.instances; ++index) {
      instances_.push_back(std::make_unique<benched_instance>(
          stage_, block_id{.attempt = attempt_, .task = index}, script_.instances, now_));
      instances_.back()->start(saved_.empty() ? nullptr : &saved_[index], inputs_);
    }
  }

  void take_checkpoint() {
    saved_.clear();
    for (const auto& each : instances_) {
      saved_.push_back(each->save());
      std::ranges::move(each->take(output_.port), std::back_inserter(kept_));
    }
  }

  void play_and_undo(const std::function<void()>& work) {
    if (script_.between != interruption::rollback) return;
    const std::pair before{inputs_, newest_};
    work();
    std::tie(inputs_, newest_) = before;
    start_instances();
  }

  void feed(std::size_t from, std::size_t to) {
    while (from < to) {
      std::size_t end = from + 1;
      while (script_.large_batches && end < to && rows_[end].input == rows_[from].input) ++end;
      for (const arrival& each : std::span{rows_}.subspan(from, end - from))
        newest_ = std::max(newest_, each.row.time);
      promise_rows_from(from);
      for (std::size_t index = 0; index < instances_.size(); ++index) deliver(from, end, index);
      promise_rows_from(from = end);
      let_time_pass();
    }
  }

  void deliver(std::size_t from, std::size_t to, std::size_t instance) {
    batch_builder builder;
    std::vector<key_hash> hashes;
    for (const arrival& each : std::span{rows_}.subspan(from, to - from)) {
      const routing route = stage_.inputs[each.input].route;
      const std::size_t owner = route == routing::by_key
                                    ? owner_of(each.row.hash, instances_.size())
                                    : each.receiver % instances_.size();
      if (owner != instance && !each.to_all) continue;
      builder.add(each.row);
      hashes.push_back(each.row.hash);
    }
    if (builder.empty()) return;
    batch share = builder.take();
    for (std::size_t row = 0; row < hashes.size(); ++row) share.records[row].hash = hashes[row];
    run_to_end(instances_[instance]->logic().on_batch(rows_[from].input, share));
  }

  /// Raises the watermarks just past the newest row, as far as that makes no later row late.
  void promise_rows_from(std::size_t next) {
    if (script_.late_watermarks) return;
    const timestamp limit = std::min(newest_, end_of_time - duration{2}) + duration{1};
    std::vector<frontier> reached;
    for (const std::optional<timestamp>& oldest : oldest_to_come_[next])
      reached.push_back({std::min(limit, oldest.value_or(limit)), !oldest});
    move_frontiers(std::move(reached));
  }

  void move_frontiers(std::vector<frontier> reached) {
    if (reached == inputs_) return;
    inputs_ = std::move(reached);
    for (const auto& each : instances_) run_to_end(each->logic().on_frontier(inputs_));
  }

  void let_time_pass() {
    const duration pause = script_.length / static_cast<std::int64_t>(rows_.size());
    now_ += pause;
    pretended_date::advance(pause);
    for (const auto& each : instances_) {
      if (each->logic().next_timer().value_or(end_of_time) <= now_)
        run_to_end(each->logic().on_timer(now_));
    }
  }

  const plan& job_;
  const stage& stage_;
  stream_id output_;
  const arrivals& rows_;
  const bench_script& script_;
  pretended_date date_;
  timestamp now_;

  /// By place in `rows_` and by input: the least time from there on, if the input has more rows.
  std::vector<std::vector<std::optional<timestamp>>> oldest_to_come_;
  std::vector<frontier> inputs_;
  timestamp newest_ = start_of_time;

  std::uint32_t attempt_ = 0;
  std::vector<snapshot> saved_;
  std::vector<batch> kept_;
  std::vector<std::unique_ptr<benched_instance>> instances_;
};

} // namespace

row_counts run_on_bench(const plan& job, stream_id output, const arrivals& rows,
                        const bench_script& script) {
  return operator_bench{job, output, rows, script}.play();
}

} // namespace weir::diagnostics
