#pragma once

#include <weir/actors/messaging/messages.hpp>

#include <map>

namespace weir::simulation {

class process;

/// Watches the mail between coordinators and their stores, to see that the job has one history.
/// A sink may refuse a deposed leader all the same, so a fault of fencing need not show in the
/// rows.
class history_audit {
public:
  /// What is wrong if two checkpoints that go on from the same one have both counted as durable.
  std::optional<std::string> note(const process& from, const message& mail);

private:
  struct coordinator {
    checkpoint_id durable = 0;
    checkpoint_id saving = 0;
  };

  std::map<const process*, coordinator> coordinators_;

  /// By the checkpoint that each went on from.
  std::map<checkpoint_id, std::uint32_t> saving_attempts_;
};

} // namespace weir::simulation
