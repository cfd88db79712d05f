#include <weir/runtime/frontends/cpp/stream.hpp>

#include <weir/runtime/frontends/cpp/declarations.hpp>

namespace weir::detail {

std::string_view leading_cells(row_view row, std::size_t width) {
  cell_reader cells = row.cells();
  cells.skip(width);
  return row.bytes().substr(0, row.bytes().size() - cells.rest().size());
}

stream_handle declare_transform(const stream_handle& from, std::string name,
                                const std::string& type, batch_function function) {
  return declare({from}, std::move(name),
                 logical::transform{type, std::move(function.result), std::move(function.apply)},
                 type);
}

stream_handle declare_filter(const stream_handle& from, std::string name, batch_predicate keep) {
  return declare({from}, std::move(name), logical::predicate{std::move(keep)}, "filter");
}

stream_handle declare_union(const std::vector<stream_handle>& from) {
  return declare(from, {}, logical::union_by_name{}, "union");
}

stream_handle declare_table(const stream_handle& from, std::string name,
                            const changelog_declaration& changes) {
  return declare({from}, std::move(name), logical::keyed_table{changes.key, changes.deleted});
}

stream_handle declare_events(const stream_handle& from) {
  return declare({from}, {}, logical::change_events{}, "events");
}

keyed_handle declare_key(const stream_handle& from, std::size_t width, batch_function append_key) {
  // No member can have such a name.
  std::vector<std::string> names;
  for (column& part : append_key.result) {
    part.name = "#key." + part.name;
    names.push_back(part.name);
  }
  auto appended = [width, append_key = std::move(append_key)](const planning& known) {
    schema columns = known.inputs[0]->columns;
    columns.resize(width);
    columns.insert(columns.end(), append_key.result.begin(), append_key.result.end());
    return logical::transform{"map", std::move(columns), append_key.apply, width};
  };
  return {declare({from}, {.operation = std::move(appended), .kind = "key"}), std::move(names)};
}

} // namespace weir::detail
