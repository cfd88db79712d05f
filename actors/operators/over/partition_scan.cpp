#include <weir/actors/operators/over/partition_scan.hpp>

#include <algorithm>
#include <map>

namespace weir {

partition_scan::partition_scan(operator_context& context, const group_layout& layout,
                               const over_clause& clause)
    : layout_{layout}, rows_{context} {
  std::vector<moving_frame::setup> frames;
  calls_.reserve(clause.calls.size());
  for (const over_call& each : clause.calls) calls_.push_back(bind(each, frames));
  for (const moving_frame::setup& each : frames) {
    needs_peers_ |= frames_.emplace_back(context, layout.input, clause.order, each, frames_.size())
                        .needs_peers();
    const frame_bound& end = each.frame.end;
    if (end.offset && end.what == frame_bound::kind::following &&
        each.frame.counts == window_frame::unit::rows) {
      lookahead_ = std::max(lookahead_, end.offset->value().integer());
    }
  }
}

partition_scan::bound_call partition_scan::bind(const over_call& written,
                                                std::vector<moving_frame::setup>& frames) {
  static const std::map<std::string, function> places{
      {"row_number", function::row_number}, {"rank", function::rank},
      {"dense_rank", function::dense_rank}, {"percent_rank", function::percent_rank},
      {"cume_dist", function::cume_dist},   {"ntile", function::ntile}};
  const aggregate_call& call = written.call;
  bound_call bound{.written = written, .number = 1};
  if (!call.constants.empty()) {
    if (call.constants[0].value().is_null()) return bound;
    bound.number = call.constants[0].value().integer();
  }
  const call_family family = family_of(call);
  if (family == call_family::place) {
    bound.computes = places.at(call.function);
    needs_peers_ |= bound.computes == function::rank || bound.computes == function::percent_rank ||
                    bound.computes == function::cume_dist;
    return bound;
  }
  if (family == call_family::neighbour) {
    bound.computes = function::neighbour;
    if (call.function == "lag") bound.number = -bound.number;
    lookahead_ = std::max(lookahead_, bound.number);
    lookbehind_ = std::max(lookbehind_, -bound.number);
    return bound;
  }

  auto frame = std::ranges::find(frames, written.frame, &moving_frame::setup::frame);
  if (frame == frames.end()) frame = frames.insert(frame, {written.frame, call.timezone});
  bound.frame = static_cast<std::size_t>(frame - frames.begin());
  if (call.function == "last_value") {
    bound.computes = function::last_value;
    frame->reads_last = true;
  } else if (family == call_family::frame_value) {
    bound.computes = function::nth_value;
    if (written.frame.start.what == frame_bound::kind::unbounded_preceding)
      pinned_ = std::max(pinned_, bound.number);
    --bound.number;
  } else if (family == call_family::collection) {
    bound.computes = function::collection;
    bound.collects.emplace(call);
    frame->reads_all = true;
  } else {
    bound.computes = function::aggregate;
    bound.number = std::ssize(frame->calls);
    frame->calls.push_back(call);
  }
  return bound;
}

void partition_scan::open(const state_key& partition, std::string_view stored) {
  accumulator_reader parts{stored};
  rows_.open(partition);
  at_ = parts.next<progress>();
  for (moving_frame& each : frames_) each.open(rows_.key(), parts);
  rows_at_open_ = at_.rows;
  ended_ = false;
}

void partition_scan::append(timestamp time, std::string_view order, row_view row) {
  if (at_.rows == rows_at_open_ || order != last_order_) {
    last_order_.assign(order);
    ++at_.groups;
  }
  rows_.put(at_.rows++, {time, at_.groups - 1, row});
  at_.newest = time;
}

partition_scan::outcome partition_scan::next() {
  if (!trim()) return outcome::busy;
  if (at_.rows - at_.answered <= (ended_ ? 0 : lookahead_)) return outcome::done;
  current_ = {.number = at_.answered, .stored = rows_[at_.answered], .rows = at_.rows};
  if (needs_peers_ && !find_peers()) return outcome::busy;
  current_.peers = at_.peers;
  std::int64_t needed = current_.number + 1 - lookbehind_;
  for (moving_frame& each : frames_) {
    if (!each.move_to(current_, rows_)) return outcome::busy;
    needed = std::min(needed, each.first_needed(current_));
  }
  at_.needed_from = needed;
  ++at_.answered;

  results_.clear();
  try {
    for (bound_call& each : calls_) write_result(each);
    return outcome::row;
  } catch (const call_error& failure) {
    if (!layout_.reports_errors) throw;
    results_.clear();
    failure.write(current_.stored.row, results_);
    return outcome::failure;
  }
}

bool partition_scan::trim() {
  while (at_.kept_from < at_.needed_from) {
    if (at_.kept_from++ < pinned_) continue;
    rows_.erase(at_.kept_from - 1);
    if (slice_is_spent()) return false;
  }
  return true;
}

bool partition_scan::find_peers() {
  const std::int64_t groups = current_.stored.group + 1;
  if (std::exchange(at_.peer_groups, groups) != groups)
    at_.peers = {current_.number, groups == at_.groups ? at_.rows : current_.number + 1};
  while (groups < at_.groups && rows_[at_.peers.end].group < groups) {
    ++at_.peers.end;
    if (slice_is_spent()) return false;
  }
  return true;
}

void partition_scan::write_result(bound_call& call) {
  const std::vector<std::size_t>& arguments = call.written.call.arguments;
  switch (call.computes) {
  case function::null: return write_null(results_);
  case function::neighbour:
    if (const std::int64_t other = current_.number + call.number; other >= 0 && other < at_.rows) {
      row_writer{results_}.add(rows_[other].row[arguments[0]]);
    } else {
      row_writer{results_}.add(arguments.size() > 1 ? current_.stored.row[arguments[1]] : cell{});
    }
    return;
  case function::nth_value:
  case function::last_value: return write_frame_value(call);
  case function::aggregate:
    row_writer{results_}.add(
        frames_[call.frame].results(current_)[static_cast<std::size_t>(call.number)]);
    return;
  case function::collection:
    return blame_call(call.written, layout_.input, [&] { write_collection(call); });
  default: return write_place(call);
  }
}

void partition_scan::write_place(const bound_call& call) {
  const auto share = [](std::int64_t part, std::int64_t all) {
    return all == 0 ? 0 : static_cast<double>(part) / static_cast<double>(all);
  };
  row_writer to{results_};
  switch (call.computes) {
  case function::row_number: to.integer(current_.number + 1); return;
  case function::rank: to.integer(at_.peers.start + 1); return;
  case function::dense_rank: to.integer(current_.stored.group + 1); return;
  case function::percent_rank: to.real(share(at_.peers.start, at_.rows - 1)); return;
  case function::cume_dist: to.real(share(at_.peers.end, at_.rows)); return;
  default:
    // The first tiles are one row larger than the rest.
    const std::int64_t size = at_.rows / call.number;
    const std::int64_t larger = at_.rows % call.number;
    const std::int64_t beyond = current_.number - larger * (size + 1);
    to.integer(1 + (beyond < 0 ? current_.number / (size + 1) : larger + beyond / size));
  }
}

void partition_scan::write_frame_value(const bound_call& call) {
  const std::array<row_span, 3>& pieces = frames_[call.frame].pieces();
  std::int64_t index = call.number;
  if (call.computes == function::last_value)
    index = pieces[0].size() + pieces[1].size() + pieces[2].size() - 1;
  for (const row_span& piece : pieces) {
    if (index >= 0 && index < piece.size()) {
      row_writer{results_}.add(rows_[piece.start + index].row[call.written.call.arguments[0]]);
      return;
    }
    index -= piece.size();
  }
  write_null(results_);
}

void partition_scan::write_collection(bound_call& call) {
  collector& collects = call.collects.value();
  collects.clear();
  for (const row_span& piece : frames_[call.frame].pieces()) {
    for (std::int64_t number = piece.start; number < piece.end; ++number) {
      const row_view row = rows_[number].row;
      if (passes_filter(call.written.call, row)) collects.add(input_of(call.written.call, row, 1));
    }
  }
  collects.write_result(results_);
}

timestamp partition_scan::waiting_since() {
  return at_.answered < at_.rows ? rows_[at_.answered].time : end_of_time;
}

std::string_view partition_scan::close() {
  stored_.clear();
  append_value(stored_, at_);
  for (moving_frame& each : frames_) each.close(stored_);
  return stored_.view();
}

std::array<row_span, 2> partition_scan::retained_rows() const {
  const std::int64_t pinned = std::min(pinned_, at_.answered);
  return {{{0, pinned}, {std::max({pinned, at_.kept_from, at_.needed_from}), at_.answered}}};
}

std::int64_t partition_scan::retained() const {
  const std::array<row_span, 2> spans = retained_rows();
  return spans[0].size() + spans[1].size();
}

std::string_view partition_scan::bookmark() {
  progress here = at_;
  here.rows = at_.answered;
  here.groups = current_.stored.group + 1;
  here.kept_from = std::max(at_.kept_from, at_.needed_from);
  byte_buffer place;
  append_value(place, here);
  for (const moving_frame& each : frames_) each.write_without_queues(place);
  stored_.clear();
  row_writer{stored_}.text(place.view());
  for (const row_span& span : retained_rows()) {
    for (std::int64_t number = span.start; number < span.end; ++number) {
      const partition_rows::entry kept = rows_[number];
      row_writer{stored_}.integer(kept.group).text(kept.row.bytes());
    }
  }
  return stored_.view();
}

void partition_scan::resume(const state_key& partition, std::string_view bookmark) {
  cell_reader cells{bookmark};
  open(partition, cells.next().bytes);
  for (const row_span& span : retained_rows()) {
    for (std::int64_t number = span.start; number < span.end; ++number)
      rows_.put(number, {at_.newest, cells.next().integer(), row_view{cells.next().bytes}});
  }
}

bool partition_scan::forget() {
  at_.needed_from = at_.rows;
  if (!trim()) return false;
  for (at_.rows = std::min(at_.rows, pinned_); at_.rows > 0;) {
    rows_.erase(--at_.rows);
    if (slice_is_spent()) return false;
  }
  for (moving_frame& each : frames_) each.forget();
  return true;
}

bool partition_scan::compact() {
  bool more = rows_.compact();
  for (moving_frame& each : frames_)
    each.for_each_store([&more](keyed_store& store) { more = more || store.compact(); });
  return more;
}

void partition_scan::save(snapshot& to) {
  rows_.store().save(to);
  for (moving_frame& each : frames_)
    each.for_each_store([&to](keyed_store& store) { store.save(to); });
}

void partition_scan::restore(const keyed_restore& from) {
  rows_.store().restore(from);
  for (moving_frame& each : frames_)
    each.for_each_store([&from](keyed_store& store) { store.restore(from); });
}

} // namespace weir
