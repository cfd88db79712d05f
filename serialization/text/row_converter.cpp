#include <weir/serialization/text/row_converter.hpp>

#include <weir/serialization/rows/values.hpp>
#include <weir/serialization/text/cell_text.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {

row_converter::row_converter(row_format format, std::vector<std::string> nulls,
                             number_format numbers, const std::vector<bool>& unread)
    : format_{std::move(format)}, nulls_{std::move(nulls)}, cells_{format_.times,
                                                                   std::move(numbers)} {
  for (const std::string& spelling : nulls_)
    plain_sizes_ &= ~(1U << std::min<std::size_t>(spelling.size(), detail::long_cell));
  format_.uses.resize(format_.columns.size());
  // A mark that is not understood must not pass for "not deleted".
  if (format_.deleted) format_.uses[*format_.deleted].boolean = true;
  for (const column& each : format_.columns) {
    const std::size_t index = rules_.size();
    const data_type& type = each.type;
    const bool any = type.is(column_type::any);
    const bool is_text =
        type.is(column_type::text) || (type.is(column_type::varchar) && type.precision < 0);
    const auto [least, most] = range_of(each);
    const bool counts =
        least <= 0 && most >= 0 &&
        (type.is(column_type::integer) || type.is(column_type::int4) || type.is(column_type::int2));
    const bool is_exact_instant =
        type.is(column_type::time) || (is_instant_type(type) && !type.is(column_type::date) &&
                                       (type.precision < 0 || type.precision >= 6));
    rules_.push_back({.reads = any                ? way::undeclared
                               : is_text          ? way::text
                               : counts           ? way::integer
                               : is_exact_instant ? way::instant
                                                  : way::closer_look,
                      .type = type.id,
                      .nullable = !each.required && !is_key(index),
                      .is_kept = unread.empty() || !unread[index],
                      .is_event_time = index == format_.time_column,
                      .is_signed = counts && least <= -most,
                      .most = static_cast<std::uint64_t>(most)});
    column_use& use = format_.uses[index];
    if (index == format_.time_column) use.ordered = false;
    if (any && (use.number || use.ordered)) numbers_.push_back(index);
    if (any && use.boolean) booleans_.push_back(index);
  }
  if (const auto index = format_.time_column) {
    has_typed_time_ = is_instant_type(format_.columns[*index].type);
    if (has_typed_time_) rules_[*index].nullable = false;
  }
}

row_converter::tag_table row_converter::verbatim_tags() const {
  tag_table tags;
  tags.fill(needs_conversion);
  for (std::size_t size = 0; size < detail::long_cell; ++size) {
    const bool taken = std::all_of(rules_.begin(), rules_.end(), [&](const rule& how) {
      const bool copies = how.reads == way::text || how.reads == way::undeclared;
      return how.is_kept && (size == 0 ? how.nullable : copies && (plain_sizes_ >> size & 1U) != 0);
    });
    std::array<char, detail::longest_cell_header> header{};
    detail::put_cell_header(header.data(), size == 0 ? cell_kind::null : cell_kind::text, size);
    if (taken) tags[size] = static_cast<std::uint8_t>(header[0]);
  }
  return tags;
}

bool row_converter::is_key(std::size_t index) const {
  return std::find(format_.key.begin(), format_.key.end(), index) != format_.key.end();
}

bool row_converter::put_any(std::size_t index, cell value, bool is_deletion, batch_builder& into) {
  byte_buffer& bytes = into.bytes();
  const std::size_t start = bytes.size();
  if (!put_checked(index, value, is_deletion, into)) return false;
  if (rules_[index].is_event_time) {
    time_cell_.clear();
    time_cell_.append(bytes.view().substr(start));
  }
  if (!rules_[index].is_kept) bytes.truncate(start);
  return true;
}

bool row_converter::put_checked(std::size_t index, cell value, bool is_deletion,
                                batch_builder& into) {
  const column& target = format_.columns[index];
  row_writer row = into.row();
  const bool is_time = index == format_.time_column;
  if (is_null(value)) {
    if (is_key(index)) return refuse(index, "there is no value, and a key needs one", into);
    if (!target.required || is_deletion) {
      row.null();
      return true;
    }
    // A required column was declared so in SQL, which says how it is used, or else in C++.
    if (format_.uses[index].needed)
      return refuse(index, "there is no value, but it is NOT NULL", into);
    if (target.type != column_type::text) {
      return refuse(index, "there is no value; make the field a std::optional to allow that", into);
    }
    // A `std::string` shows a null as empty. Left null, it would be another key than it looks.
    value.bytes = {};
  }
  return cells_.convert(value, target, format_.uses[index], is_time, into.bytes()) ||
         refuse(index, cells_.reason(), into);
}

bool row_converter::finish_typed(row_rank rank, batch_builder& into) {
  const cell value = row_view{time_cell_.view()}[0];
  if (value.is_null()) return refuse_time(value, into);
  const std::optional<timestamp> time = event_time_of(value);
  if (!time) {
    return refuse(format_.time_column.value_or(0),
                  "'" + to_string(value) + "' is outside the years 1678 to 2261 of event time",
                  into);
  }
  into.finish_row(*time, rank);
  return true;
}

bool row_converter::refuse_time(cell value, batch_builder& into) {
  return refuse(format_.time_column.value_or(0),
                is_null(value) ? "there is no value, and every row needs its event time"
                               : times().explain(value.bytes),
                into);
}

bool row_converter::refuse(std::size_t index, std::string_view cause, batch_builder& into) {
  into.discard_row();
  problem_ = fmt::format("column '{}': {}", format_.columns[index].name, cause);
  return false;
}

} // namespace weir
