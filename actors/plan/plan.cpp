#include <weir/actors/plan/plan.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/serialization/base/suggest.hpp>
#include <weir/serialization/rows/log_entry.hpp>
#include <weir/serialization/text/row_converter.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace weir {
namespace {

[[noreturn]] void refuse(std::string_view name, const std::string& reason) {
  throw error{errc::invalid_job, fmt::format("'{}': {}", name, reason)};
}

void check_stateful_input(const stage& user, std::size_t input, const stream_info& from) {
  if (from.ignores_watermarks) {
    refuse(user.name,
           fmt::format("'{}' holds late or bad rows, which cannot feed the {}; send them to "
                       "a sink, or raise max_delay",
                       from.name, user.type));
  }
  const auto& allowed = std::get<operator_spec>(user.spec).changelog_inputs;
  if (from.changelog && std::find(allowed.begin(), allowed.end(), input) == allowed.end()) {
    refuse(user.name,
           fmt::format("'{}' is a changelog, and this input of the {} cannot take rows back; "
                       "use a table join, or read it as events, without a key",
                       from.name, user.type));
  }
}

} // namespace

stream_id plan::add(stage next) {
  WEIR_ASSERT(!next.name.empty());
  // A sink may share its name with the stream that it writes, since nothing reads from a sink.
  const bool is_sink = std::holds_alternative<sink_spec>(next.spec);
  for (const stage& other : stages_) {
    if (other.name == next.name && std::holds_alternative<sink_spec>(other.spec) == is_sink) {
      refuse(next.name, "the name is used twice; state is found by name, so each needs its own");
    }
  }
  const auto* spec = std::get_if<operator_spec>(&next.spec);
  for (std::size_t input = 0; input < next.inputs.size(); ++input) {
    const stream_info& from = stream(next.inputs[input].from);
    if (spec != nullptr && spec->stateful) check_stateful_input(next, input, from);
    for (stream_info& output : next.outputs) output.ignores_watermarks |= from.ignores_watermarks;
  }
  for (const stream_info& output : next.outputs) {
    if (find_stream(output.name))
      refuse(next.name, "there already is a stream '" + output.name + "'");
  }
  stages_.push_back(std::move(next));
  return {.stage = stages_.size() - 1, .port = 0};
}

const stream_info& plan::stream(stream_id id) const {
  return stages_.at(id.stage).outputs.at(id.port);
}

std::optional<stream_id> plan::find_stream(std::string_view name) const {
  for (std::size_t index = 0; index < stages_.size(); ++index) {
    for (std::size_t port = 0; port < stages_[index].outputs.size(); ++port) {
      if (stages_[index].outputs[port].name == name) return stream_id{index, port};
    }
  }
  return std::nullopt;
}

std::size_t plan::column_of(stream_id id, std::string_view name, std::string_view user) const {
  const stream_info& from = stream(id);
  if (const auto found = find_column(from.columns, name)) return *found;
  std::vector<std::string> known;
  known.reserve(from.columns.size());
  for (const column& each : from.columns) known.push_back(each.name);
  refuse(user, fmt::format("'{}' has no column '{}'{}", from.name, name, suggest(name, known)));
}

key_columns plan::columns_of(stream_id id, std::span<const std::string> names,
                             std::string_view user) const {
  key_columns found;
  for (const std::string& name : names) found.push_back(column_of(id, name, user));
  return found;
}

std::vector<std::size_t> plan::sources_of(stream_id id) const {
  std::vector<char> reaches(id.stage + 1);
  reaches[id.stage] = 1;
  std::vector<std::size_t> sources;
  for (std::size_t index = id.stage + 1; index-- > 0;) {
    if (reaches[index] == 0) continue;
    if (stages_[index].inputs.empty()) sources.insert(sources.begin(), index);
    for (const edge& input : stages_[index].inputs) reaches[input.from.stage] = 1;
  }
  return sources;
}

std::string describe_key(const schema& columns, const key_columns& key) {
  constexpr std::array suffixes{"", "", " (integer)", " (real)", "", " (time)"};
  std::string text;
  for (const std::size_t index : key) {
    const data_type& type = columns[index].type;
    const auto number = static_cast<std::size_t>(type.id);
    text += (text.empty() ? "" : ", ") + columns[index].name +
            (number < suffixes.size() ? suffixes.at(number) : " (" + to_string(type) + ")");
  }
  return text;
}

void count_changes(const stream_info& source, std::span<record> rows) {
  if (!source.changelog || !source.changelog->deleted) return;
  const std::size_t flag = *source.changelog->deleted;
  for (record& each : rows) {
    if (row_converter::marks_deletion(each.row()[flag])) each.count = -1;
    if (!source.changelog->is_log) continue;
    cell_reader cells = each.row().cells();
    cells.skip(source.columns.size() - log_entry::width);
    if (!cells.done()) each.count = log_entry::read(cells).count();
  }
}

stream_id add_source(plan& job, stream_info rows, source_spec spec) {
  stream_info late = rows;
  late.name += ".late";
  late.ignores_watermarks = true;
  late.changelog.reset();
  const stream_info bad{.name = rows.name + ".bad",
                        .columns = {{"file"}, {"line"}, {"reason"}, {"text"}},
                        .ignores_watermarks = true};
  return job.add(
      {.name = rows.name, .type = "source", .outputs = {rows, late, bad}, .spec = std::move(spec)});
}

} // namespace weir
