#include <weir/actors/tasks/source_host.hpp>

#include <weir/actors/channels/outlets.hpp>
#include <weir/actors/contracts/transactional_source.hpp>
#include <weir/actors/messaging/backoff.hpp>
#include <weir/actors/tasks/pacer.hpp>
#include <weir/actors/tasks/partition_set.hpp>
#include <weir/actors/tasks/row_sampler.hpp>
#include <weir/actors/tasks/task_core.hpp>
#include <weir/serialization/text/time_text.hpp>

#include <fmt/core.h>

#include <atomic>
#include <deque>
#include <mutex>

namespace weir {
namespace {

using namespace std::chrono_literals;

constexpr duration listing_interval = 200ms;
constexpr duration shortest_poll = 1ms;
constexpr duration longest_poll = 50ms;

/// Lets a connector's threads wake the host, and outlives it so that they need not know its fate.
struct doorbell {
  std::mutex mutex;
  dispatcher* actors = nullptr;
  recipient<wake> host;
  std::atomic<bool> ringing = false;

  void ring() {
    if (ringing.exchange(true)) return;
    const std::lock_guard lock{mutex};
    if (actors != nullptr) actors->send(host, wake{task_core::new_data});
  }
};

class source_host final : public source_mailbox {
public:
  source_host(task_place place, source_state restored)
      : core_{std::move(place), 0}, spec_{std::get<source_spec>(core_.place().own_stage().spec)},
        outlets_{core_.place()}, aligned_stages_{stateful_stages_behind(core_.place().job(),
                                                                        core_.place().stage_index)},
        ahead_{aligned_stages_, core_.place().limits().lead_rows}, pace_{spec_.rate},
        partitions_{core_.place(), context_with_doorbell(), restored} {
    if (core_.place().instance != 0) return;
    sifted_.delays = restored.delays;
    totals_ = std::move(restored);
  }

  ~source_host() override {
    const std::lock_guard lock{bell_->mutex};
    bell_->actors = nullptr;
  }

  bool fail(const error& cause) override { return core_.fail(cause); }

  void on(start /*unused*/) override { core_.nudge(); }

  void on(wake timer) override {
    core_.on(timer);
    if (timer.token == task_core::new_data) {
      bell_->ringing = false;
      partitions_.look_again();
    }
    if (!stopped_) core_.busy_with([&] { take_turn(); });
  }

  void on(credit returned) override {
    const bool was_blocked = outlets_.blocked();
    outlets_.on_credit(returned);
    if (was_blocked && !outlets_.blocked()) core_.nudge();
  }

  void on(feedback answer) override {
    if (stopped_ || !answer.rows) return;
    core_.busy_with([&] { partitions_.feed_back(*answer.rows); });
    core_.nudge();
  }

  void on(read_limit news) override {
    ahead_.on(news);
    core_.nudge();
  }

  void on(inject_barrier order) override {
    if (order.rows) send_rejected(*order.rows);
    barriers_.push_back(order.cut);
    pass_barriers();
    // There may be rows to read before its cut, or rows that have waited behind it.
    if (is_transactional_) bell_->ring();
  }

  void on(checkpoint_ended ended) override {
    const auto saved = unpublished_.extract(ended.id);
    if (saved && ended.saved) partitions_.committed(saved.mapped());
  }

  void on(report_wanted /*unused*/) override {
    update_status();
    core_.report();
  }

private:
  connector_context context_with_doorbell() {
    bell_->actors = &core_.actors();
    bell_->host = core_.place().self();
    connector_context made = core_.context();
    made.wake = [bell = bell_] { bell->ring(); };
    return made;
  }

  /// Reads about one batch. Between turns the mailbox is read, so barriers are never kept waiting.
  void take_turn() {
    const duration now = core_.actors().uptime();
    if (now < retry_at_) return core_.set_alarm(retry_at_ - now);
    try {
      look_around(now);
      pass_barriers();
      if (!stopped_ && !outlets_.blocked()) read_round(now);
      if (partitions_.needs_polling()) core_.set_alarm(poll_at_ - now);
      failures_ = 0;
      core_.status().trouble.clear();
    } catch (const error& cause) {
      if (cause.code() != errc::unavailable) throw;
      if (failures_ == 0)
        core_.place().setup->warn(fmt::format("'{}': {}; retrying", name(), cause.what()));
      core_.status().trouble = cause.what();
      partitions_.lose_touch(now);
      retry_at_ = now + backoff(++failures_);
      core_.set_alarm(backoff(failures_));
    }
    // A watermark behind the last barrier would have operators emit rows that nobody commits.
    if (!stopped_) announce(now);
    if (barriers_.empty() || !is_transactional_) return;
    pass_barriers();
    if (barriers_.empty()) bell_->ring();
  }

  void look_around(duration now) {
    const bool grows = spec_.connector->endless() && !core_.place().setup->once;
    if (!partitions_.listed() || (grows && now >= list_at_)) {
      partitions_.refresh(now);
      list_at_ = now + listing_interval;
    }
    if (now >= poll_at_) {
      partitions_.look_again();
      // The longer it has been quiet, the less often it looks, so that an idle job costs nothing.
      const duration quiet = spec_.connector->wakes() ? longest_poll : (now - heard_at_) / 8;
      poll_at_ = now + std::clamp(quiet, shortest_poll, longest_poll);
    }
  }

  /// Always reads the partition that is furthest behind, which aligns this instance's own.
  void read_round(duration now) {
    const std::size_t readable = partitions_.readable();
    if (readable == 0) return;

    // Each partition gets ahead by what it reads at a time, so many must each read little.
    const std::size_t batch_rows = core_.place().limits().batch_rows;
    const std::size_t at_a_time = std::max(batch_rows * 16 / readable, batch_rows / 16 + 1);
    round_bytes_ = 0;
    // A turn looks at every partition that waits, so with many it must read more.
    const std::size_t batches = 1 + partitions_.resting() / 1024;
    const std::size_t most_bytes = batches * core_.place().limits().batch_bytes;
    std::size_t allowed = pace_.allowance(now, batches * batch_rows);
    if (allowed == 0) return core_.set_alarm(pace_.pause());
    while (open_partition* next = partitions_.next_to_read(ahead_)) {
      if (allowed == 0 || round_bytes_ >= most_bytes) return core_.nudge();
      const std::size_t rows = read(*next, std::min({allowed, at_a_time, batch_rows}), now);
      pace_.spend(rows);
      allowed -= std::clamp<std::size_t>(rows, next->status == read_status::more ? 1 : 0, allowed);
    }
  }

  std::size_t read(open_partition& from, std::size_t most_rows, duration now) {
    result_.watermark = start_of_time;
    result_.unfinished = result_.keeps_turn = false;
    // Rows that precede an error are kept: the reader's position may already be past them.
    std::exception_ptr failure;
    try {
      from.status = from.reader->read(result_, most_rows);
    } catch (const error&) {
      failure = std::current_exception();
    }
    from.worth_a_look = false;
    from.caught_up = from.caught_up || (from.status != read_status::more && !result_.unfinished);
    const std::size_t rows = result_.rows.rows() + result_.bad.size();
    if (rows > 0) heard_at_ = from.heard_at = now;

    batch punctual = result_.rows.empty() ? batch{} : result_.rows.take();
    sifted_.bad = std::exchange(result_.bad, {});
    sift(from, punctual);
    partitions_.note_read(from, result_.keeps_turn);
    if (!is_transactional_) ahead_.note(from.clock.watermark(), rows);

    send_bad(from);
    if (!sifted_.late.empty()) send_late(from);
    if (!sifted_.confirmed.empty()) send_punctual(sifted_.confirmed.take());
    send_punctual(std::move(punctual));
    if (failure) std::rethrow_exception(failure);
    return rows;
  }

  void sift(open_partition& from, batch& rows) {
    try {
      from.clock.sift(rows.records, sifted_);
      if (from.ended()) from.clock.end(sifted_);
    } catch (const trusted_stray& found) {
      throw error{errc::bad_input,
                  fmt::format("{0}:{1}: its time {2} moved the watermark while no row followed it, "
                              "and now comes a row of {3}. If the first is wrong, run once with "
                              "--rewind-watermark {4}={3}; if it is right, set max_jump above that "
                              "distance, and the second is late",
                              from.label(), found.position, to_string(found.time),
                              to_string(found.next_time), name())};
    }
    if (from.status == read_status::waiting && !result_.unfinished)
      from.clock.trust(core_.actors().wall_clock());
    from.clock.promise(std::min(result_.watermark, end_of_time - 1ns));

    const auto stray = std::exchange(sifted_.stray, std::nullopt);
    if (!stray || std::exchange(told_of_stray_, true)) return;
    core_.place().setup->warn(
        fmt::format("{}:{}: its time {} is far ahead of the next row's, so it does not move the "
                    "watermark. Such rows are kept; max_jump would make them bad",
                    from.label(), stray->first, to_string(stray->second)));
  }

  void send_punctual(batch rows) {
    count_changes(core_.place().own_stage().outputs[source_spec::rows_port], rows.records);
    send(source_spec::rows_port, std::move(rows));
  }

  void send(std::size_t port, batch rows) {
    totals_.read += rows.records.size();
    round_bytes_ += rows.storage.view.size();
    core_.status().rows_out += rows.records.size();
    outlets_.send(port, std::move(rows));
  }

  void send_rejected(const batch& rows) {
    const tuning& limits = core_.place().limits();
    batch_builder some;
    for (const record& each : rows.records) {
      some.add(each);
      if (some.rows() >= limits.batch_rows || some.byte_size() >= limits.batch_bytes)
        send(source_spec::late_port, some.take());
    }
    if (!some.empty()) send(source_spec::late_port, some.take());
  }

  void send_late(const open_partition& from) {
    batch late = sifted_.late.take();
    if (spec_.time.fail_on_late) {
      const record& first = late.records.front();
      throw error{
          errc::bad_input,
          fmt::format(
              "{}:{}: the row is late: its time {} trails newer rows by more than max_delay; "
              "raise max_delay, or set on_late = \"divert\"",
              from.label(), first.rank & position_mask, to_string(first.time))};
    }
    const timestamp now = core_.actors().wall_clock();
    const std::string label = from.label();
    for (std::size_t index = row_sampler::first_wanted(late.records); index < late.records.size();
         ++index) {
      row_sample& sample = late_rows_.add(late.records[index], now);
      sample.partition = label;
      sample.position = late.records[index].rank & position_mask;
      sample.time = late.records[index].time;
      sample.delay = sifted_.late_by[index];
    }
    if (spec_.connector->endless() && !std::exchange(told_of_late_, true))
      warn_of_late(label, late.records.front());
    sifted_.late_by.clear();
    totals_.late += late.records.size();
    send(source_spec::late_port, std::move(late));
  }

  /// A job that never ends never prints its summary, so this may be all that its user sees.
  void warn_of_late(const std::string& label, const record& first) {
    core_.place().setup->warn(
        fmt::format("{}:{}: the row is late, and goes to '{}.late' only; a longer max_delay would "
                    "keep such rows. Later ones are only counted",
                    label, first.rank & position_mask, name()));
  }

  void send_bad(const open_partition& from) {
    if (sifted_.bad.empty()) return;
    batch_builder rows;
    const std::string label = from.label();
    for (const bad_row& each : sifted_.bad) {
      if (!spec_.skip_bad_rows) {
        throw error{errc::bad_input,
                    fmt::format("{}:{}: {} (on_error = \"skip\" would send such rows to '{}.bad')",
                                label, each.position, each.reason, name())};
      }
      rows.row().text(label).json(std::to_string(each.position)).text(each.reason).text(each.text);
      rows.finish_row(start_of_time);
    }
    for (const bad_row& each :
         std::span{sifted_.bad}.subspan(row_sampler::first_wanted(sifted_.bad))) {
      keep_sample({.seen = core_.actors().wall_clock(),
                   .cells = {sample_text(each.text)},
                   .partition = label,
                   .position = each.position,
                   .reason = sample_text(each.reason)},
                  core_.status().bad_rows);
    }
    totals_.bad += rows.rows();
    send(source_spec::bad_port, rows.take());
  }

  /// Tells downstream, the aligners and the coordinator what has changed.
  void announce(duration now) {
    const frontier reached = partitions_.advance(now, core_.actors().wall_clock(), ahead_);
    core_.status().watermark = reached.watermark;
    outlets_.advance(reached);
    core_.has_nudge_pending() ? outlets_.dispatch_full() : outlets_.dispatch();

    source_progress progress = partitions_.progress();
    progress.task = core_.place().self().index;
    if (std::exchange(announced_, progress) != progress) {
      for (const std::size_t stage : aligned_stages_) {
        core_.actors().send(aligner_address(stage, core_.place().attempt), progress);
      }
    }
    if (partitions_.drained() && !std::exchange(drained_, true)) {
      core_.actors().send(coordinator_address,
                          source_drained{core_.place().self(), !spec_.connector->endless()});
    }
  }

  /// A barrier waits for the first listing, since until then the instance has no state to save.
  void pass_barriers() {
    if (!partitions_.listed()) return;
    // One that has stopped still stands at its last cut, as do all others.
    while (!barriers_.empty() && (stopped_ || partitions_.reach_cut(barriers_.front().id))) {
      const barrier cut = barriers_.front();
      barriers_.pop_front();
      outlets_.send_barrier(cut);
      outlets_.dispatch();
      if (std::exchange(stopped_, cut.last || cut.stops) && !stopped_) core_.nudge();
      partitions_.save(totals_);
      totals_.delays = sifted_.delays;
      update_status();
      core_.acknowledge(core_.stamp(cut.id, save_source(totals_)));
      unpublished_[cut.id] = std::exchange(totals_.partitions, {});
    }
  }

  void update_status() {
    instance_status& status = core_.status();
    status.rows_in = status.rows_out;
    status.counters = totals_.counts();
    status.delays = sifted_.delays;
    status.blocked = outlets_.blocked_time();
    late_rows_.show(status.late_rows);
    status.partitions = partitions_.slowest(core_.actors().uptime(), ahead_);
  }

  [[nodiscard]] const std::string& name() const { return core_.place().own_stage().name; }

  task_core core_;
  const source_spec& spec_;
  bool is_transactional_ = as_transactional(*spec_.connector) != nullptr;
  outlets outlets_;
  std::vector<std::size_t> aligned_stages_;
  read_ahead ahead_;
  pacer pace_;
  std::shared_ptr<doorbell> bell_ = std::make_shared<doorbell>();
  partition_set partitions_;

  read_result result_;
  sifted_rows sifted_;
  row_sampler late_rows_;
  std::size_t round_bytes_ = 0;

  /// The first instance carries on the counts of all earlier ones.
  source_state totals_;

  std::deque<barrier> barriers_;
  std::map<checkpoint_id, std::vector<stored_partition>> unpublished_;
  std::optional<source_progress> announced_;
  bool told_of_stray_ = false;
  bool told_of_late_ = false;
  bool drained_ = false;
  bool stopped_ = false;

  duration heard_at_{0};
  duration poll_at_{0};
  duration list_at_{0};
  duration retry_at_{0};
  std::size_t failures_ = 0;
};

} // namespace

std::unique_ptr<source_mailbox> make_source_host(task_place place, const checkpoint* restored) {
  source_state state = restore_source(restored, place.job(), place.stage_index);
  return std::make_unique<source_host>(std::move(place), std::move(state));
}

} // namespace weir
