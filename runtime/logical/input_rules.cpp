#include <weir/runtime/logical/input_rules.hpp>

#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>

#include <set>

namespace weir::logical {
namespace {

/// The type that stands for all whose equal values have the same bytes in a key.
column_type key_family(const data_type& type) {
  switch (type.id) {
  case column_type::any:
  case column_type::varchar: return column_type::text;
  case column_type::int2:
  case column_type::int4: return column_type::integer;
  default: return type.id;
  }
}

std::string type_in_words(const data_type& type) {
  return type.is(column_type::any) ? "has no declared type" : "is " + to_string(type);
}

} // namespace

void refuse_input(const std::string& reason) { throw error{errc::invalid_job, reason}; }

std::string mention_of(const relation& rows) {
  const std::string name = name_of(rows);
  return name.empty() ? "its input" : "'" + name + "'";
}

void require_on_time(const relation& rows, std::string_view reader) {
  if (!rows->ignores_watermarks) return;
  refuse_input(fmt::format("{} holds late or bad rows, which cannot feed the {}; send them to a "
                           "sink, or raise max_delay",
                           mention_of(rows), reader));
}

void require_events(const relation& rows, std::string_view reader) {
  require_on_time(rows, reader);
  if (rows->appends()) return;
  refuse_input(
      fmt::format("{} is a changelog, and this input of the {} cannot take rows back; use a "
                  "table join or an aggregate, or read its changes as events: in a job file "
                  "by a source without a key, in C++ with as_events()",
                  mention_of(rows), reader));
}

void require_event_time(const relation& rows, std::string_view reader) {
  if (!rows->is_timeless) return;
  refuse_input(fmt::format(
      "{} has rows without an event time, which this input of the {} needs; name the column "
      "that holds it as its source's 'time'",
      mention_of(rows), reader));
}

void require_matching_keys(const relation& left, const key_columns& left_key, const relation& right,
                           const key_columns& right_key) {
  if (left_key.size() != right_key.size())
    refuse_input("both sides need the same number of key columns, at least one");
  for (std::size_t part = 0; part < left_key.size(); ++part) {
    const column& one = left->columns.at(left_key[part]);
    const column& other = right->columns.at(right_key[part]);
    if (key_family(one.type) == key_family(other.type) && one.type.is_array == other.type.is_array)
      continue;
    refuse_input(fmt::format("the key '{}' of {} {}, but '{}' of {} {}, so equal values would not "
                             "meet; give both one type, under 'types' in their sources",
                             one.name, mention_of(left), type_in_words(one.type), other.name,
                             mention_of(right), type_in_words(other.type)));
  }
}

bool names_mark(const relation& rows, std::string_view name) {
  return !rows->appends() && (name == op_column || name == deleted_column) &&
         !find_column(rows->columns, name);
}

void require_distinct_names(const schema& columns) {
  std::set<std::string_view> names;
  for (const column& each : columns) {
    if (!names.insert(each.name).second)
      refuse_input("two of its columns would be named '" + each.name + "'");
  }
}

} // namespace weir::logical
