// Rows wait for the watermark. Then all that a partition has at one instant, and so all their
// peers, are appended to its scan, which goes on from where it stopped. A partition keeps only the
// rows that later results read. If all its frames are bounded in time, it is freed once they have
// passed its newest row: it has one timer, which is set again if it fires too soon.

#include <weir/actors/operators/freed_at_end.hpp>
#include <weir/actors/operators/groups/ordered_rows.hpp>
#include <weir/actors/operators/over/partition_scan.hpp>
#include <weir/actors/operators/over/waiting_partitions.hpp>

namespace weir {
namespace {

/// How far back in time the calls look, if that has a bound.
std::optional<duration> reach_of(const std::vector<over_call>& calls) {
  duration reach{0};
  for (const auto& [call, frame] : calls) {
    const call_family family = family_of(call);
    if (family == call_family::place || family == call_family::neighbour) return std::nullopt;
    if (frame.start.what >= frame_bound::kind::current_row) continue;
    if (frame.counts != window_frame::unit::range || !frame.start.offset) return std::nullopt;
    const std::optional<duration> longest = range_bound::longest(frame.start.offset->value());
    if (!longest) return std::nullopt;
    reach = std::max(reach, *longest);
  }
  return reach;
}

class ordered_over final : public stream_operator {
public:
  ordered_over(operator_context& context, const group_layout& layout, const over_clause& clause)
      : context_{context}, layout_{layout}, arrived_{context, layout.input, clause.order},
        partitions_{context.blocks(), "partitions", keyed_options_for(context)},
        scan_{context, layout, clause}, waiting_{context}, expiries_{context.blocks(), "expiries",
                                                                     keyed_options_for(context)},
        reach_{scan_.lookahead() > 0 ? std::nullopt : reach_of(clause.calls)} {}

  step restore(restored_state& from) override {
    const keyed_restore rules = keyed_restore_for(context_, from);
    arrived_.queue().restore(rules);
    partitions_.restore(rules);
    scan_.restore(rules);
    waiting_.store().restore(rules);
    expiries_.restore(rules);
    co_await compact();
    waiting_.refresh();
    co_await compact();
  }

  step on_batch(std::size_t /*input*/, const batch& rows) override {
    for (const record& each : rows.records) {
      key_bytes_.clear();
      write_key(each.row(), layout_.key, row_writer{key_bytes_});
      arrived_.push({each.hash, key_bytes_.view()}, each);
    }
    return compact();
  }

  step on_frontier(std::span<const frontier> inputs) override {
    const timestamp watermark = inputs[0].watermark;
    next_ = arrived_.pop_before(watermark);
    for (std::size_t done = 1; work(watermark); ++done) {
      if (layout_.is_full(context_)) co_await context_.room();
      if (scan_.slice_is_spent() || done % context_.limits().batch_rows == 0) co_await compact();
    }
    waiting_.refresh();
    co_await compact();
  }

  [[nodiscard]] timestamp output_watermark(std::span<const frontier> inputs) const override {
    return std::min(inputs[0].watermark, waiting_.earliest());
  }

  void save(snapshot& to) override {
    arrived_.queue().save(to);
    partitions_.save(to);
    scan_.save(to);
    waiting_.store().save(to);
    expiries_.save(to);
  }

  [[nodiscard]] std::size_t state_rows() const override {
    return arrived_.size() + partitions_.size() + scan_.size();
  }

private:
  /// What is being done with the open partition. Between steps there is none.
  enum class phase : std::uint8_t { none, appending, answering, forgetting };

  /// Does a little. Returns false if nothing is due.
  bool work(timestamp watermark) {
    switch (phase_) {
    case phase::none: return open_next(watermark);
    case phase::appending: append(watermark); break;
    case phase::answering: answer(); break;
    case phase::forgetting:
      if (!scan_.forget()) break;
      partitions_.erase(scan_.partition());
      phase_ = phase::none;
    }
    return true;
  }

  bool open_next(timestamp watermark) {
    if (!next_ && watermark == end_of_time) {
      const std::optional<state_key> waits = waiting_.any();
      if (!waits) return false;
      open(*waits, phase::answering);
      scan_.end();
      return true;
    }
    const timestamp now = next_ ? next_->time : watermark;
    if (const std::optional<record> timer = expiries_.pop_before(now)) {
      open({timer->hash, timer->row().bytes()}, phase::forgetting);
      if (expiry() >= now) {
        set_timer();
        phase_ = phase::none;
      }
      return true;
    }
    if (next_) open(next_->group, phase::appending);
    return next_.has_value();
  }

  void open(const state_key& partition, phase to) {
    const std::optional<std::string_view> stored = partitions_.get(partition);
    scan_.open(partition, stored.value_or(""));
    is_new_ = !stored;
    waited_since_ = scan_.waiting_since();
    phase_ = to;
  }

  void append(timestamp watermark) {
    const ordered_rows::entry& row = next_.value();
    scan_.append(row.time, row.order, row.row);
    next_ = arrived_.pop_before(watermark);
    if (!next_ || next_->time != scan_.newest() ||
        next_->group.bytes() != scan_.partition().bytes())
      phase_ = phase::answering;
  }

  void answer() {
    const partition_scan::outcome found = scan_.next();
    if (found == partition_scan::outcome::busy) return;
    if (found == partition_scan::outcome::done) return close();
    const bool failed = found == partition_scan::outcome::failure;
    batch_builder& out = context_.out(failed ? error_port : 0);
    if (!failed) out.row().cells(scan_.row().row);
    out.bytes().append(scan_.results());
    out.finish_row(scan_.row().time);
  }

  void close() {
    waiting_.move(scan_.partition(), waited_since_, scan_.waiting_since());
    partitions_.put(scan_.partition(), scan_.close());
    if (is_new_ && reach_) set_timer();
    phase_ = phase::none;
  }

  /// The time of the last row that could read the open partition's.
  [[nodiscard]] timestamp expiry() const { return shifted(scan_.newest(), reach_.value()); }

  void set_timer() {
    const state_key& key = scan_.partition();
    expiries_.push(expiry(), key.hash(), key.hash(), key.bytes());
  }

  step compact() {
    return compact_all(context_, scan_, arrived_.queue(), partitions_, waiting_.store(), expiries_);
  }

  operator_context& context_;
  group_layout layout_;
  ordered_rows arrived_;
  keyed_store partitions_;
  partition_scan scan_;
  waiting_partitions waiting_;
  time_queue expiries_;
  std::optional<duration> reach_;

  /// The first row before the watermark that has not been appended.
  std::optional<ordered_rows::entry> next_;
  phase phase_ = phase::none;
  bool is_new_ = false;
  timestamp waited_since_;
  byte_buffer key_bytes_;
};

} // namespace

std::unique_ptr<stream_operator> make_ordered_over(operator_context& context,
                                                   const group_layout& layout,
                                                   const over_clause& clause) {
  return std::make_unique<freed_at_end>(std::make_unique<ordered_over>(context, layout, clause));
}

} // namespace weir
