#include <weir/actors/operators/windows/window_writer.hpp>

#include <weir/actors/operators/aggregates/call_family.hpp>
#include <weir/serialization/rows/values.hpp>
#include <weir/serialization/text/time_text.hpp>

namespace weir {

[[gnu::flatten]] void window_writer::write_label(std::string_view key, const window_span& span,
                                                 std::string_view accumulator, byte_buffer& to) {
  if (layout_.typed_key) {
    cell_reader cells{key};
    for (const column& part : *layout_.typed_key) {
      cell value = cells.next();
      if (part.type == column_type::boolean && !value.is_null()) value.kind = cell_kind::json;
      row_writer{to}.add(value);
    }
  } else {
    aggregate_->write_key(key, accumulator, to);
  }
  if (latest_ != span) {
    latest_ = span;
    bounds_.clear();
    return write_bounds(span, to);
  }
  if (bounds_.empty()) write_bounds(span, bounds_);
  to.append(bounds_.view());
}

void window_writer::emit(std::string_view key, const window_span& span,
                         std::string_view accumulator, std::span<const std::uint64_t> distinct,
                         operator_context& context) {
  batch_builder& out = context.out();
  write_label(key, span, accumulator, out.bytes());
  const std::size_t label_size = out.open_row().bytes().size();
  try {
    aggregate_->write_result(accumulator, distinct, out.bytes());
    out.finish_row(span.last_instant());
  } catch (const call_error& failure) {
    if (!layout_.reports_errors) throw;
    batch_builder& errors = context.out(error_port);
    failure.write(row_view{out.open_row().bytes().substr(0, label_size)}, errors.bytes());
    errors.finish_row(span.last_instant());
    out.discard_row();
  }
}

void window_writer::write_bounds(const window_span& span, byte_buffer& to) const {
  for (const timestamp bound : {span.start, span.end}) {
    if (!layout_.bounds.is(column_type::any)) {
      write_event_time(bound, layout_.bounds.id, to);
      continue;
    }
    const std::size_t start = begin_cell(to);
    append_time(bound, layout_.time_unit, to);
    end_cell(start, layout_.time_unit ? cell_kind::json : cell_kind::text, to);
  }
}

} // namespace weir
