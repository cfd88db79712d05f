#include <weir/runtime/lowering/lowering.hpp>

#include <weir/actors/operators/changes/net_changes.hpp>
#include <weir/actors/operators/error_rows.hpp>
#include <weir/actors/operators/stateless/calc.hpp>
#include <weir/actors/operators/stateless/retime.hpp>
#include <weir/actors/operators/stateless/unnest.hpp>
#include <weir/actors/operators/views/view_stage.hpp>
#include <weir/actors/plan/stage_settings.hpp>
#include <weir/runtime/connectors/constant/constant_source.hpp>
#include <weir/runtime/logical/formulas.hpp>

#include <set>

namespace weir {
namespace {

stream_info result_stream(const lowering_site& at) {
  const logical::properties& rows = at.node.outputs[0];
  return {.name = at.name,
          .columns = rows.columns,
          .changelog = rows.appends() ? std::nullopt : std::optional{changelog_info{}}};
}

/// The same formulas over the columns that the input delivers, if it is a source that omits some.
std::vector<expression> over_scan(std::vector<expression> formulas, const lowering_site& at) {
  const logical::relation& input = at.node.inputs[0];
  const auto scan = at.whole.scans.find(input.from.get());
  if (scan == at.whole.scans.end() || input.port != source_spec::rows_port) return formulas;
  const key_columns& kept = scan->second;
  for (expression& each : formulas) {
    each = logical::renumber(each, [&](std::size_t index) {
      return static_cast<std::size_t>(std::ranges::lower_bound(kept, index) - kept.begin());
    });
  }
  return formulas;
}

/// Adds the error streams of the query that ends in `rows`. A view that it reads has its own.
void find_errors(const logical::relation& rows, const lowering_site& at,
                 std::set<const logical::node*>& seen, std::vector<stream_id>& into) {
  if (!rows.from->name.empty() || !seen.insert(rows.from.get()).second) return;
  for (const logical::relation& input : rows.from->inputs) find_errors(input, at, seen, into);
  for (const std::size_t index : at.whole.stages_of(*rows.from)) {
    const std::optional<stream_id> errors = errors_of(at.job, index);
    if (errors && !logical::has(into, *errors)) into.push_back(*errors);
  }
}

} // namespace

stream_id lower(const logical::values& op, const lowering_site& at) {
  return add_source(at.job, result_stream(at), {.connector = constant_source(op.rows)});
}

stream_id lower(const logical::calc& op, const lowering_site& at) {
  return add_calc(at.job, at.name, at.inputs[0], over_scan(op.kept.conditions, at),
                  over_scan(op.made.results, at), result_stream(at));
}

stream_id lower(const logical::filter& op, const lowering_site& at) {
  const logical::relation& input = at.node.inputs[0];
  return lower(logical::calc{op, {columns_of(input), logical::names_of(input->columns)}}, at);
}

stream_id lower(const logical::project& op, const lowering_site& at) {
  return lower(logical::calc{{}, op}, at);
}

stream_id lower(const logical::unnest& op, const lowering_site& at) {
  return add_unnest(at.job, at.name, at.inputs[0], op.sets, op.ordinality, op.keeps_empty,
                    result_stream(at));
}

stream_id lower(const logical::union_all& /*op*/, const lowering_site& at) {
  return add_union_all(at.job, at.inputs, result_stream(at));
}

stream_id lower(const logical::retime& op, const lowering_site& at) {
  const duration least = at.node.inputs[0]->times[op.time].value().least;
  return add_retime(at.job, at.name, at.inputs[0], {op.time, op.shift, least + op.shift});
}

stream_id lower(const logical::view_output& op, const lowering_site& at) {
  std::set<const logical::node*> seen;
  std::vector<stream_id> errors;
  find_errors(at.node.inputs[0], at, seen, errors);
  stream_id rows = at.inputs[0];

  // An error that a later change may take back only counts if it stands at a barrier.
  std::vector<stream_id> final;
  std::vector<stream_id> revocable;
  for (const stream_id each : errors)
    (at.job.stream(each).changelog ? revocable : final).push_back(each);
  if (!revocable.empty()) {
    stream_info named = error_stream(at.name, true);
    named.name = at.name + "/union";
    const stream_id merged =
        revocable.size() == 1 ? revocable[0] : add_union_all(at.job, revocable, named);
    if (op.skips_errors) {
      final.push_back(add_net_changes(at.job, at.name + "/failures", merged));
    } else if (!at.job.stream(rows).changelog) {
      // They are a static table's, and final before the first row is joined with it.
      add_net_changes(at.job, at.name + "/changes", merged, merged);
    } else {
      rows = add_net_changes(at.job, at.name + "/changes", rows, merged,
                             at.whole.idle.of_answers(at.node));
    }
  }
  const stream_id view = add_view(at.job, at.name, rows, final, op.skips_errors);
  at.job.at(view.stage).settings["query"] = digest_of(at.whole.fingerprints.of(at.node));
  return view;
}

} // namespace weir
