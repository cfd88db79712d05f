#include <weir/actors/operators/over/moving_frame.hpp>

#include <algorithm>

namespace weir {

moving_frame::moving_frame(operator_context& context, const schema& input,
                           std::span<const sort_column> order, const setup& from,
                           std::size_t number)
    : counts_{from.frame.counts}, excludes_{from.frame.excludes}, reads_all_{from.reads_all},
      reads_last_{from.reads_last}, start_{end_for(from.frame.start, true, order, from)},
      end_{end_for(from.frame.end, false, order, from)} {
  if (from.calls.empty()) return;
  call_aggregation& aggregates = aggregates_.emplace(input, key_columns{}, from.calls);
  const std::string name = "frame." + std::to_string(number);
  const keyed_options options = keyed_options_for(context);
  if (start_.what != frame_bound::kind::unbounded_preceding)
    stretches_[0].queue.emplace(context.blocks(), options, aggregates, name);
  if (excludes_ != window_frame::exclusion::none)
    stretches_[1].queue.emplace(context.blocks(), options, aggregates, name + ".after");
}

moving_frame::frame_end moving_frame::end_for(const frame_bound& bound, bool is_start,
                                              std::span<const sort_column> order,
                                              const setup& from) {
  frame_end made{bound.what};
  if (!bound.offset) return made;
  if (from.frame.counts == window_frame::unit::range) {
    made.by_value.emplace(bound, is_start, order.front(), from.timezone);
  } else {
    made.steps = std::min(bound.offset->value().integer(), std::int64_t{1} << 61) *
                 (bound.what == frame_bound::kind::preceding ? -1 : 1);
  }
  return made;
}

bool moving_frame::needs_peers() const {
  const bool ends_at_peers =
      start_.what == frame_bound::kind::current_row || end_.what == frame_bound::kind::current_row;
  return excludes_ >= window_frame::exclusion::group ||
         (ends_at_peers && counts_ != window_frame::unit::rows);
}

void moving_frame::open(const state_key& partition, accumulator_reader& stored) {
  whole_ = stored.next<row_span>();
  computed_.reset();
  for (stretch& each : stretches_) {
    each.summed = stored.next<row_span>();
    each.total.assign(stored.next_cell().bytes);
    if (each.queue) each.queue->open(partition);
  }
}

void moving_frame::close(byte_buffer& to) {
  append_value(to, whole_);
  for (stretch& each : stretches_) {
    append_value(to, each.summed);
    row_writer{to}.text(each.total);
    if (each.queue) each.queue->close();
  }
}

void moving_frame::write_without_queues(byte_buffer& to) const {
  append_value(to, whole_);
  for (const stretch& each : stretches_) {
    append_value(to, each.queue ? row_span{} : each.summed);
    row_writer{to}.text(each.total);
  }
}

bool moving_frame::move_to(const current_row& current, partition_rows& rows) {
  if (!move_end(start_, true, current, rows) || !move_end(end_, false, current, rows)) return false;
  const std::int64_t start = whole_.start;
  const std::int64_t end = std::max(whole_.end, start);
  const row_span itself{current.number, current.number + 1};
  row_span excluded{end, end};
  if (excludes_ != window_frame::exclusion::none)
    excluded = excludes_ == window_frame::exclusion::current_row ? itself : current.peers;
  const bool keeps_itself =
      excludes_ == window_frame::exclusion::ties && start <= itself.start && itself.end <= end;
  const std::int64_t resumes = std::max(excluded.end, start);
  pieces_ = {{{start, std::clamp(excluded.start, start, end)},
              keeps_itself ? itself : row_span{},
              {resumes, std::max(end, resumes)}}};
  return !aggregates_ ||
         (sum_up(stretches_[0], pieces_[0], rows) && sum_up(stretches_[1], pieces_[2], rows));
}

bool moving_frame::move_end(frame_end& which, bool is_start, const current_row& current,
                            partition_rows& rows) {
  std::int64_t& place = is_start ? whole_.start : whole_.end;
  if (which.what == frame_bound::kind::unbounded_preceding) return true;
  if (which.what == frame_bound::kind::unbounded_following) {
    place = current.rows;
  } else if (counts_ == window_frame::unit::rows) {
    place = std::clamp<std::int64_t>(current.number + which.steps + (is_start ? 0 : 1), 0,
                                     current.rows);
  } else if (which.what == frame_bound::kind::current_row) {
    place = is_start ? current.peers.start : current.peers.end;
  } else {
    if (which.by_value) which.by_value->aim(current.stored.row);
    while (place < current.rows) {
      const partition_rows::entry next = rows[place];
      const std::weak_ordering order = which.by_value
                                           ? which.by_value->locate(next.row)
                                           : next.group <=> current.stored.group + which.steps;
      if (is_start ? std::is_gteq(order) : std::is_gt(order)) break;
      ++place;
      if (rows.slice_is_spent()) return false;
    }
  }
  return true;
}

bool moving_frame::sum_up(stretch& part, row_span wanted, partition_rows& rows) {
  if (part.queue && wanted.start > part.summed.start) part.queue->drop_through(wanted.start - 1);
  part.summed = {wanted.start, std::max(part.summed.end, wanted.start)};
  while (part.summed.end < wanted.end) {
    const std::int64_t number = part.summed.end++;
    if (part.queue) {
      part.queue->push({{.last_window = number}, accumulator_with({}, rows[number].row)});
    } else {
      part.total.assign(accumulator_with(part.total, rows[number].row));
    }
    if (rows.slice_is_spent()) return false;
  }
  return true;
}

std::string_view moving_frame::accumulator_with(std::string_view stored, row_view row) {
  const record added{.data = row.bytes().data(),
                     .size = static_cast<std::uint32_t>(row.bytes().size())};
  const record* const only = &added;
  return aggregates_.value().add(stored, {&only, 1});
}

row_view moving_frame::results(const current_row& current) {
  if (!aggregates_ || computed_ == pieces_) return row_view{results_.view()};
  computed_.reset();
  merged_.assign(stretches_[0].total);
  for (stretch& each : stretches_) {
    if (each.queue && !each.queue->empty())
      merged_.assign(aggregates_->merge(merged_, each.queue->total().rest));
  }
  if (pieces_[1].size() > 0) merged_.assign(accumulator_with(merged_, current.stored.row));
  results_.clear();
  aggregates_->write_result(merged_, {}, results_);
  computed_ = pieces_;
  return row_view{results_.view()};
}

std::int64_t moving_frame::first_needed(const current_row& current) const {
  if (reads_all_ || start_.what != frame_bound::kind::unbounded_preceding)
    return std::min(whole_.start, whole_.end);
  const std::int64_t excluded = needs_peers() ? current.peers.start : current.number;
  const bool excludes = excludes_ != window_frame::exclusion::none;
  return (excludes ? std::min(whole_.end, excluded) : whole_.end) - (reads_last_ ? 1 : 0);
}

void moving_frame::forget() {
  for (stretch& each : stretches_) {
    if (!each.queue) continue;
    each.queue->drop_through(INT64_MAX);
    each.queue->close();
  }
}

} // namespace weir
