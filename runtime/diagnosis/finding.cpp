#include <weir/runtime/diagnosis/finding.hpp>

#include <weir/serialization/text/strings.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir::diagnostics {
namespace {

std::string_view usual_remedy(cause kind) {
  switch (kind) {
  case cause::none:
  case cause::unknown: return {};
  case cause::impure_code:
    return "compute results from the rows and keyed state alone. Look for a static or global, an "
           "object that outlives the run, a random number, an address or a clock.";
  case cause::state_outside_checkpoint:
    return "keep what must last from one row to the next in keyed state (value_state, list_state, "
           "map_state), or derive it from the row. A capture or member is one instance's own, and "
           "no checkpoint holds it, nor a static, nor the order of an unordered_map.";
  case cause::arrival_order:
    return "rows of different partitions, instances and inputs arrive in any order. Use process() "
           "with ordered = true, which goes by event time, or make the logic commutative: break "
           "ties by content, sum integers, and sort what comes out of an unordered_map.";
  case cause::parallelism:
    return "group rows by a key, so that one instance gets all that belong together, or fix the "
           "number of instances with parallelism(n).";
  case cause::source_does_not_resume:
    return "position(), or a spout's save(), must say where the first row is that has not been "
           "handed out, and open(), or restore(), must go on exactly there.";
  case cause::sink_not_idempotent:
    return "the latest commit may come again, whole or in part. Publish only in a commit, store "
           "the row's or transaction's id in the destination together with the rows, and skip ids "
           "that are there.";
  case cause::sink_loses_rows:
    return "what prepare() has returned and commit() has published must be durable, recover() must "
           "complete the restored commit, and an id may count as done only once its rows are.";
  }
  return {};
}

/// Breaks prose between words, and indents the lines after the first.
std::string paragraph(std::string_view text) {
  constexpr std::size_t width = 100;
  std::string lines = "\n";
  for (std::size_t room = width; text.size() > room; room = width - 2) {
    const std::size_t end = text.rfind(' ', room);
    if (end == std::string_view::npos || end < 2) break;
    lines.append(text.substr(0, end)).append("\n  ");
    text.remove_prefix(end + 1);
  }
  return lines.append(text);
}

std::string on_one_line(std::string_view text) {
  constexpr std::size_t longest = 240;
  std::string line;
  for (const char each : repaired_utf8(text.substr(0, longest))) {
    const auto code = static_cast<unsigned char>(each);
    line += code < ' ' ? fmt::format("\\x{:02x}", code) : std::string(1, each);
  }
  return text.size() > longest ? line + "..." : line;
}

} // namespace

std::string_view to_string(cause kind) {
  switch (kind) {
  case cause::none: return "none";
  case cause::unknown: return "unknown";
  case cause::impure_code: return "impure code";
  case cause::state_outside_checkpoint: return "state outside the checkpoint";
  case cause::arrival_order: return "dependence on arrival order";
  case cause::parallelism: return "dependence on parallelism";
  case cause::source_does_not_resume: return "a source that does not resume where it stopped";
  case cause::sink_not_idempotent: return "a sink that is not idempotent";
  case cause::sink_loses_rows: return "a sink that loses rows";
  }
  return {};
}

std::string to_string(const std::vector<exhibit>& exhibits) {
  constexpr std::size_t most_lines = 6;
  std::size_t width = 0;
  for (const exhibit& each : exhibits) width = std::max(width, each.label.size() + 2);
  std::string text;
  for (exhibit each : exhibits) {
    if (each.lines.empty()) each.lines.emplace_back("(no rows)");
    if (const std::size_t all = each.lines.size(); all > most_lines + 1) {
      each.lines.resize(most_lines);
      each.lines.push_back(fmt::format("and {} more", all - most_lines));
    }
    each.label += ':';
    for (const std::string& line : each.lines) {
      text += fmt::format("\n    {:<{}}{}", each.label, width, on_one_line(line));
      each.label.clear();
    }
  }
  return text;
}

std::string to_string(const finding& found) {
  std::string text = fmt::format("\nCause: {}", to_string(found.kind));
  if (!found.stage.empty() && found.kind != cause::unknown)
    text += fmt::format(", in '{}'", found.stage);
  for (const std::string& each : found.sentences) text += paragraph("  " + each);
  text += to_string(found.exhibits);
  const std::string remedy{found.remedy.empty() ? usual_remedy(found.kind) : found.remedy};
  return remedy.empty() ? text : text + paragraph("Remedy: " + remedy);
}

} // namespace weir::diagnostics
