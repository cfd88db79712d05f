// Windows of the event time have an operator. Those of any other time, or of rows that change, are
// spelled out in plain SQL:
//
//   hop(t, ts, slide, size)  =>  unnest(generate_series(date_bin(slide, ts), ts - size + 1us,
//   -slide)) session(t, ts, gap, k)   =>  min(ts) and max(ts) + gap, over the runs of rows at most
//   gap apart

#include <weir/runtime/rewrites/passes.hpp>
#include <weir/serialization/rows/values.hpp>

namespace weir::logical {
namespace {

expression span_constant(duration span) {
  byte_buffer row;
  write_interval({.micros = std::chrono::duration_cast<std::chrono::microseconds>(span).count()},
                 row);
  return constant(column_type::interval, row_view{row.view()}[0]);
}

expression last_column(const relation& rows) { return column_of(rows, rows.width() - 1); }

relation spelled_out(const fixed_windows& windows, const relation& rows, const expression& time) {
  byte_buffer origin;
  write_event_time(timestamp{windows.offset}, time.type.id, origin);
  const duration slide = windows.slide.value_or(windows.size);
  const expression latest = call(
      "date_bin", {span_constant(slide), time, constant(time.type, row_view{origin.view()}[0])});
  const expression earliest =
      call("-", {time, span_constant(windows.size - std::chrono::microseconds{1})});
  const relation starts =
      slide == windows.size
          ? extended(rows, {latest})
          : make(unnest{{call_set_function("generate_series",
                                           {latest, earliest, span_constant(-slide)})}},
                 {rows});
  return extended(starts, {call("+", {last_column(starts), span_constant(windows.size)})});
}

relation spelled_out(const session_windows& windows, const relation& rows, const expression& time,
                     const key_columns& key) {
  const auto call_of = [](const char* function, std::size_t argument, data_type type) {
    return over_call{{.function = function, .arguments = {argument}, .result = {function, type}}};
  };
  over_call before = call_of("lag", time.index, time.type);
  before.call.constants = {integer_constant(1, column_type::int4)};
  const relation lagged = make(over{key, {{time.index}}, {before}}, {rows});
  const expression is_first =
      call(">", {call("-", {time, last_column(lagged)}), span_constant(windows.gap)});
  const relation marked = extended(lagged, {call("nullif", {is_first, boolean_constant(false)})});
  const relation numbered =
      make(over{key, {{time.index}}, {call_of("count", marked.width() - 1, column_type::integer)}},
           {marked});
  const relation bounded =
      make(over{concatenated(key, {numbered.width() - 1}),
                {},
                {call_of("min", time.index, time.type), call_of("max", time.index, time.type)}},
           {numbered});
  return projected(bounded,
                   concatenated(columns_of(rows),
                                {column_of(bounded, numbered.width()),
                                 call("+", {last_column(bounded), span_constant(windows.gap)})}));
}

} // namespace

relation choose_windows(const relation& rows) {
  const assign_windows& op = *rows.as<assign_windows>();
  const expression time = column_of(rows.input(), op.time);
  const relation timed =
      rows.input()->nullable[op.time] ? filtered(rows.input(), {is_not_null(time)}) : rows.input();
  if (timed->appends() && timed->times[op.time])
    return with_inputs(rows, {retimed(timed, op.time)});
  if (const auto* fixed = std::get_if<fixed_windows>(&op.windows))
    return spelled_out(*fixed, timed, time);
  return spelled_out(std::get<session_windows>(op.windows), timed, time, op.key);
}

} // namespace weir::logical
