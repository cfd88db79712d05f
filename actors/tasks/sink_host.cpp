#include <weir/actors/tasks/sink_host.hpp>

#include <weir/actors/channels/inlets.hpp>
#include <weir/actors/tasks/pacer.hpp>
#include <weir/actors/tasks/row_sampler.hpp>
#include <weir/actors/tasks/row_sifter.hpp>
#include <weir/actors/tasks/sink_state.hpp>
#include <weir/serialization/wire/columns.hpp>

#include <deque>

namespace weir {
namespace {

class sink_host final : public sink_mailbox {
public:
  sink_host(const task_place& place, const checkpoint* restored)
      : core_{place, place.limits().pending_sink_bytes}, inlets_{place, core_.blocks(), restored},
        spec_{std::get<sink_spec>(place.own_stage().spec)}, pace_{spec_.rate} {}

  void open() override {
    writer_ = spec_.connector->open_writer(core_.context());
    WEIR_ASSERT(!writer_ || spec_.connector->has_writers());
    sifter_.emplace(core_);
  }

  bool fail(const error& cause) override { return core_.fail(cause); }

  void on(start /*unused*/) override { proceed(); }
  void on(report_wanted /*unused*/) override { report(); }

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
    std::uint64_t rejected = 0;
    std::vector<held_block> bad_blocks;
  };

  void proceed() {
    core_.busy_with([&] {
      while (const std::optional<barrier> cut = inlets_.overtaking())
        inlets_.record(prepare(*cut), taken_of_frame_);
      core_.acknowledge_recorded(inlets_);
      while (mailbox_read_ && may_take_rows() && take_frame()) {
        if (const std::optional<barrier> cut = inlets_.take_aligned())
          core_.acknowledge(prepare(*cut));
        if (core_.owes_report()) report();
        if (!inlets_.unaligned()) continue;
        mailbox_read_ = false;
        core_.nudge();
      }
    });
  }

  void update_status() {
    latest_.show(core_.status().latest_rows);
    if (paced_since_) note_pace(true);
  }

  void report() {
    update_status();
    core_.report();
  }

  /// Counts the time for which rows wait only because of the `rate`.
  void note_pace(bool holds_rows) {
    const duration now = core_.actors().uptime();
    core_.status().paced += now - paced_since_.value_or(now);
    paced_since_ = holds_rows ? std::optional{now} : std::nullopt;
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
      if (paced_since_) note_pace(false);
      if (allowed > 0) write(rest.first(allowed));
      taken_of_frame_ = allowed < rest.size() ? taken_of_frame_ + allowed : 0;
      if (allowed < rest.size()) {
        note_pace(true);
        core_.set_alarm(pace_.pause());
        return false;
      }
    }
    inlets_.finish();
    return true;
  }

  void write(std::span<const record> given) {
    core_.status().rows_in += given.size();
    row_sifter& sifter = sifter_.value();
    const std::span<const record> rows = sifter.sift(given);
    open_.rows += rows.size();
    const timestamp now = core_.actors().wall_clock();
    for (const record& each : rows.subspan(row_sampler::first_wanted(rows))) latest_.add(each, now);
    if (!writer_) {
      for (const record& each : rows) {
        unsealed_.add(each);
        if (fills_block(unsealed_)) seal(unsealed_, open_.blocks);
      }
    } else if (!rows.empty()) {
      try {
        writer_->write(rows);
      } catch (const rows_rejected& refusal) {
        sifter.reject(rows, refusal.rows());
        open_.rows -= refusal.rows().size();
      }
    }
    if (fills_block(sifter.bad_rows())) seal(sifter.bad_rows(), open_.bad_blocks);
  }

  [[nodiscard]] bool fills_block(const batch_builder& rows) const {
    const tuning& limits = core_.place().limits();
    return rows.rows() >= limits.block_rows || rows.byte_size() >= limits.block_bytes;
  }

  void seal(batch_builder& from, std::vector<held_block>& to) {
    if (from.empty()) return;
    const batch rows = from.take();
    to.push_back(core_.blocks().seal(encode_batch(rows.records)));
    open_bytes_ += to.back()->bytes.view.size();
  }

  static std::vector<block> copies_of(const std::vector<held_block>& held) {
    std::vector<block> blocks;
    blocks.reserve(held.size());
    for (const held_block& each : held) blocks.push_back(*each);
    return blocks;
  }

  task_snapshot prepare(barrier cut) {
    forget_through(cut.saved);
    open_.id = cut.id;
    open_.rejected = sifter_.value().at_barrier();
    seal(unsealed_, open_.blocks);
    seal(sifter_.value().bad_rows(), open_.bad_blocks);
    if (writer_ && cut.defers) writer_->may_defer();
    if (writer_) open_.prepared = writer_->prepare(cut.id, cut.last);
    unsaved_.push_back(std::exchange(open_, {}));
    open_bytes_ = 0;
    asked_for_checkpoint_ = false;

    snapshot state;
    for (const epoch& each : unsaved_) {
      state.parts.push_back(output_piece{each.rows, each.prepared, copies_of(each.blocks)}.save());
      if (each.rejected > 0)
        state.parts.push_back(rejected_piece{each.rejected, copies_of(each.bad_blocks)}.save());
    }
    update_status();
    return core_.stamp(cut.id, std::move(state));
  }

  void forget_through(checkpoint_id id) {
    while (!unsaved_.empty() && unsaved_.front().id <= id) unsaved_.pop_front();
  }

  task_core core_;
  inlets inlets_;
  sink_spec spec_;
  pacer pace_;
  std::optional<duration> paced_since_;
  row_sampler latest_;
  std::unique_ptr<sink_writer> writer_;
  std::optional<row_sifter> sifter_;
  std::size_t taken_of_frame_ = 0;

  /// An unaligned barrier may be in the mailbox, so then the whole of it is read between frames.
  bool mailbox_read_ = true;

  /// The rows since the last barrier.
  epoch open_;
  batch_builder unsealed_;
  std::size_t open_bytes_ = 0;
  bool asked_for_checkpoint_ = false;

  /// Those that no durable checkpoint is known to have. The coordinator keeps the others.
  std::deque<epoch> unsaved_;
  checkpoint_id newest_gathered_ = 0;
  checkpoint_id newest_ended_ = 0;
};

} // namespace

std::unique_ptr<sink_mailbox> make_sink_host(const task_place& place, const checkpoint* restored) {
  return std::make_unique<sink_host>(place, restored);
}

} // namespace weir
