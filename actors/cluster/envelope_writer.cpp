#include <weir/actors/cluster/link_messages.hpp>

#include <weir/schemas/envelope.capnp.h>
#include <weir/serialization/wire/message.hpp>
#include <weir/state/checkpoints/manifest.hpp>

#include <array>

namespace weir {
namespace {

using wire::data_of;
using wire::text_of;
using mail_builder = wire::Mail::Builder;
using envelope_builder = wire::Envelope::Builder;

// Parts of messages.

void fill(wire::Address::Builder to, const address& from) {
  to.setKind(static_cast<std::uint8_t>(from.kind));
  to.setIndex(from.index);
  to.setAttempt(from.attempt);
  to.setNode(from.node);
}

void fill(wire::Barrier::Builder to, const barrier& from) {
  to.setId(from.id);
  to.setLast(from.last);
  to.setSaved(from.saved);
  to.setStops(from.stops);
  to.setDefers(from.defers);
}

void fill(wire::BlockId::Builder to, const block_id& from) {
  to.setAttempt(from.attempt);
  to.setTask(from.task);
  to.setSerial(from.serial);
}

void fill(wire::Slot::Builder to, const task_slot& from) {
  to.setStage(from.stage);
  to.setInstance(from.instance);
}

void fill(wire::PeerAddress::Builder to, const peer_address& from) {
  to.setNode(from.node);
  to.setAddress(text_of(from.address));
}

void fill(wire::StageFingerprint::Builder to, const stage_fingerprint& from) {
  to.setName(text_of(from.name));
  to.setDefinition(from.definition);
  to.setRecordLayout(from.record_layout);
}

void fill(wire::Counter::Builder to, const std::pair<const std::string, std::uint64_t>& from) {
  to.setName(text_of(from.first));
  to.setCount(from.second);
}

void fill(wire::DelayBucket::Builder to, const delay_histogram::bucket& from) {
  to.setLimit(from.limit.count());
  to.setRows(from.rows);
}

void fill(wire::PartitionStatus::Builder to, const partition_status& from) {
  to.setName(text_of(from.name));
  to.setState(static_cast<std::uint8_t>(from.state));
  to.setWatermark(to_nanos(from.watermark));
  to.setSilentFor(from.silent_for.count());
}

template <class Range>
unsigned length_of(const Range& items) {
  return static_cast<unsigned>(items.size());
}

void fill(wire::RowSample::Builder to, const row_sample& from) {
  to.setSeen(to_nanos(from.seen));
  auto cells = to.initCells(length_of(from.cells));
  for (unsigned index = 0; index < cells.size(); ++index) {
    if (const auto& text = from.cells[index]) cells[index].setText(text_of(*text));
  }
  to.setCount(from.count);
  to.setPartition(text_of(from.partition));
  to.setPosition(from.position);
  to.setTime(to_nanos(from.time));
  to.setDelay(from.delay.count());
  to.setReason(text_of(from.reason));
}

void fill(wire::Pack::Builder to, const std::shared_ptr<const block_pack>& from) {
  to.setName(text_of(from->name));
  to.setStoredBytes(from->stored_bytes);
  auto blocks = to.initBlocks(length_of(from->blocks));
  for (unsigned index = 0; index < blocks.size(); ++index) {
    const auto& [id, bytes] = from->blocks[index];
    blocks[index].setAttempt(id.attempt);
    blocks[index].setTask(id.task);
    blocks[index].setSerial(id.serial);
    blocks[index].setBytes(bytes);
  }
}

template <class List, class Range>
void fill_list(List to, const Range& from) {
  unsigned index = 0;
  for (const auto& each : from) fill(to[index++], each);
}

void fill(wire::InstanceStatus::Builder to, const instance_status& from) {
  to.setNode(from.node);
  to.setRowsIn(from.rows_in);
  to.setRowsOut(from.rows_out);
  to.setWatermark(to_nanos(from.watermark));
  to.setStateRows(from.state_rows);
  to.setPeakStateRows(from.peak_state_rows);
  to.setStateBytes(from.state_bytes);
  to.setBusy(from.busy.count());
  to.setBlocked(from.blocked.count());
  fill_list(to.initCounters(length_of(from.counters)), from.counters);
  const std::vector<delay_histogram::bucket> delays = from.delays.buckets();
  fill_list(to.initDelays(length_of(delays)), delays);
  fill_list(to.initPartitions(length_of(from.partitions)), from.partitions);
  to.setHotKey(text_of(from.hot_key));
  to.setHotKeyShare(from.hot_key_share);
  to.setTrouble(text_of(from.trouble));
  if (from.age) to.setAge(from.age->count());
  to.setPaced(from.paced.count());
  fill_list(to.initLateRows(length_of(from.late_rows)), from.late_rows);
  fill_list(to.initBadRows(length_of(from.bad_rows)), from.bad_rows);
  fill_list(to.initLatestRows(length_of(from.latest_rows)), from.latest_rows);
}

// Mail. The kinds that have an overload here are those that pass between nodes.

void put(mail_builder mail, const start& /*unused*/) { mail.setStart(); }
void put(mail_builder mail, const feedback& /*unused*/) { mail.setFeedback(); }
void put(mail_builder mail, const report_wanted& /*unused*/) { mail.setReportWanted(); }
void put(mail_builder mail, const inject_barrier& from) {
  fill(mail.initInjectBarrier(), from.cut);
}
void put(mail_builder mail, const checkpoint_gathered& from) {
  mail.setCheckpointGathered(from.id);
}
void put(mail_builder mail, const checkpoint_wanted& from) {
  mail.setCheckpointWanted(from.ticket);
}

void put(mail_builder mail, const frame& from) {
  auto to = mail.initFrame();
  to.setInput(from.input);
  to.setSender(from.sender);
  to.setOutlet(from.outlet);
  to.setSequence(from.sequence);
  to.setCost(from.cost);
  to.setWatermark(to_nanos(from.reached.watermark));
  to.setLoaded(from.reached.loaded);
  if (from.cut) fill(to.initCut(), *from.cut);
}

void put(mail_builder mail, const credit& from) {
  auto to = mail.initCredit();
  to.setOutlet(from.outlet);
  to.setBytes(from.bytes);
}

void put(mail_builder mail, const source_progress& from) {
  auto to = mail.initSourceProgress();
  to.setTask(from.task);
  to.setActivity(static_cast<std::uint8_t>(from.activity));
  to.setWatermark(to_nanos(from.watermark));
}

void put(mail_builder mail, const read_limit& from) {
  auto to = mail.initReadLimit();
  to.setStage(from.stage);
  to.setLimit(to_nanos(from.limit));
  to.setIdleWatermark(to_nanos(from.idle_watermark));
}

void put(mail_builder mail, const snapshot_taken& from) {
  auto to = mail.initSnapshotTaken();
  fill(to.initFrom(), from.from);
  to.setId(from.id);
  to.setState(data_of(encode_snapshot(from.state)));
  fill_list(to.initPacks(length_of(from.packs)), from.packs);
  fill(to.initStatus(), from.status);
}

void put(mail_builder mail, const checkpoint_ended& from) {
  auto to = mail.initCheckpointEnded();
  to.setId(from.id);
  to.setSaved(from.saved);
}

void put(mail_builder mail, const source_drained& from) {
  auto to = mail.initSourceDrained();
  fill(to.initFrom(), from.from);
  to.setFinished(from.finished);
}

void put(mail_builder mail, const task_report& from) {
  auto to = mail.initTaskReport();
  fill(to.initFrom(), from.from);
  fill(to.initStatus(), from.status);
}

void put(mail_builder mail, const actor_failed& from) {
  auto to = mail.initActorFailed();
  fill(to.initFrom(), from.from);
  to.setCode(static_cast<std::uint8_t>(from.code));
  to.setReason(text_of(from.reason));
}

void put(mail_builder mail, const deploy& from) {
  auto to = mail.initDeploy();
  to.setAttempt(from.attempt);
  to.setJobId(text_of(from.job_id));
  auto stages = to.initStages(static_cast<unsigned>(from.tasks.stages()));
  for (unsigned stage = 0; stage < stages.size(); ++stage) {
    stages[stage].setUnaligned(from.tasks.unaligned(stage));
    auto nodes = stages[stage].initNodes(static_cast<unsigned>(from.tasks.instances(stage)));
    for (unsigned instance = 0; instance < nodes.size(); ++instance)
      nodes.set(instance, from.tasks.node_of(from.tasks.task(stage, instance)));
  }
  if (from.restored) to.setRestored(data_of(encode_checkpoint(*from.restored)));
  fill_list(to.initPeers(length_of(from.peers)), from.peers);
  to.setUsesMirror(from.uses_mirror);
  fill_list(to.initPacks(length_of(from.packs)), from.packs);
}

void put(mail_builder mail, const deployed& from) {
  auto to = mail.initDeployed();
  to.setAttempt(from.attempt);
  to.setNode(from.node);
}

void put(mail_builder mail, const tear_down& from) {
  auto to = mail.initTearDown();
  to.setAttempt(from.attempt);
  to.setGently(from.gently);
}

void put(mail_builder mail, const torn_down& from) {
  auto to = mail.initTornDown();
  to.setAttempt(from.attempt);
  to.setNode(from.node);
}

void put(mail_builder mail, const peer_unreachable& from) {
  auto to = mail.initPeerUnreachable();
  to.setAttempt(from.attempt);
  to.setFrom(from.from);
  to.setPeer(from.peer);
  to.setReason(text_of(from.reason));
}

void put(mail_builder mail, const blocks_wanted& from) {
  auto to = mail.initBlocksWanted();
  to.setAttempt(from.attempt);
  to.setFrom(from.from);
  fill_list(to.initIds(length_of(from.ids)), from.ids);
}

void put(mail_builder mail, const block_sent& from) {
  auto to = mail.initBlockSent();
  to.setAttempt(from.attempt);
  to.setFrom(from.from);
  fill(to.initId(), from.contents.id);
  to.setEndsAnswer(from.ends_answer);
}

void put(mail_builder mail, const commit_sink& from) {
  auto to = mail.initCommitSink();
  to.setAttempt(from.attempt);
  to.setStage(from.stage);
  to.setJobId(text_of(from.job_id));
  to.setRecovering(from.recovering);
  to.setPublished(from.published);
  to.setTransaction(data_of(encode_snapshot(from.transaction)));
  fill_list(to.initPacks(length_of(from.packs)), from.packs);
}

void put(mail_builder mail, const sink_committed& from) {
  auto to = mail.initSinkCommitted();
  to.setAttempt(from.attempt);
  to.setStage(from.stage);
  to.setWritten(from.written);
}

void put(mail_builder mail, const commit_delayed& from) {
  auto to = mail.initCommitDelayed();
  to.setAttempt(from.attempt);
  to.setStage(from.stage);
  to.setReason(text_of(from.reason));
  to.setRejected({from.rejected.data(), from.rejected.size()});
}

template <class Message>
concept remote_message = requires(mail_builder mail, const Message& from) {
  put(mail, from);
};

// Envelopes.

void enclose(envelope_builder root, const probe& /*unused*/) { root.setProbe(); }
void enclose(envelope_builder root, const hello& /*unused*/) { root.setHello(); }
void enclose(envelope_builder root, const leave_wanted& /*unused*/) { root.setLeaveWanted(); }

void enclose(envelope_builder root, const leadership& from) {
  auto to = root.initLeadership();
  to.setJobId(text_of(from.job_id));
  to.setTerm(from.term);
}

void enclose(envelope_builder root, const welcome& from) {
  auto to = root.initWelcome();
  to.setNode(from.node);
  to.setJobId(text_of(from.job_id));
  to.setBundle(data_of(from.job.bundle));
  to.setMemory(from.job.memory);
  to.setOnce(from.job.once);
  to.setFresh(from.job.fresh);
  fill_list(to.initStages(length_of(from.stages)), from.stages);
}

void enclose(envelope_builder root, const worker_ready& ready) {
  const worker_profile& from = ready.profile;
  auto to = root.initWorkerReady();
  to.setAddress(text_of(from.address));
  auto labels = to.initLabels(length_of(from.labels));
  for (unsigned index = 0; index < labels.size(); ++index)
    labels.set(index, text_of(from.labels[index]));
  to.setCores(from.cores);
  to.setCoreSet(text_of(from.core_set));
  to.setSpare(from.spare);
  fill_list(to.initSlots(length_of(from.slots)), from.slots);
}

void enclose(envelope_builder root, const farewell& from) {
  auto to = root.initFarewell();
  to.setWhy(static_cast<std::uint8_t>(from.why));
  to.setReason(text_of(from.reason));
}

void enclose(envelope_builder root, const peer_hello& from) {
  auto to = root.initPeerHello();
  to.setJobId(text_of(from.job_id));
  to.setTo(from.to);
}

void enclose(envelope_builder root, const remote_mail& from) {
  auto to = root.initMail();
  fill(to.initTo(), from.to);
  std::visit(
      [&]<class Message>(const Message& typed) {
        WEIR_ASSERT(remote_message<Message>);
        if constexpr (remote_message<Message>) put(to, typed);
      },
      from.contents);
}

shared_bytes body_of(const message& mail) {
  if (const auto* sent = std::get_if<block_sent>(&mail)) return sent->contents.bytes;
  const batch* rows = nullptr;
  if (const auto* next = std::get_if<frame>(&mail)) rows = next->rows.get();
  if (const auto* back = std::get_if<feedback>(&mail)) rows = back->rows.get();
  if (const auto* news = std::get_if<commit_delayed>(&mail)) rows = news->bad_rows.get();
  return rows == nullptr ? shared_bytes{} : encode_batch(rows->records);
}

} // namespace

bool crosses_nodes(const message& mail) {
  return std::visit([]<class Message>(const Message&) { return remote_message<Message>; }, mail);
}

parcel pack(const link_message& said) {
  std::array<capnp::word, 64> scratch{};
  capnp::MallocMessageBuilder builder{{scratch.data(), scratch.size()}};
  auto root = builder.initRoot<wire::Envelope>();
  root.setVersion(format_version);
  root.setProtocol(protocol_version);
  std::visit([&](const auto& typed) { enclose(root, typed); }, said);
  const auto* mail = std::get_if<remote_mail>(&said);
  return {wire::flatten(builder), mail == nullptr ? shared_bytes{} : body_of(mail->contents)};
}

} // namespace weir
