#pragma once

#include <weir/actors/cluster/transport.hpp>
#include <weir/runtime/cluster/cluster_options.hpp>

namespace weir {

/// TCP or mutual TLS on CAF's I/O loop, on a thread of its own. It reports to the link actor of
/// `actors`, which must outlive it. Any thread may call.
std::unique_ptr<transport> make_caf_transport(dispatcher& actors, link_security security,
                                              const tuning& limits);

/// A dispatcher that hands the mail for other nodes to its link actor.
std::unique_ptr<dispatcher> make_linked_dispatcher(node_id node);

} // namespace weir
