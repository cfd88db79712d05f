#include <weir/runtime/diagnosis/stream_rows.hpp>

#include <weir/serialization/text/cell_text.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace weir::diagnostics {
namespace {

bool is_of_a_spout(const stream_info& stream) {
  constexpr std::array<std::string_view, 4> names{"stream", "root", "to", "tuple"};
  return std::ranges::equal(stream.columns, names, {}, &column::name);
}

std::string cells_but(row_view row, const std::function<bool(std::size_t)>& left_out) {
  byte_buffer kept;
  cell_reader cells = row.cells();
  for (std::size_t index = 0; !cells.done(); ++index) {
    const cell value = cells.next();
    if (!left_out(index)) row_writer{kept}.add(value);
  }
  return std::string{kept.view()};
}

row_counts newest_of_each_key(const key_columns& key, std::span<const record> rows) {
  std::unordered_map<std::string, const record*> newest;
  for (const record& each : rows) {
    byte_buffer cells;
    write_key(each.row(), key, row_writer{cells});
    const record*& held = newest[std::string{cells.view()}];
    if (held == nullptr || std::pair{each.time, each.rank} >= std::pair{held->time, held->rank})
      held = &each;
  }
  row_counts net;
  for (const auto& [name, row] : newest) {
    if (row->count > 0) ++net[std::string{row->row().bytes()}];
  }
  return net;
}

} // namespace

row_view payload_of(const stream_info& stream, row_view row) {
  if (is_of_a_spout(stream)) return row_view{row[3].bytes};
  cell_reader cells = row.cells();
  if (!stream.columns.empty() && stream.columns[0].name == "#to") cells.skip(2);
  return row_view{cells.rest()};
}

row_counts net_rows(const stream_info& stream, std::span<const record> rows) {
  if (stream.changes() == change_mode::upserts)
    return newest_of_each_key(stream.changelog.value().key, rows);
  const std::optional<std::size_t> op = stream.changelog ? stream.changelog->op : std::nullopt;
  row_counts net;
  for (const record& each : rows) {
    if (op) {
      net[cells_but(each.row(), [&](std::size_t column) { return column == op; })] +=
          each.row()[*op].bytes == "-" ? -std::abs(each.count) : each.count;
    } else {
      net[std::string{payload_of(stream, each.row()).bytes()}] += each.count;
    }
  }
  std::erase_if(net, [](const auto& entry) { return entry.second == 0; });
  return net;
}

row_counts net_rows(const plan& job, std::size_t stage, std::size_t input, const arrivals& rows) {
  std::vector<record> own;
  for (const arrival& each : rows) {
    if (each.input == input) own.push_back(each.row);
  }
  return net_rows(job.stream(job.stages()[stage].inputs[input].from), own);
}

bool gets_tuples_at_least_once(const plan& job, std::size_t stage) {
  return std::ranges::any_of(stage_and_ancestors(job, stage),
                             [&](std::size_t each) { return job.stages()[each].takes_feedback; });
}

std::vector<std::size_t> stage_and_ancestors(const plan& job, std::size_t stage) {
  std::set<std::size_t> found{stage};
  for (std::size_t index = stage; index > 0; --index) {
    if (!found.contains(index)) continue;
    for (const edge& input : job.stages()[index].inputs) found.insert(input.from.stage);
  }
  return {found.begin(), found.end()};
}

exhibit show_rows(std::string label, const row_counts& one, const row_counts& other) {
  constexpr std::size_t few = 4;
  const bool shows_all = one.size() <= few && other.size() <= few;
  exhibit shown{.label = shows_all ? std::move(label) : "only " + label};
  for (const auto& [row, count] : one) {
    const auto twin = other.find(row);
    if (!shows_all && twin != other.end() && twin->second >= count) continue;
    shown.lines.push_back(simulation::readable(row_view{row}));
    if (count != 1) shown.lines.back() += fmt::format("  ({} times)", count);
  }
  std::ranges::sort(shown.lines);
  return shown;
}

exhibit show_input(std::string label, const plan& job, std::size_t stage, const arrivals& rows) {
  const std::vector<edge>& inputs = job.stages()[stage].inputs;
  exhibit shown{.label = std::move(label)};
  for (const arrival& each : rows) {
    const stream_info& stream = job.stream(inputs[each.input].from);
    const auto is_added = [&](std::size_t index) {
      return index < stream.columns.size() && stream.columns[index].name.starts_with('#');
    };
    std::string line =
        simulation::readable(is_of_a_spout(stream) ? payload_of(stream, each.row.row())
                                                   : row_view{cells_but(each.row.row(), is_added)});
    if (each.row.count < 0) line += "  (taken back)";
    if (inputs.size() > 1) line += fmt::format("  (from {})", stream.name);
    shown.lines.push_back(std::move(line));
  }
  return shown;
}

std::optional<exhibit> show_keys(const plan& job, std::size_t stage, const arrivals& rows) {
  std::set<std::string> values;
  exhibit shown{.label = "key"};
  for (const arrival& each : rows) {
    const edge& input = job.stages()[stage].inputs[each.input];
    if (input.route != routing::by_key || input.key.empty()) continue;
    std::string value;
    std::string line;
    for (const std::size_t index : input.key) {
      const std::string& name = job.stream(input.from).columns[index].name;
      const std::string text = weir::to_string(each.row.row()[index]);
      value += text + ',';
      if (!line.empty()) line += ", ";
      line += name.starts_with('#') ? text : fmt::format("{} = {}", name, text);
    }
    if (values.insert(value).second) shown.lines.push_back(std::move(line));
  }
  return shown.lines.empty() ? std::nullopt : std::optional{shown};
}

} // namespace weir::diagnostics
