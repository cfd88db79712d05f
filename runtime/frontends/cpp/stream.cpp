#include <weir/runtime/frontends/cpp/stream.hpp>

#include <weir/actors/operators/stateless/transform.hpp>
#include <weir/runtime/frontends/cpp/planner.hpp>

namespace weir::detail {
namespace {

/// Dropping a change would leave its key's older version in force, so it becomes a deletion.
void add_as_deletion(const record& change, std::size_t deleted, batch_builder& out) {
  cell_reader cells = change.row().cells();
  out.bytes().append(leading_cells(change.row(), deleted));
  write_record(true, out.bytes());
  cells.skip(deleted + 1);
  out.bytes().append(cells.rest());
  out.finish_row(change.time, change.rank);
}

row_transform filter_by(batch_predicate keep, std::optional<std::size_t> deleted) {
  return [keep = std::move(keep), deleted,
          stays = std::vector<char>{}](std::span<const record> rows, batch_builder& out) mutable {
    stays.resize(rows.size());
    keep(rows, stays);
    for (std::size_t index = 0; index < rows.size(); ++index) {
      if (stays[index] != 0) {
        out.add(rows[index]);
      } else if (deleted) {
        add_as_deletion(rows[index], *deleted, out);
      }
    }
  };
}

} // namespace

std::string_view leading_cells(row_view row, std::size_t width) {
  cell_reader cells = row.cells();
  cells.skip(width);
  return row.bytes().substr(0, row.bytes().size() - cells.rest().size());
}

stream_handle declare_transform(const stream_handle& from, std::string name, std::string type,
                                batch_function function) {
  return declare({from}, [name = std::move(name), type = std::move(type),
                          function = std::move(function)](planner& making, const auto& inputs) {
    return making.add_function(inputs[0], name, type, function);
  });
}

stream_handle declare_filter(const stream_handle& from, std::string name, batch_predicate keep) {
  return declare({from}, [name = std::move(name), keep = std::move(keep)](planner& making,
                                                                          const auto& inputs) {
    stream_info result = making.job.stream(inputs[0]);
    result.name = name.empty() ? making.made_up_name(inputs[0], "filter") : name;
    const auto deleted = result.changelog ? result.changelog->deleted : std::nullopt;
    return add_transform(making.job, "filter", inputs[0], result, filter_by(keep, deleted));
  });
}

stream_handle declare_union(const std::vector<stream_handle>& from) {
  return declare(from, [](planner& making, const std::vector<stream_id>& inputs) {
    return add_union(making.job, making.made_up_name(inputs[0], "union"), inputs);
  });
}

keyed_handle declare_key(const stream_handle& from, std::size_t width, batch_function append_key) {
  // No member can have such a name.
  std::vector<std::string> names;
  for (column& part : append_key.result) {
    part.name = "#key." + part.name;
    names.push_back(part.name);
  }
  auto step = [width, append_key = std::move(append_key)](planner& making, const auto& inputs) {
    stream_info result = making.job.stream(inputs[0]);
    result.name = making.made_up_name(inputs[0], "key");
    result.columns.resize(width);
    result.columns.insert(result.columns.end(), append_key.result.begin(), append_key.result.end());
    if (result.changelog && result.changelog->deleted >= width) {
      throw error{errc::invalid_job, "'" + result.name +
                                         "' would lose its changelog's deletions; key it by "
                                         "members, or name a flag with deleted_if"};
    }
    return add_transform(making.job, "map", inputs[0], result, append_key.apply);
  };
  return {declare({from}, std::move(step)), std::move(names)};
}

} // namespace weir::detail
