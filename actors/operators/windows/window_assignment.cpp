// Fixed windows need no state. For sessions, rows wait for the watermark and then join their key's
// session in the order of time, so sessions never merge. A session has one timer, which is set
// again if it fires too soon. It is emitted and freed once the watermark is past its end.

#include <weir/actors/operators/windows/window_assignment.hpp>

#include <weir/actors/operators/keyed_state.hpp>
#include <weir/actors/operators/windows/numbered_values.hpp>
#include <weir/actors/operators/windows/window_grid.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/rows/values.hpp>
#include <weir/serialization/text/time_text.hpp>
#include <weir/state/keyed/time_queue.hpp>

namespace weir {
namespace {

void write_assigned(row_view row, const window_span& span, column_type bounds, byte_buffer& to) {
  to.append(row.bytes());
  write_event_time(span.start, bounds, to);
  write_event_time(span.end, bounds, to);
}

class fixed_assignment final : public stream_operator {
public:
  fixed_assignment(operator_context& context, assignment_request request, window_grid grid)
      : context_{context}, request_{std::move(request)}, grid_{std::move(grid)} {}

  step on_batch(std::size_t /*input*/, const batch& rows) override {
    batch_builder& out = context_.out();
    for (const record& each : rows.records) {
      const window_range windows = grid_.windows_at(each.time);
      for (std::int64_t number = windows.first; number <= windows.last; ++number) {
        const window_span span = grid_.span(number);
        write_assigned(each.row(), span, request_.bounds.id, out.bytes());
        out.finish_row(span.last_instant());
        if (context_.full()) co_await context_.room();
      }
    }
  }

private:
  operator_context& context_;
  assignment_request request_;
  window_grid grid_;
};

class session_assignment final : public stream_operator {
public:
  session_assignment(operator_context& context, assignment_request request, duration gap)
      : context_{context}, request_{std::move(request)}, gap_{gap},
        waiting_{context.blocks(), "waiting", keyed_options_for(context)},
        sessions_{context.blocks(), "sessions", keyed_options_for(context)},
        rows_{context.blocks(), "rows", keyed_options_for(context)},
        timers_{context.blocks(), "timers", keyed_options_for(context)} {}

  step restore(restored_state& from) override {
    const keyed_restore rules = keyed_restore_for(context_, from);
    waiting_.restore(rules);
    sessions_.restore(rules);
    rows_.store().restore(rules);
    timers_.restore(rules);
    return compact();
  }

  step on_batch(std::size_t /*input*/, const batch& rows) override {
    for (const record& each : rows.records) waiting_.push(each);
    return compact();
  }

  step on_frontier(std::span<const frontier> inputs) override {
    const timestamp watermark = inputs[0].watermark;
    const std::size_t slice = context_.limits().batch_rows;
    for (std::size_t done = 1;; ++done) {
      if (const auto timer = timers_.pop_before(std::min(watermark, waiting_.next_time()))) {
        const state_key key{timer->hash, timer->row().bytes()};
        const auto found = load<session>(sessions_.get(key).value().data());
        if (found.span.end > timer->time) {
          set_timer(key, found);
        } else {
          for (std::int64_t number = 0; number < found.rows; ++number) {
            emit(key, found.span, number);
            if (context_.full()) co_await context_.room();
            if (rows_.store().overdue()) co_await compact();
          }
          sessions_.erase(key);
        }
      } else if (const auto row = waiting_.pop_before(watermark)) {
        add(*row);
      } else {
        break;
      }
      if (done % slice == 0 || rows_.store().overdue()) co_await compact();
    }
    co_await compact();
  }

  /// A session that ends at the watermark is open, and its last instant is before that.
  [[nodiscard]] timestamp output_watermark(std::span<const frontier> inputs) const override {
    return shifted(inputs[0].watermark, duration{-1});
  }

  void save(snapshot& to) override {
    waiting_.save(to);
    sessions_.save(to);
    rows_.store().save(to);
    timers_.save(to);
  }

  [[nodiscard]] std::size_t state_rows() const override { return waiting_.size() + rows_.size(); }

private:
  struct session {
    window_span span;
    std::int64_t rows = 0;
  };

  void add(const record& row) {
    key_.clear();
    write_key(row.row(), request_.key, row_writer{key_});
    const state_key key{row.hash, key_.view()};
    char* stored = sessions_.edit(key, sizeof(session)).data();
    auto joined = load<session>(stored);
    joined.span.end = shifted(row.time, gap_);
    if (joined.rows == 0) {
      joined.span.start = row.time;
      set_timer(key, joined);
    }
    rows_.put(key, joined.rows++, row.row().bytes());
    store(stored, joined);
  }

  void set_timer(const state_key& key, const session& open) {
    timers_.push(open.span.end, key.hash(), key.hash(), key.bytes());
  }

  void emit(const state_key& key, const window_span& span, std::int64_t number) {
    const row_view row{rows_.get(key, number).value()};
    write_assigned(row, span, request_.bounds.id, context_.out().bytes());
    context_.out().finish_row(span.last_instant());
    rows_.erase(key, number);
  }

  step compact() { return compact_all(context_, waiting_, sessions_, rows_.store(), timers_); }

  operator_context& context_;
  assignment_request request_;
  duration gap_;

  time_queue waiting_;
  keyed_store sessions_;
  numbered_values rows_;
  time_queue timers_;
  byte_buffer key_;
};

} // namespace

stream_id add_window_assignment(plan& job, const std::string& name,
                                const assignment_request& request) {
  stream_info result = job.stream(request.from);
  result.name = name;
  result.columns.push_back({"window_start", request.bounds});
  result.columns.push_back({"window_end", request.bounds});
  stage made{.name = name,
             .type = "assign_windows",
             .inputs = {{.from = request.from}},
             .outputs = {result}};
  if (const auto* fixed = std::get_if<fixed_windows>(&request.windows)) {
    made.spec = operator_spec{
        .make = [request, grid = window_grid{name, *fixed}](operator_context& context) {
          return std::make_unique<fixed_assignment>(context, request, grid);
        }};
    return job.add(std::move(made));
  }
  const duration gap = std::get<session_windows>(request.windows).gap;
  if (gap <= duration::zero()) {
    throw error{errc::invalid_job,
                "'" + name + "': gap must be above zero, not " + format_duration(gap)};
  }
  made.settings = {{"by", describe_key(result.columns, request.key)},
                   {"gap", format_duration(gap)}};
  made.inputs = {{.from = request.from, .route = routing::by_key, .key = request.key}};
  made.spec =
      operator_spec{.make =
                        [request, gap](operator_context& context) {
                          return std::make_unique<session_assignment>(context, request, gap);
                        },
                    .stateful = true};
  return job.add(std::move(made));
}

} // namespace weir
