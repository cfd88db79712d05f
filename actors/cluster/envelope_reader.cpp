#include <weir/actors/cluster/link_messages.hpp>

#include <weir/schemas/envelope.capnp.h>
#include <weir/serialization/wire/message.hpp>
#include <weir/state/checkpoints/manifest.hpp>

namespace weir {
namespace {

using wire::string_of;
using wire::view_of;

constexpr std::string_view a_message = "a message";

template <class Enum>
Enum up_to(Enum last, std::uint8_t number) {
  if (number > static_cast<std::uint8_t>(last)) wire::refuse(a_message, "a field is out of range");
  return static_cast<Enum>(number);
}

address value_of(wire::Address::Reader from) {
  return {up_to(role::task, from.getKind()), from.getIndex(), from.getAttempt(), from.getNode()};
}

barrier value_of(wire::Barrier::Reader from) {
  return {from.getId(), from.getLast(), from.getSaved(), from.getStops(), from.getDefers()};
}

block_id value_of(wire::BlockId::Reader from) {
  return {from.getAttempt(), from.getTask(), from.getSerial()};
}

task_slot value_of(wire::Slot::Reader from) { return {from.getStage(), from.getInstance()}; }

std::string value_of(capnp::Text::Reader from) { return string_of(from); }

peer_address value_of(wire::PeerAddress::Reader from) {
  return {from.getNode(), string_of(from.getAddress())};
}

stage_fingerprint value_of(wire::StageFingerprint::Reader from) {
  return {string_of(from.getName()), from.getDefinition(), from.getRecordLayout()};
}

partition_status value_of(wire::PartitionStatus::Reader from) {
  return {.name = string_of(from.getName()),
          .state = up_to(partition_state::absent, from.getState()),
          .watermark = from_nanos(from.getWatermark()),
          .silent_for = duration{from.getSilentFor()}};
}

row_sample value_of(wire::RowSample::Reader from) {
  row_sample sample{.seen = from_nanos(from.getSeen()),
                    .count = from.getCount(),
                    .partition = string_of(from.getPartition()),
                    .position = from.getPosition(),
                    .time = from_nanos(from.getTime()),
                    .delay = duration{from.getDelay()},
                    .reason = string_of(from.getReason())};
  for (const auto each : from.getCells()) {
    sample.cells.emplace_back();
    if (each.hasText()) sample.cells.back() = string_of(each.getText());
  }
  return sample;
}

std::uint64_t value_of(std::uint64_t number) { return number; }

std::shared_ptr<const block_pack> value_of(wire::Pack::Reader from) {
  block_pack made{.name = string_of(from.getName()), .stored_bytes = from.getStoredBytes()};
  for (const auto each : from.getBlocks()) {
    made.blocks.emplace_back(block_id{each.getAttempt(), each.getTask(), each.getSerial()},
                             each.getBytes());
  }
  return std::make_shared<const block_pack>(std::move(made));
}

/// The traversal limit counts every element, so a false length cannot make this allocate much.
template <class List>
auto values_of(List from) {
  std::vector<decltype(value_of(from[0]))> all;
  all.reserve(from.size());
  for (const auto each : from) all.push_back(value_of(each));
  return all;
}

instance_status value_of(wire::InstanceStatus::Reader from) {
  instance_status status{.node = from.getNode(),
                         .rows_in = from.getRowsIn(),
                         .rows_out = from.getRowsOut(),
                         .watermark = from_nanos(from.getWatermark()),
                         .state_rows = from.getStateRows(),
                         .peak_state_rows = from.getPeakStateRows(),
                         .state_bytes = from.getStateBytes(),
                         .busy = duration{from.getBusy()},
                         .blocked = duration{from.getBlocked()},
                         .partitions = values_of(from.getPartitions()),
                         .hot_key = string_of(from.getHotKey()),
                         .hot_key_share = from.getHotKeyShare(),
                         .trouble = string_of(from.getTrouble()),
                         .paced = duration{from.getPaced()},
                         .late_rows = values_of(from.getLateRows()),
                         .bad_rows = values_of(from.getBadRows()),
                         .latest_rows = values_of(from.getLatestRows())};
  if (from.getAge() >= 0) status.age = duration{from.getAge()};
  for (const auto each : from.getCounters())
    status.counters[string_of(each.getName())] = each.getCount();
  for (const auto each : from.getDelays()) {
    if (each.getLimit() < 0) wire::refuse(a_message, "a delay is negative");
    status.delays.add(duration{each.getLimit()}, each.getRows());
  }
  return status;
}

layout layout_of(capnp::List<wire::StagePlacement>::Reader stages) {
  std::vector<std::size_t> instances;
  std::vector<node_id> nodes;
  for (const auto stage : stages) {
    const auto of_stage = stage.getNodes();
    if (of_stage.size() == 0 || of_stage.size() > key_groups)
      wire::refuse(a_message, "a stage has an impossible number of instances");
    instances.push_back(of_stage.size());
    for (const node_id node : of_stage) nodes.push_back(node);
  }
  layout tasks{instances};
  for (unsigned stage = 0; stage < stages.size(); ++stage) {
    if (stages[stage].getUnaligned()) tasks.set_unaligned(stage);
  }
  for (task_id task = 0; task < tasks.tasks(); ++task) tasks.place(task, nodes[task]);
  return tasks;
}

deploy value_of(wire::Deploy::Reader from) {
  deploy order{.attempt = from.getAttempt(),
               .job_id = string_of(from.getJobId()),
               .tasks = layout_of(from.getStages()),
               .peers = values_of(from.getPeers()),
               .uses_mirror = from.getUsesMirror(),
               .packs = values_of(from.getPacks())};
  if (const std::string_view manifest = view_of(from.getRestored()); !manifest.empty())
    order.restored = std::make_shared<const checkpoint>(decode_checkpoint(manifest));
  return order;
}

batch_ptr rows_in_body(shared_bytes body) {
  return body.view.empty() ? nullptr : std::make_shared<const batch>(decode_batch(std::move(body)));
}

frame frame_of(wire::Frame::Reader from, shared_bytes body) {
  return {.input = from.getInput(),
          .sender = from.getSender(),
          .outlet = from.getOutlet(),
          .sequence = from.getSequence(),
          .cost = from.getCost(),
          .rows = rows_in_body(std::move(body)),
          .reached = {from_nanos(from.getWatermark()), from.getLoaded()},
          .cut = from.hasCut() ? std::optional{value_of(from.getCut())} : std::nullopt};
}

message contents_of(wire::Mail::Reader mail, shared_bytes body) {
  switch (mail.which()) {
  case wire::Mail::START: return start{};
  case wire::Mail::FRAME: return frame_of(mail.getFrame(), std::move(body));
  case wire::Mail::FEEDBACK: return feedback{rows_in_body(std::move(body))};
  case wire::Mail::INJECT_BARRIER: return inject_barrier{value_of(mail.getInjectBarrier())};
  case wire::Mail::CHECKPOINT_GATHERED: return checkpoint_gathered{mail.getCheckpointGathered()};
  case wire::Mail::CHECKPOINT_WANTED: return checkpoint_wanted{mail.getCheckpointWanted()};
  case wire::Mail::REPORT_WANTED: return report_wanted{};
  case wire::Mail::DEPLOY: return value_of(mail.getDeploy());
  case wire::Mail::CREDIT: {
    const auto from = mail.getCredit();
    return credit{from.getOutlet(), from.getBytes()};
  }
  case wire::Mail::SOURCE_PROGRESS: {
    const auto from = mail.getSourceProgress();
    return source_progress{from.getTask(), up_to(source_activity::absent, from.getActivity()),
                           from_nanos(from.getWatermark())};
  }
  case wire::Mail::READ_LIMIT: {
    const auto from = mail.getReadLimit();
    return read_limit{from.getStage(), from_nanos(from.getLimit()),
                      from_nanos(from.getIdleWatermark())};
  }
  case wire::Mail::SNAPSHOT_TAKEN: {
    const auto from = mail.getSnapshotTaken();
    return snapshot_taken{value_of(from.getFrom()), from.getId(),
                          decode_snapshot(view_of(from.getState())), value_of(from.getStatus()),
                          values_of(from.getPacks())};
  }
  case wire::Mail::CHECKPOINT_ENDED: {
    const auto from = mail.getCheckpointEnded();
    return checkpoint_ended{from.getId(), from.getSaved()};
  }
  case wire::Mail::SOURCE_DRAINED: {
    const auto from = mail.getSourceDrained();
    return source_drained{value_of(from.getFrom()), from.getFinished()};
  }
  case wire::Mail::TASK_REPORT: {
    const auto from = mail.getTaskReport();
    return task_report{value_of(from.getFrom()), value_of(from.getStatus())};
  }
  case wire::Mail::ACTOR_FAILED: {
    const auto from = mail.getActorFailed();
    return actor_failed{value_of(from.getFrom()), up_to(errc::output_closed, from.getCode()),
                        string_of(from.getReason())};
  }
  case wire::Mail::DEPLOYED: {
    const auto from = mail.getDeployed();
    return deployed{from.getAttempt(), from.getNode()};
  }
  case wire::Mail::TEAR_DOWN: {
    const auto from = mail.getTearDown();
    return tear_down{from.getAttempt(), from.getGently()};
  }
  case wire::Mail::TORN_DOWN: {
    const auto from = mail.getTornDown();
    return torn_down{from.getAttempt(), from.getNode()};
  }
  case wire::Mail::PEER_UNREACHABLE: {
    const auto from = mail.getPeerUnreachable();
    return peer_unreachable{from.getAttempt(), from.getFrom(), from.getPeer(),
                            string_of(from.getReason())};
  }
  case wire::Mail::COMMIT_SINK: {
    const auto from = mail.getCommitSink();
    return commit_sink{.attempt = from.getAttempt(),
                       .stage = from.getStage(),
                       .job_id = string_of(from.getJobId()),
                       .recovering = from.getRecovering(),
                       .published = from.getPublished(),
                       .transaction = decode_snapshot(view_of(from.getTransaction())),
                       .packs = values_of(from.getPacks())};
  }
  case wire::Mail::SINK_COMMITTED: {
    const auto from = mail.getSinkCommitted();
    return sink_committed{from.getAttempt(), from.getStage(), from.getWritten()};
  }
  case wire::Mail::COMMIT_DELAYED: {
    const auto from = mail.getCommitDelayed();
    return commit_delayed{from.getAttempt(), from.getStage(), string_of(from.getReason()),
                          values_of(from.getRejected()), rows_in_body(std::move(body))};
  }
  case wire::Mail::BLOCKS_WANTED: {
    const auto from = mail.getBlocksWanted();
    return blocks_wanted{from.getAttempt(), from.getFrom(), values_of(from.getIds())};
  }
  case wire::Mail::BLOCK_SENT: {
    const auto from = mail.getBlockSent();
    return block_sent{from.getAttempt(), from.getFrom(),
                      block{value_of(from.getId()), std::move(body)}, from.getEndsAnswer()};
  }
  }
  wire::refuse(a_message, "its mail is of no known kind");
}

link_message contents_of(wire::Envelope::Reader root, shared_bytes body) {
  switch (root.which()) {
  case wire::Envelope::PROBE: return probe{};
  case wire::Envelope::HELLO: return hello{};
  case wire::Envelope::LEAVE_WANTED: return leave_wanted{};
  case wire::Envelope::LEADERSHIP: {
    const auto from = root.getLeadership();
    return leadership{string_of(from.getJobId()), from.getTerm()};
  }
  case wire::Envelope::WELCOME: {
    const auto from = root.getWelcome();
    return welcome{from.getNode(), string_of(from.getJobId()),
                   job_offer{std::string{view_of(from.getBundle())}, from.getMemory(),
                             from.getOnce(), from.getFresh()},
                   values_of(from.getStages())};
  }
  case wire::Envelope::WORKER_READY: {
    const auto from = root.getWorkerReady();
    return worker_ready{{string_of(from.getAddress()), values_of(from.getLabels()), from.getCores(),
                         from.getSpare(), values_of(from.getSlots()),
                         string_of(from.getCoreSet())}};
  }
  case wire::Envelope::FAREWELL: {
    const auto from = root.getFarewell();
    return farewell{up_to(close_reason::job_failed, from.getWhy()), string_of(from.getReason())};
  }
  case wire::Envelope::PEER_HELLO: {
    const auto from = root.getPeerHello();
    return peer_hello{string_of(from.getJobId()), from.getTo()};
  }
  case wire::Envelope::MAIL: {
    const auto from = root.getMail();
    return remote_mail{value_of(from.getTo()), contents_of(from, std::move(body))};
  }
  }
  wire::refuse(a_message, "it is of no known kind");
}

} // namespace

link_message unpack(std::string_view envelope, shared_bytes body) {
  return wire::read_message<wire::Envelope>(a_message, envelope, [&](wire::Envelope::Reader root) {
    if (root.getProtocol() != protocol_version) {
      throw error{errc::incompatible_state,
                  "the other process speaks protocol version " +
                      std::to_string(root.getProtocol()) + " and this one version " +
                      std::to_string(protocol_version) + "; run the same release on every node"};
    }
    return contents_of(root, std::move(body));
  });
}

} // namespace weir
