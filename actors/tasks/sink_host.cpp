#include <weir/actors/tasks/sink_host.hpp>

#include <weir/actors/channels/inlets.hpp>
#include <weir/actors/operators/stateless/transform.hpp>
#include <weir/actors/tasks/pacer.hpp>
#include <weir/actors/tasks/task_core.hpp>
#include <weir/serialization/wire/columns.hpp>

#include <deque>

namespace weir {
namespace {

/// A row: how many rows were published before those that are pending.
constexpr const char* published_part = "published";

/// One for each checkpoint that is not published yet. A row of its row count and what the writer
/// prepared; and its rows in blocks, if there is no writer.
constexpr const char* pending_part = "pending";

class sink_host final : public sink_mailbox {
public:
  sink_host(const task_place& place, const checkpoint* restored, std::uint64_t published_rows)
      : core_{place, place.limits().pending_sink_bytes}, inlets_{place, core_.blocks(), restored},
        spec_{std::get<sink_spec>(place.own_stage().spec)}, pace_{spec_.rate},
        published_rows_{published_rows} {}

  void open() override { writer_ = spec_.connector->open_writer(core_.context()); }
  bool fail(const error& cause) override { return core_.fail(cause); }

  void on(start /*unused*/) override { proceed(); }
  void on(report_wanted /*unused*/) override { core_.report(); }

  void on(frame arrived) override {
    inlets_.accept(std::move(arrived));
    proceed();
  }

  void on(wake timer) override {
    core_.on(timer);
    mailbox_read_ = true;
    proceed();
  }

  void on(blocks_spilled answer) override {
    core_.on(std::move(answer));
    proceed();
  }

  void on(checkpoint_gathered news) override { newest_gathered_ = news.id; }

  void on(checkpoint_ended ended) override {
    newest_ended_ = std::max(newest_ended_, ended.id);
    if (ended.saved) forget_through(ended.id);
    proceed();
  }

private:
  struct epoch {
    checkpoint_id id = 0;
    std::uint64_t rows = 0;
    std::string prepared;
    std::vector<held_block> blocks;
  };

  void proceed() {
    core_.busy_with([&] {
      while (const std::optional<barrier> cut = inlets_.overtaking())
        inlets_.record(prepare(*cut), taken_of_frame_);
      core_.acknowledge_recorded(inlets_);
      while (mailbox_read_ && may_take_rows() && take_frame()) {
        if (const std::optional<barrier> cut = inlets_.take_aligned())
          core_.acknowledge(prepare(*cut));
        if (!inlets_.unaligned()) continue;
        mailbox_read_ = false;
        core_.nudge();
      }
    });
  }

  bool may_take_rows() {
    core_.apply_spill();
    if (core_.blocks().must_wait()) return false;
    if (open_bytes_ < core_.place().limits().pending_sink_bytes) return true;
    // Holding rows back is safe only while no barrier can wait for them. An unaligned one may do so
    // even after it has reached this task, in an operator that is in the middle of a batch.
    if (newest_gathered_ > newest_ended_) return false;
    if (!std::exchange(asked_for_checkpoint_, true))
      core_.actors().send(coordinator_address, checkpoint_wanted{});
    return true;
  }

  /// False if there is no frame, or the pace allows only a part of it.
  bool take_frame() {
    const frame* next = inlets_.next();
    if (next == nullptr) return false;
    if (next->rows) {
      const auto rest = std::span{next->rows->records}.subspan(taken_of_frame_);
      const std::size_t allowed = pace_.allowance(core_.actors().uptime(), rest.size());
      pace_.spend(allowed);
      if (allowed > 0) write(rest.first(allowed));
      taken_of_frame_ = allowed < rest.size() ? taken_of_frame_ + allowed : 0;
      if (allowed < rest.size()) {
        core_.set_alarm(pace_.pause());
        return false;
      }
    }
    inlets_.finish();
    return true;
  }

  void write(std::span<const record> rows) {
    open_.rows += rows.size();
    core_.status().rows_in += rows.size();
    if (writer_) return writer_->write(rows);
    const tuning& limits = core_.place().limits();
    for (const record& each : rows) {
      unsealed_.add(each);
      if (unsealed_.rows() >= limits.block_rows || unsealed_.byte_size() >= limits.block_bytes)
        seal();
    }
  }

  void seal() {
    if (unsealed_.empty()) return;
    const batch rows = unsealed_.take();
    open_.blocks.push_back(core_.blocks().seal(encode_batch(rows.records)));
    open_bytes_ += open_.blocks.back()->bytes.view.size();
  }

  task_snapshot prepare(barrier cut) {
    forget_through(cut.saved);
    seal();
    open_.id = cut.id;
    if (writer_) open_.prepared = writer_->prepare(cut.id, cut.last);
    pending_.push_back(std::exchange(open_, {}));
    open_bytes_ = 0;
    asked_for_checkpoint_ = false;

    snapshot state;
    byte_buffer cells;
    row_writer{cells}.integer(static_cast<std::int64_t>(published_rows_));
    state.parts.push_back({.name = published_part, .data = std::string{cells.view()}});
    for (const epoch& each : pending_) {
      cells.clear();
      row_writer{cells}.integer(static_cast<std::int64_t>(each.rows)).text(each.prepared);
      state.parts.push_back({.name = pending_part, .data = std::string{cells.view()}});
      for (const held_block& held : each.blocks) state.parts.back().blocks.push_back(*held);
    }
    return core_.stamp(cut.id, std::move(state));
  }

  void forget_through(checkpoint_id id) {
    for (; !pending_.empty() && pending_.front().id <= id; pending_.pop_front()) {
      published_rows_ += pending_.front().rows;
    }
  }

  task_core core_;
  inlets inlets_;
  sink_spec spec_;
  pacer pace_;
  std::unique_ptr<sink_writer> writer_;
  std::size_t taken_of_frame_ = 0;

  /// An unaligned barrier may be in the mailbox, so then the whole of it is read between frames.
  bool mailbox_read_ = true;

  /// The rows since the last barrier.
  epoch open_;
  batch_builder unsealed_;
  std::size_t open_bytes_ = 0;
  bool asked_for_checkpoint_ = false;

  std::deque<epoch> pending_;
  std::uint64_t published_rows_;
  checkpoint_id newest_gathered_ = 0;
  checkpoint_id newest_ended_ = 0;
};

/// Counts the rows of `stored`, collects what was prepared, and returns the blocks of rows.
std::vector<block> gather(const stage_state& stored, sink_transaction& into) {
  std::vector<block> blocks;
  for (const snapshot& instance : stored.snapshots) {
    for (const state_part& part : instance.parts) {
      const row_view cells{part.data};
      const auto rows = static_cast<std::uint64_t>(cells[0].integer());
      if (part.name == published_part) into.first_row += rows;
      if (part.name != pending_part) continue;
      into.rows += rows;
      if (!cells[1].bytes.empty()) into.prepared.emplace_back(cells[1].bytes);
      blocks.insert(blocks.end(), part.blocks.begin(), part.blocks.end());
    }
  }
  return blocks;
}

} // namespace

std::unique_ptr<sink_mailbox> make_sink_host(const task_place& place, const checkpoint* restored) {
  // The committer has published all that was restored, and the first instance carries its count on.
  sink_transaction earlier;
  const stage_state* stored = stored_state_of(restored, place.own_stage());
  if (stored != nullptr && place.instance == 0) gather(*stored, earlier);
  return std::make_unique<sink_host>(place, restored, earlier.first_row + earlier.rows);
}

sink_transaction summary_of(const stage_state& sink) {
  sink_transaction summary;
  gather(sink, summary);
  return summary;
}

sink_transaction transaction_of(const std::shared_ptr<const checkpoint>& from, const plan& job,
                                std::size_t stage) {
  const weir::stage& sink = job.stages()[stage];
  const stage_state* stored = stored_state_of(from.get(), sink);
  sink_transaction made{.for_each_batch = [](const auto&) {}};
  if (stored == nullptr) return made;
  made.id = from->id;
  made.for_each_batch =
      [blocks = gather(*stored, made),
       upgrade = upgrade_between(stored->inputs.at(0), job.stream(sink.inputs[0].from).columns)](
          const std::function<void(std::span<const record>)>& visit) mutable {
        for (const block& each : blocks) {
          batch rows = decode_batch(each.bytes);
          if (upgrade) {
            batch_builder upgraded;
            project_rows (*upgrade)(rows.records, upgraded);
            rows = upgraded.take();
          }
          visit(rows.records);
        }
      };
  return made;
}

} // namespace weir
