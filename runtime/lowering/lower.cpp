#include <weir/runtime/lowering/lower.hpp>

#include <weir/actors/contracts/transactional_source.hpp>
#include <weir/actors/operators/changes/primary_key_stage.hpp>
#include <weir/actors/operators/error_rows.hpp>
#include <weir/actors/operators/views/view_stage.hpp>
#include <weir/actors/plan/stage_settings.hpp>
#include <weir/runtime/lowering/lowering.hpp>
#include <weir/runtime/lowering/rejected_source.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/strings.hpp>

#include <numeric>
#include <typeindex>

namespace weir {
namespace {

template <class Operation>
stream_id lower_operation(const Operation& op, const lowering_site& at) {
  if constexpr (requires { lower(op, at); }) {
    return lower(op, at);
  } else {
    throw error{errc::invalid_job,
                "no operator runs this step: " + describe(at.node.op, at.node.inputs)};
  }
}

template <class... Kinds>
bool is_one_of(const logical::operation& op) {
  return (std::holds_alternative<Kinds>(op) || ...);
}

/// Relational algebra knows only rows that come and leave, so it reads upserts as retractions.
bool reads_whole_rows(const logical::operation& op) {
  using namespace logical;
  return is_one_of<filter, project, unnest, union_all, join, aggregate, top_n, over, assign_windows,
                   retime, calc, static_join, view_output>(op);
}

/// Outside a view nothing else would account for a row on which an expression fails.
void check_unread_errors(plan& job) {
  for (std::size_t index = job.stages().size(); index-- > 0;) {
    const std::optional<stream_id> errors = errors_of(job, index);
    const auto reads_them = [&](const stage& each) {
      return std::ranges::count(each.inputs, errors.value(), &edge::from) > 0;
    };
    if (errors && std::ranges::none_of(job.stages(), reads_them))
      add_error_check(job, std::string{job.stages()[index].name}, *errors);
  }
}

/// Only the whole plan tells which tables are read, and so which share a log.
void join_transactional_sources(plan& job) {
  std::map<std::type_index, std::vector<source_spec*>> kinds;
  for (std::size_t index = 0; index < job.stages().size(); ++index) {
    auto* source = std::get_if<source_spec>(&job.at(index).spec);
    const auto* table = source == nullptr ? nullptr : as_transactional(*source->connector);
    if (table != nullptr) kinds[typeid(*table)].push_back(source);
  }
  for (const auto& [kind, sources] : kinds) {
    transactional_source::group all;
    for (const source_spec* each : sources)
      all.push_back(std::static_pointer_cast<const transactional_source>(each->connector));
    all = all.front()->joined(all);
    for (std::size_t index = 0; index < all.size(); ++index) sources[index]->connector = all[index];
  }
}

void apply_options(const logical::node_options& options, stage& to, bool is_last) {
  if (options.parallelism) to.parallelism = options.parallelism;
  if (!options.label.empty()) to.label = options.label;
  auto* spec = std::get_if<operator_spec>(&to.spec);
  if (options.align && is_last && spec != nullptr) spec->align = *options.align;
}

} // namespace

stream_id lowering::stream_of(const logical::relation& rows, const logical::node& owner) {
  const result& made = lower_once(*rows.from, owner);
  // Late and bad rows leave a source before any stage that it has behind it.
  if (rows.port > 0 && rows.as<logical::source>() != nullptr) return {made.first_stage, rows.port};
  return {made.output.stage, made.output.port + rows.port};
}

std::vector<std::size_t> lowering::stages_of(const logical::node& lowered) {
  const result& made = lowered_.at(&lowered);
  std::vector<std::size_t> stages(made.end_stage - made.first_stage);
  std::iota(stages.begin(), stages.end(), made.first_stage);
  return stages;
}

const lowering::result& lowering::lower_once(const logical::node& which,
                                             const logical::node& owner) {
  if (const auto found = lowered_.find(&which); found != lowered_.end()) return found->second;
  const logical::node& named = which.name.empty() ? owner : which;
  lowering_site at{*this, job, which, fingerprints.stage_name(which, named.name), {}};
  for (const logical::relation& input : which.inputs) at.inputs.push_back(stream_of(input, named));
  if (which.name.empty()) {
    const auto [twin, is_new] = unnamed_.emplace(fingerprints.of(which), &which);
    if (!is_new) return lowered_[&which] = lowered_.at(twin->second);
  }

  result made{.first_stage = job.stages().size()};
  try {
    if (reads_whole_rows(which.op)) {
      for (stream_id& input : at.inputs) input = as_retractions(job, input);
    }
    made.output = std::visit([&](const auto& op) { return lower_operation(op, at); }, which.op);
  } catch (const error& failure) {
    if (failure.code() != errc::invalid_job) throw;
    refuse_node(named.name, named.options, failure.what());
  }
  made.end_stage = job.stages().size();
  for (std::size_t index = made.first_stage; index < made.end_stage; ++index)
    apply_options(named.options, job.at(index), index + 1 == made.end_stage);
  if (which.name.empty() && made.output.stage >= made.first_stage) {
    const std::string quoted = excerpt(describe(which.op, which.inputs));
    job.at(made.output.stage).settings[step_note] = quoted.substr(1, quoted.size() - 2);
  }
  return lowered_[&which] = made;
}

plan lower(const logical::job& job) {
  lowering whole{job};
  for (const logical::relation& root : job.roots) whole.stream_of(root, *root.from);
  check_unread_errors(whole.job);
  check_rejected_rows_end(whole.job);
  join_transactional_sources(whole.job);
  return std::move(whole.job);
}

} // namespace weir
