#include <weir/runtime/frontends/cpp/marked_results.hpp>

#include <weir/actors/operators/stateless/change_transforms.hpp>
#include <weir/runtime/connectors/keyed/keyed_sink.hpp>

#include <algorithm>
#include <map>
#include <set>

namespace weir::detail {
namespace {

using logical::relation;

bool has_sign(const relation& rows) {
  return rows.width() > 0 && rows->columns[0].name == op_column;
}

/// A map, filter or union of changelogs. The function of a table join is a part of that join.
bool passes_changes(const relation& rows) {
  if (rows->appends()) return false;
  if (rows.as<logical::transform>() != nullptr)
    return rows.input().as<logical::table_join>() == nullptr;
  return rows.as<logical::predicate>() != nullptr || rows.as<logical::union_by_name>() != nullptr;
}

bool calls_function_on_changes(const relation& rows) {
  if (!passes_changes(rows)) return false;
  const auto* function = rows.as<logical::transform>();
  if (function != nullptr && function->kept == 0 && function->kind != "changes") return true;
  return std::ranges::any_of(rows.from->inputs, calls_function_on_changes);
}

std::optional<std::size_t> mark_in(const relation& rows) {
  if (has_sign(rows)) return 0;
  if (const auto* source = rows.as<logical::source>()) return source->rows.deleted;
  const auto* function = rows.as<logical::transform>();
  if (!passes_changes(rows) || (function != nullptr && function->kept == 0)) return std::nullopt;
  return mark_in(rows.input());
}

bool needs_events(const relation& reader) {
  if (reader.from->inputs.size() != 1 || reader.input()->appends()) return false;
  if (reader.as<logical::component>() != nullptr) return true;
  const auto* sink = reader.as<logical::sink>();
  if (sink == nullptr || has_sign(reader.input())) return false;
  const auto* keyed = dynamic_cast<const keyed_sink*>(sink->spec.connector.get());
  return (keyed == nullptr || keyed->key().empty()) && calls_function_on_changes(reader.input());
}

class event_rewriter {
public:
  explicit event_rewriter(const logical::job& job) {
    for (const relation& root : job.roots) {
      if (!needs_events(root) && !passes_changes(root)) note_readers_of_changes(root);
    }
  }

  /// The same plan with events where it has to have them.
  relation rewritten(const relation& rows) {
    const logical::node* old = rows.from.get();
    if (!rewritten_.contains(old)) {
      std::vector<relation> inputs;
      inputs.reserve(old->inputs.size());
      for (const relation& input : old->inputs)
        inputs.push_back(needs_events(rows) ? as_events(input) : rewritten(input));
      rewritten_[old] = with_inputs(rows, std::move(inputs));
    }
    return {rewritten_[old].from, rows.port};
  }

private:
  void note_readers_of_changes(const relation& rows) {
    if (!read_as_changes_.insert(rows.from.get()).second || needs_events(rows)) return;
    for (const relation& input : rows.from->inputs) note_readers_of_changes(input);
  }

  relation as_events(const relation& rows) {
    if (rows->appends()) return rewritten(rows);
    if (const auto known = events_.find(rows); known != events_.end()) return known->second;
    const logical::node& old = *rows.from;
    if (!calls_function_on_changes(rows)) {
      return events_[rows] =
                 make(logical::change_events{}, {rewritten(rows)}, old.name + "/marked");
    }
    std::vector<relation> inputs;
    inputs.reserve(old.inputs.size());
    for (const relation& input : old.inputs) inputs.push_back(as_events(input));
    logical::operation op = old.op;
    auto* function = std::get_if<logical::transform>(&op);
    const std::optional<std::size_t> mark = mark_in(rows.input());
    if (function != nullptr && mark)
      function->apply = heeding_marks(function->apply, *mark, has_sign(rows.input()), old.name);
    const bool runs_twice = read_as_changes_.contains(&old);
    return events_[rows] = make(std::move(op), std::move(inputs),
                                runs_twice ? old.name + "/marked" : old.name, old.options);
  }

  std::set<const logical::node*> read_as_changes_;
  std::map<const logical::node*, relation> rewritten_;
  std::map<relation, relation> events_;
};

} // namespace

void show_marks_to_functions(logical::job& job) {
  if (std::ranges::none_of(job.roots, needs_events)) return;
  event_rewriter rewriter{job};
  // A map, filter or union that nothing reads would only bring back the nodes that were replaced.
  std::vector<relation> roots;
  for (const relation& root : job.roots) {
    if (!passes_changes(root)) roots.push_back(rewriter.rewritten(root));
  }
  job.roots = std::move(roots);
}

} // namespace weir::detail
