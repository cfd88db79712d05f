#pragma once

#include <weir/runtime/logical/fingerprints.hpp>
#include <weir/runtime/lowering/idle_publishers.hpp>
#include <weir/runtime/lowering/scans.hpp>

// To lower a kind of node, declare its `lower` below and define it in the file of its family.

namespace weir {

/// A logical plan on its way to stages.
class lowering {
public:
  explicit lowering(const logical::job& whole)
      : scans{find_scanned_columns(whole)}, idle{whole, fingerprints} {}

  plan job;
  logical::fingerprints fingerprints;
  scanned_columns scans;
  idle_publishers idle;

  /// Lowers the node unless that has been done. `owner` is the nearest named node that reads it.
  stream_id stream_of(const logical::relation& rows, const logical::node& owner);

  /// The stages that a node has become, in order.
  [[nodiscard]] std::vector<std::size_t> stages_of(const logical::node& lowered);

private:
  struct result {
    stream_id output;
    std::size_t first_stage = 0;
    std::size_t end_stage = 0;
  };

  const result& lower_once(const logical::node& which, const logical::node& owner);

  std::map<const logical::node*, result> lowered_;
  std::map<std::string, const logical::node*> unnamed_;
};

/// One node that is to be lowered.
struct lowering_site {
  lowering& whole;
  plan& job;
  const logical::node& node;

  /// Of the stage that holds its state. Others are named `NAME/PART`.
  std::string name;

  /// The streams of `node.inputs`.
  std::vector<stream_id> inputs;
};

// Each adds a node's stages and returns its first output. Any others are the next ports of that
// stage. The caller applies the node's options, and words an `invalid_job` as that node's.

// aggregates.cpp
stream_id lower(const logical::aggregate& op, const lowering_site& at);
stream_id lower(const logical::top_n& op, const lowering_site& at);
stream_id lower(const logical::over& op, const lowering_site& at);
stream_id lower(const logical::assign_windows& op, const lowering_site& at);
stream_id lower(const logical::window_aggregate& op, const lowering_site& at);

// connectors.cpp
stream_id lower(const logical::source& op, const lowering_site& at);
stream_id lower(const logical::sink& op, const lowering_site& at);

// functions.cpp
stream_id lower(const logical::transform& op, const lowering_site& at);
stream_id lower(const logical::predicate& op, const lowering_site& at);
stream_id lower(const logical::union_by_name& op, const lowering_site& at);
stream_id lower(const logical::keyed_table& op, const lowering_site& at);
stream_id lower(const logical::change_events& op, const lowering_site& at);
stream_id lower(const logical::versions& op, const lowering_site& at);
stream_id lower(const logical::dedup& op, const lowering_site& at);
stream_id lower(const logical::process& op, const lowering_site& at);
stream_id lower(const logical::component& op, const lowering_site& at);
stream_id lower(const logical::ackers& op, const lowering_site& at);

// joins.cpp
stream_id lower(const logical::interval_join& op, const lowering_site& at);
stream_id lower(const logical::window_join& op, const lowering_site& at);
stream_id lower(const logical::temporal_join& op, const lowering_site& at);
stream_id lower(const logical::stream_table_join& op, const lowering_site& at);
stream_id lower(const logical::table_join& op, const lowering_site& at);
stream_id lower(const logical::join& op, const lowering_site& at);
stream_id lower(const logical::static_join& op, const lowering_site& at);

// queries.cpp
stream_id lower(const logical::values& op, const lowering_site& at);
stream_id lower(const logical::calc& op, const lowering_site& at);
stream_id lower(const logical::filter& op, const lowering_site& at);
stream_id lower(const logical::project& op, const lowering_site& at);
stream_id lower(const logical::unnest& op, const lowering_site& at);
stream_id lower(const logical::union_all& op, const lowering_site& at);
stream_id lower(const logical::retime& op, const lowering_site& at);
stream_id lower(const logical::view_output& op, const lowering_site& at);

// windows.cpp
stream_id lower(const logical::window& op, const lowering_site& at);

} // namespace weir
