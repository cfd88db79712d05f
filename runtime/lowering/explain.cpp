#include <weir/runtime/lowering/explain.hpp>

#include <weir/actors/plan/layout.hpp>
#include <weir/runtime/logical/retention.hpp>
#include <weir/runtime/lowering/lowering.hpp>

#include <fmt/format.h>

#include <array>
#include <set>

namespace weir {
namespace {

using texts = std::vector<std::string>;

texts column_texts(const logical::properties& rows) {
  texts all;
  for (const column& each : rows.columns)
    all.push_back(each.type.is(column_type::any) ? each.name
                                                 : each.name + " " + to_string(each.type));
  return all;
}

texts key_texts(const logical::properties& rows) {
  texts all;
  for (const key_columns& key : rows.keys) {
    texts names;
    names.reserve(key.size());
    for (const std::size_t part : key) names.push_back(rows.columns[part].name);
    all.push_back(key.empty() ? "at most one row" : fmt::format("({})", fmt::join(names, ", ")));
  }
  return all;
}

texts time_texts(const logical::properties& rows) {
  texts all;
  for (std::size_t index = 0; index < rows.columns.size(); ++index) {
    const std::optional<logical::time_relation>& time = rows.times[index];
    if (!time) continue;
    std::string text = rows.columns[index].name;
    if (!time->is_exact()) {
      // A window's start is just less than its size before its last instant.
      const auto least = std::chrono::floor<std::chrono::microseconds>(time->least);
      text += fmt::format(" (event time {} to {})", format_duration(least),
                          format_duration(time->most));
    }
    all.push_back(std::move(text));
  }
  return all;
}

const char* change_text(const logical::properties& rows) {
  constexpr std::array modes{"only appends", "replaces and deletes rows by key", "takes rows back"};
  if (rows.is_static && rows.appends()) return "only appends, and is complete before any event";
  return modes.at(static_cast<std::size_t>(rows.changes));
}

class explanation {
public:
  explicit explanation(const logical::job& job) : whole_{job} {
    for (const logical::relation& root : job.roots) add(root, *root.from);
  }

  /// Writes the node unless that has been done, and returns what the text calls the stream.
  std::string add(const logical::relation& rows, const logical::node& owner) {
    const logical::node& which = *rows.from;
    const std::string& id = whole_.fingerprints.of(which);
    if (!names_.contains(id)) {
      const logical::node& named = which.name.empty() ? owner : which;
      names_[id] = whole_.fingerprints.stage_name(which, named.name);
      texts inputs;
      inputs.reserve(which.inputs.size());
      for (const logical::relation& input : which.inputs) inputs.push_back(add(input, named));
      whole_.stream_of(rows, named);
      paragraphs_.emplace_back(id, "");
      write(which, names_[id], inputs);
    }
    return which.name.empty() ? names_[id] : name_of(rows);
  }

  /// The paragraphs of these streams and of all that they read.
  [[nodiscard]] std::string text_of(std::span<const logical::relation> roots) {
    std::set<std::string> wanted;
    for (const logical::relation& each : roots) gather(*each.from, wanted);
    std::string text;
    for (const auto& [id, paragraph] : paragraphs_) {
      if (wanted.contains(id)) text += (text.empty() ? "" : "\n") + paragraph;
    }
    return text;
  }

private:
  void gather(const logical::node& which, std::set<std::string>& ids) {
    if (!ids.insert(whole_.fingerprints.of(which)).second) return;
    for (const logical::relation& input : which.inputs) gather(*input.from, ids);
  }

  void write(const logical::node& which, const std::string& name, const texts& inputs) {
    const logical::properties& rows = which.outputs.at(0);
    paragraphs_.back().second = fmt::format("{}: {}\n", name, describe(which.op, which.inputs));
    write_line("reads", inputs);
    write_line("columns", column_texts(rows));
    if (const auto scan = whole_.scans.find(&which); scan != whole_.scans.end()) {
      texts kept;
      kept.reserve(scan->second.size());
      for (const std::size_t index : scan->second) kept.push_back(rows.columns[index].name);
      write_line("decodes", kept);
    }
    write_line("changes", {change_text(rows)});
    write_line("unique", key_texts(rows));
    write_line("times", time_texts(rows));

    const std::string own = retention_of(which);
    if (!own.empty()) write_line("state", {own});
    for (const std::size_t index : whole_.stages_of(which)) {
      const stage& each = whole_.job.stages()[index];
      if (is_stateful_operator(each) && (each.name != name || own.empty()))
        write_line("state",
                   {(each.name == name ? "" : each.name + ": ") + retention_of_part(each)});
    }
  }

  /// Lowering adds stages that put changes into the form that a node needs.
  [[nodiscard]] std::string retention_of_part(const stage& part) const {
    for (const stream_info* rows : {&whole_.job.stream(part.inputs.at(0).from),
                                    part.outputs.empty() ? nullptr : part.outputs.data()}) {
      if (rows != nullptr && rows->changelog && !rows->changelog.value().key.empty())
        return "grows with the keys of the table";
    }
    return part.type == "bolt" ? "grows with whatever the bolt keeps" : "freed at each checkpoint";
  }

  void write_line(const char* title, const texts& items) {
    if (items.empty()) return;
    paragraphs_.back().second += fmt::format("  {:<8} {}\n", title, fmt::join(items, ", "));
  }

  lowering whole_;
  std::map<std::string, std::string> names_;

  /// Each with the fingerprint of its node.
  std::vector<std::pair<std::string, std::string>> paragraphs_;
};

} // namespace

std::string explain(const logical::job& job) { return explanation{job}.text_of(job.roots); }

std::vector<std::string> explain_each_root(const logical::job& job) {
  explanation whole{job};
  texts all;
  all.reserve(job.roots.size());
  for (const logical::relation& root : job.roots) all.push_back(whole.text_of({&root, 1}));
  return all;
}

} // namespace weir
