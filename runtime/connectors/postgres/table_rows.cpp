#include <weir/runtime/connectors/postgres/table_rows.hpp>

#include <weir/serialization/rows/values.hpp>
#include <weir/serialization/text/row_converter.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace weir {

table_rows::table_rows(const source_table& table, std::uint64_t rows_so_far)
    : format_{&table.rows}, converter_{table.rows.times, {.decimal = '.'}}, rows_so_far_{
                                                                                rows_so_far} {}

void table_rows::describe(const catalog_table& found) {
  rules_.clear();
  for (const column& ours : format_->columns) {
    using enum column_type;
    const std::size_t index = rules_.size();
    const catalog_column* theirs = found.find(ours.name);
    column_rule rule{.is_key = std::ranges::count(format_->key, index) > 0,
                     .is_padded = theirs != nullptr && theirs->is_padded,
                     .range = range_of(ours)};
    if (index == format_->deleted) {
      rule.how = conversion::mark;
    } else if (ours.type.is(text) || (ours.type.is(varchar) && ours.type.precision < 0)) {
      rule.how = conversion::text;
    } else if (ours.type.is(integer) || ours.type.is(int4) || ours.type.is(int2)) {
      rule.how = conversion::integer;
    }
    rules_.push_back(rule);
  }
}

std::string_view table_rows::padded(std::string_view text) {
  padded_.clear();
  padded_.append(text);
  std::fill_n(padded_.room(text_padding), text_padding, '\0');
  return padded_.view();
}

bool table_rows::put(std::size_t index, std::string_view text) {
  const column_rule& rule = rules_[index];
  if (rule.is_padded) text = text.substr(0, text.find_last_not_of(' ') + 1);
  if (rule.how == conversion::text) {
    rows_.row().text(text);
    return true;
  }
  if (rule.how == conversion::integer) {
    std::int64_t value = 0;
    const char* end = text.data() + text.size();
    const auto read = std::from_chars(text.data(), end, value);
    if (read.ec == std::errc{} && read.ptr == end && value >= rule.range.first &&
        value <= rule.range.second) {
      rows_.row().integer(value);
      return true;
    }
  }
  return converter_.convert({cell_kind::text, padded(text)}, format_->columns[index],
                            format_->use_of(index), index == format_->time_column, rows_.bytes()) ||
         refuse(index, converter_.reason());
}

bool table_rows::read_time(const sent_value& value, timestamp& time) {
  const std::size_t index = format_->time_column.value();
  if (value.what != sent_value::kind::text)
    return refuse(index, "there is no value, and every row needs its event time");
  if (const std::optional<timestamp> typed = event_time_of(rows_.open_row()[index])) {
    time = *typed;
    return true;
  }
  const std::string_view text = padded(value.text);
  return converter_.times().parse(text, time) || refuse(index, converter_.times().explain(text));
}

bool table_rows::refuse(std::size_t index, const std::string& reason) {
  rows_.discard_row();
  problem_ = fmt::format("column '{}': {}", format_->columns[index].name, reason);
  return false;
}

void table_rows::reject(const sent_row& row) {
  std::string text;
  for (std::size_t index = 0; index < row.size(); ++index) {
    if (rules_[index].how == conversion::mark) continue;
    if (!text.empty()) text += ", ";
    text.append(format_->columns[index].name).append("=").append(row[index].text);
  }
  bad_bytes_ += problem_.size() + text.size();
  bad_.push_back({++rows_so_far_, problem_, std::move(text)});
}

void table_rows::finish(log_entry::action what, timestamp time) {
  log_entry{.what = what, .unchanged = row_view{unchanged_.view()}}.write(rows_.row());
  rows_.finish_row(time, ++rows_so_far_);
}

void table_rows::upsert(const sent_row& row, timestamp committed) {
  unchanged_.clear();
  bool is_good = true;
  for (std::size_t index = 0; is_good && index < rules_.size(); ++index) {
    const sent_value& value = row[index];
    if (value.what == sent_value::kind::text) {
      is_good = put(index, value.text);
    } else if (rules_[index].how == conversion::mark) {
      write_boolean(false, rows_.bytes());
    } else if (value.what == sent_value::kind::unchanged && !rules_[index].is_key) {
      rows_.row().null();
      row_writer{unchanged_}.integer(static_cast<std::int64_t>(index));
    } else if (rules_[index].is_key || format_->columns[index].required) {
      is_good = refuse(index, "there is no value, but the job has declared that there is one");
    } else {
      rows_.row().null();
    }
  }
  timestamp time = committed;
  // A snapshot's rows come in no order of time, and hold from where the source stands.
  if (is_good && format_->time_column) is_good = read_time(row[*format_->time_column], time);
  if (is_good)
    return finish(log_entry::action::upsert, committed == start_of_time ? committed : time);
  reject(row);
  erase(row, committed);
}

void table_rows::erase(const sent_row& row, timestamp committed, const sent_row* successor) {
  unchanged_.clear();
  for (std::size_t index = 0; index < rules_.size(); ++index) {
    if (rules_[index].how == conversion::mark) {
      write_boolean(true, rows_.bytes());
    } else if (!rules_[index].is_key) {
      rows_.row().null();
    } else if (row[index].what != sent_value::kind::text || !put(index, row[index].text)) {
      // The row with that key was bad, and so is not there.
      return rows_.discard_row();
    }
    if (successor != nullptr && (*successor)[index].what == sent_value::kind::unchanged)
      row_writer{unchanged_}.integer(static_cast<std::int64_t>(index));
  }
  finish(log_entry::action::deletion, format_->time_column ? start_of_time : committed);
}

void table_rows::truncate(timestamp committed) {
  unchanged_.clear();
  for (std::size_t index = 0; index < rules_.size(); ++index) rows_.row().null();
  finish(log_entry::action::truncation, format_->time_column ? start_of_time : committed);
}

bool table_rows::has_same_key(const sent_row& one, const sent_row& other) const {
  return std::ranges::all_of(format_->key,
                             [&](std::size_t part) { return one[part] == other[part]; });
}

batch table_rows::take_rows() { return rows_.empty() ? batch{} : rows_.take(); }

std::vector<bad_row> table_rows::take_bad() {
  bad_bytes_ = 0;
  return std::exchange(bad_, {});
}

} // namespace weir
