#pragma once

#include <weir/actors/cluster/transport.hpp>
#include <weir/runtime/cluster/cluster_options.hpp>

namespace weir {

/// Links between CAF's remote actors, over TCP or mutual TLS. It reports to the link actor of
/// `actors`, which must outlive it. Only one thread may `listen`, and only one `connect`.
std::unique_ptr<transport> make_caf_transport(dispatcher& actors, link_security security,
                                              const tuning& limits);

/// A dispatcher that hands the mail for other nodes to its link actor.
std::unique_ptr<dispatcher> make_linked_dispatcher(node_id node);

} // namespace weir
