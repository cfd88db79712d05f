#include <weir/serialization/rows/schema.hpp>

#include <weir/serialization/rows/row.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {

std::optional<std::size_t> find_column(const schema& columns, std::string_view name) {
  for (std::size_t index = 0; index < columns.size(); ++index) {
    if (columns[index].name == name) return index;
  }
  return std::nullopt;
}

std::string encode_layout(const schema& columns) {
  byte_buffer row;
  for (const column& each : columns) {
    row_writer{row}.text(each.name).integer(static_cast<int>(each.type.id));
    if (!each.representation.empty()) row_writer{row}.json(each.representation);
  }
  return std::string{row.view()};
}

schema decode_layout(std::string_view layout) {
  schema columns;
  for (cell_reader cells{layout}; !cells.done();) {
    const cell next = cells.next();
    if (next.kind == cell_kind::json && !columns.empty()) {
      columns.back().representation = next.bytes;
    } else {
      columns.push_back(
          {std::string{next.bytes}, static_cast<column_type>(cells.next().integer())});
    }
  }
  return columns;
}

std::optional<std::string> retyped_column(const schema& stored, const schema& current) {
  for (const column& was : stored) {
    const auto found = find_column(current, was.name);
    if (!found) continue;
    // A name may repeat.
    const auto reads_it = [&](const column& each) {
      return each.name == was.name && each.type == was.type &&
             each.representation.starts_with(was.representation);
    };
    if (std::ranges::any_of(current, reads_it)) continue;
    if (current[*found].type != was.type) return fmt::format("'{}' has another type", was.name);
    if (was.representation.starts_with("enum")) {
      return fmt::format("'{}' was stored as {} which may only gain higher enumerators", was.name,
                         was.representation);
    }
    if (was.type != column_type::any) return fmt::format("'{}' has another unit", was.name);
    return fmt::format("'{}' has elements with other fields; they may only gain some at their end",
                       was.name);
  }
  return std::nullopt;
}

std::optional<std::string> renamed_column(const schema& stored, const schema& current) {
  const auto only_in = [](const schema& one, const schema& other) -> const column* {
    for (const column& each : one) {
      const bool typed = each.type != column_type::any || !each.representation.empty();
      if (typed && !find_column(other, each.name)) return &each;
    }
    return nullptr;
  };
  const column* gone = only_in(stored, current);
  const column* added = only_in(current, stored);
  if (gone == nullptr || added == nullptr) return std::nullopt;
  return fmt::format("'{}' is gone and '{}' is new, which would not get its values (unless that is "
                     "a renaming, make the two changes in separate runs)",
                     gone->name, added->name);
}

} // namespace weir
