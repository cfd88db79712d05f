#include <weir/actors/cluster/stage_fingerprint.hpp>

#include <weir/actors/plan/stage_settings.hpp>

#include <fmt/core.h>

#include <array>

namespace weir {
namespace {

key_hash hash_of(std::string_view text) {
  byte_buffer row;
  row_writer{row}.text(text);
  return hash_key(row_view{row.view()}, std::array<std::size_t, 1>{0});
}

key_hash hash_definition(const stage& which) {
  std::string text = which.type;
  for (const auto& [name, value] : which.settings) {
    // The definition has the values of a job file's variables, which each node has for itself.
    const bool computes = std::holds_alternative<operator_spec>(which.spec);
    if (!is_note(name) || (computes && name == definition_note))
      text += fmt::format("\n{}={}", name, value);
  }
  for (const edge& input : which.inputs) {
    text +=
        fmt::format("\n{}.{} {}", input.from.stage, input.from.port, static_cast<int>(input.route));
    for (const std::size_t part : input.key) text += fmt::format(" {}", part);
  }
  return hash_of(text);
}

key_hash hash_record_layout(const stage& which) {
  std::string text;
  for (const stream_info& output : which.outputs) {
    for (const column& each : output.columns)
      text += fmt::format("{} {}\n", each.name, static_cast<int>(each.type.id));
    text += '\n';
  }
  return hash_of(text);
}

} // namespace

std::vector<stage_fingerprint> fingerprints_of(const plan& job) {
  std::vector<stage_fingerprint> prints;
  for (const stage& each : job.stages())
    prints.push_back({each.name, hash_definition(each), hash_record_layout(each)});
  return prints;
}

std::optional<std::string> mismatch_with(const plan& own,
                                         const std::vector<stage_fingerprint>& coordinators) {
  const std::vector<stage_fingerprint> workers = fingerprints_of(own);
  const auto name_at = [](const std::vector<stage_fingerprint>& prints, std::size_t index) {
    return index < prints.size() ? "'" + prints[index].name + "'" : "nothing";
  };
  for (std::size_t index = 0; index < std::max(workers.size(), coordinators.size()); ++index) {
    const std::string name = name_at(coordinators, index);
    if (name != name_at(workers, index)) {
      return fmt::format("the worker has another graph: {} where the coordinator has {}",
                         name_at(workers, index), name);
    }
    if (workers[index].record_layout != coordinators[index].record_layout)
      return fmt::format("the worker has another record layout: the columns of {} differ", name);
    if (workers[index].definition != coordinators[index].definition) {
      return fmt::format("the worker has another graph: the type, inputs or settings of {} differ",
                         name);
    }
  }
  return std::nullopt;
}

} // namespace weir
