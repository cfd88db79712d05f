#include <weir/runtime/lowering/idle_publishers.hpp>

#include <weir/runtime/connectors/embedded/callback_sinks.hpp>

#include <algorithm>

namespace weir {
namespace {

bool is_immediate_sink(const logical::relation& root) {
  const auto* sink = root.as<logical::sink>();
  return sink != nullptr && sink->spec.connector && detail::is_immediate(*sink->spec.connector);
}

} // namespace

idle_publishers::idle_publishers(const logical::job& job, logical::fingerprints& names)
    : names_{&names} {
  if (std::ranges::none_of(job.roots, is_immediate_sink)) return;
  for (const logical::relation& root : job.roots) {
    for (const logical::relation& input : root.from->inputs) {
      // A root that is no sink only has to run.
      if (root.as<logical::sink>() != nullptr || root->appends())
        visit(input, is_immediate_sink(root));
    }
  }
}

void idle_publishers::visit(const logical::relation& rows, bool is_waited_for) {
  is_waited_for = is_waited_for && !rows->appends();
  if (!(is_waited_for ? waited_for_ : relied_on_).insert(names_->of(*rows.from)).second) return;
  for (const logical::relation& input : rows.from->inputs) visit(input, is_waited_for);
}

publishing idle_publishers::of_changes(const logical::node& which) const {
  return !waited_for_.empty() && waited_for_.contains(names_->of(which)) ? publishing::when_idle
                                                                         : publishing::at_barriers;
}

publishing idle_publishers::of_answers(const logical::node& which) const {
  const bool is_relied_on = !relied_on_.empty() && relied_on_.contains(names_->of(which));
  return is_relied_on ? publishing::at_barriers : of_changes(which);
}

} // namespace weir
