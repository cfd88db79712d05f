#include <weir/runtime/diagnosis/pretended_date.hpp>
#include <weir/runtime/diagnosis/probes.hpp>
#include <weir/runtime/simulation/sink_watch.hpp>

#include <algorithm>

namespace weir::diagnostics {
namespace {

/// What befalls each transaction.
enum class sink_mishap : std::uint8_t {
  none,
  commit_repeated,
  crash_after_commit,
  crash_when_published,
  crash_before_commit,
  crash_during_commit,
  rolled_back,
};

struct sink_script {
  sink_mishap mishap = sink_mishap::none;
  timestamp date = other_dates[0];
  std::size_t instances = 1;
  bool one_transaction = false;
};

/// Plays the runtime's part of the contract with a sink.
class sink_bench {
public:
  sink_bench(simulation::subject job, std::size_t stage, const sink_script& script)
      : job_{std::move(job)}, stage_{job_.job.stages()[stage]}, script_{script}, date_{script.date},
        connector_{*std::get<sink_spec>(stage_.spec).connector} {}

  row_counts play(const arrivals& rows) && {
    // Two rows at least, so that a commit can break off in the middle.
    const std::size_t group = script_.one_transaction ? rows.size() : rows.size() / 64 + 2;
    restart();
    for (std::size_t from = 0; from < rows.size(); from += group) {
      std::vector<record> some;
      for (std::size_t index = from; index < std::min(from + group, rows.size()); ++index)
        some.push_back(rows[index].row);
      publish(some);
    }
    if (script_.mishap != sink_mishap::none) disk_.crash(0);

    const auto given = job_.destinations.find(stage_.name);
    row_counts arrived;
    for (const std::string& line : given == job_.destinations.end()
                                       ? simulation::visible_lines(disk_)
                                       : given->second(disk_)) {
      byte_buffer cells;
      row_writer{cells}.text(line);
      ++arrived[std::string{cells.view()}];
    }
    return arrived;
  }

private:
  void publish(const std::vector<record>& rows) {
    if (script_.mishap == sink_mishap::rolled_back) {
      prepare(rows);
      restart();
    }
    latest_ = prepare(rows);
    if (script_.mishap == sink_mishap::crash_before_commit) {
      restart();
    } else if (script_.mishap == sink_mishap::crash_during_commit) {
      commit_in_part(rows.front());
      restart();
    } else {
      committer_->commit(latest_);
    }
    if (script_.mishap == sink_mishap::commit_repeated) committer_->commit(latest_);
    if (script_.mishap == sink_mishap::crash_after_commit) restart();
    latest_.published = true;
    if (script_.mishap == sink_mishap::crash_when_published) restart();
  }

  sink_transaction prepare(const std::vector<record>& rows) {
    sink_transaction next{
        .id = ++checkpoints_, .first_row = latest_.first_row + latest_.rows, .rows = rows.size()};
    for (std::size_t index = 0; index < rows.size() && !writers_.empty(); ++index)
      writers_[index % writers_.size()]->write(std::span{rows}.subspan(index, 1));
    for (const auto& writer : writers_) {
      if (std::string staged = writer->prepare(next.id, false); !staged.empty())
        next.prepared.push_back(std::move(staged));
    }
    next.for_each_batch = [kept = writers_.empty() ? rows : std::vector<record>{}](auto& visit) {
      if (!kept.empty()) visit(kept);
    };
    return next;
  }

  void commit_in_part(const record& first) {
    bool broke_off = false;
    sink_transaction part = latest_;
    if (writers_.empty()) {
      part.for_each_batch = [&](auto& visit) {
        visit(std::span{&first, 1});
        broke_off = true;
        throw error{errc::io, "a simulated crash"};
      };
    }
    try {
      committer_->commit(part);
    } catch (const std::exception&) {
      if (!broke_off) throw;
    }
  }

  void restart() {
    writers_.clear();
    committer_.reset();
    disk_.crash(attempt_);
    connector_context context = bench_context(job_.job, stage_, disk_, script_.date);
    context.attempt = ++attempt_;
    committer_ = connector_.open_committer(context);
    committer_->recover(latest_);
    for (context.instances = script_.instances; context.instance < context.instances;
         ++context.instance) {
      if (auto writer = connector_.open_writer(context)) writers_.push_back(std::move(writer));
    }
  }

  simulation::subject job_;
  const stage& stage_;
  const sink_script& script_;
  pretended_date date_;
  const sink_connector& connector_;
  memory_file_system disk_;
  std::uint32_t attempt_ = 0;
  std::uint64_t checkpoints_ = 0;
  sink_transaction latest_{.for_each_batch = [](auto& /*visit*/) {}};
  std::unique_ptr<sink_committer> committer_;
  std::vector<std::unique_ptr<sink_writer>> writers_;
};

} // namespace

std::optional<finding> probe_sink(const probe_order& order) {
  const simulation::subject job = order.make();
  const std::size_t index = order.suspect.stage;
  const stage& sink = job.job.stages()[index];
  if (is_recorded(job, sink)) return std::nullopt;

  const auto on_bench = [&](const sink_script& script) -> trial {
    return [&order, index, script](const arrivals& rows) {
      return outcome_of([&] { return sink_bench{order.make(), index, script}.play(rows); });
    };
  };
  std::vector<experiment> all{run_again(on_bench({}))};
  const auto add = [&](cause kind, const char* condition, const char* control_label,
                       const char* varied_label, const sink_script& script) {
    all.push_back({kind, condition, control_label, varied_label, on_bench({}), on_bench(script)});
  };
  if (order.seen != symptom::seed) {
    add(cause::impure_code, "on another date, so it reads the wall clock", "on one date",
        "on another", {.date = other_dates[1]});
    return first_difference(job.job, index, order.rows, all);
  }

  using enum sink_mishap;
  for (const auto& [mishap, condition] :
       {std::pair{crash_after_commit, "if it recovers from a crash just after a commit"},
        {crash_when_published, "if it recovers a commit that is known to be published"},
        {commit_repeated, "if a commit is repeated, as it is when its answer was lost"},
        {crash_before_commit, "if it recovers from a crash between a checkpoint and its commit"},
        {crash_during_commit, "if it recovers from a crash in the middle of a commit"},
        {rolled_back, "if rows that it was given are rolled back and come again"}})
    add(cause::sink_not_idempotent, condition, "undisturbed", "disturbed", {.mishap = mishap});
  std::ranges::move(other_orders(job.job, index, on_bench({}), order.rows, order.calm),
                    std::back_inserter(all));
  add(cause::arrival_order, "if checkpoints divide the same rows differently", "several commits",
      "one commit", {.one_transaction = true});
  all.back().remedy =
      "which rows share a commit, and their ids, depend on timing. Keep both out of "
      "what the destination lists, and tell a repeat by the id alone.";
  if (limit_instances(sink, sink.parallelism.value_or(2)) > 1) {
    add(cause::parallelism, "if several writers share the rows", "1 writer", "2 writers",
        {.instances = 2});
    all.back().remedy = "put context.instance in every name that a writer stages under, or have "
                        "max_instances() return 1.";
  }
  return first_difference(job.job, index, order.rows, all);
}

} // namespace weir::diagnostics
