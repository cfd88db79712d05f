@0xe5a1d7b39c6f4a28;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("weir::wire");

# What processes say to each other. The structs of the same names in actors/messaging and
# actors/cluster explain the fields. Times are nanoseconds since 1970, and durations nanoseconds.
# Rows and blocks follow the envelope as messages of their own.
struct Envelope {
  version @0 :UInt32;
  protocol @1 :UInt32;
  union {
    probe @2 :Void;
    hello @3 :Void;
    welcome @4 :Welcome;
    workerReady @5 :WorkerProfile;
    leaveWanted @6 :Void;
    farewell @7 :Farewell;
    peerHello @8 :PeerHello;
    mail @9 :Mail;
    leadership @10 :Leadership;
  }
}

# Between link actors.

struct Leadership {
  jobId @0 :Text;
  term @1 :UInt32;
}

struct Welcome {
  node @0 :UInt32;
  jobId @1 :Text;
  bundle @2 :Data;
  memory @3 :UInt64;
  once @4 :Bool;
  stages @5 :List(StageFingerprint);
  fresh @6 :Bool;
}

struct StageFingerprint {
  name @0 :Text;
  definition @1 :UInt32;
  recordLayout @2 :UInt32;
}

struct WorkerProfile {
  address @0 :Text;
  labels @1 :List(Text);
  cores @2 :UInt32;
  spare @3 :Bool;
  slots @4 :List(Slot);
  coreSet @5 :Text;
}

struct Slot {
  stage @0 :UInt32;
  instance @1 :UInt32;
}

struct Farewell {
  why @0 :UInt8;
  reason @1 :Text;
}

struct PeerHello {
  jobId @0 :Text;
  to @1 :UInt32;
}

# Between other actors.

struct Mail {
  to @0 :Address;
  union {
    start @1 :Void;
    frame @2 :Frame;
    credit @3 :Credit;
    feedback @4 :Void;
    sourceProgress @5 :SourceProgress;
    readLimit @6 :ReadLimit;
    injectBarrier @7 :Barrier;
    snapshotTaken @8 :SnapshotTaken;
    checkpointGathered @9 :UInt64;
    checkpointEnded @10 :CheckpointEnded;
    checkpointWanted @11 :UInt64;
    sourceDrained @12 :SourceDrained;
    reportWanted @13 :Void;
    taskReport @14 :TaskReport;
    actorFailed @15 :ActorFailed;
    deploy @16 :Deploy;
    deployed @17 :NodeAnswer;
    tearDown @18 :TearDown;
    tornDown @19 :NodeAnswer;
    peerUnreachable @20 :PeerUnreachable;
    blocksWanted @21 :BlocksWanted;
    blockSent @22 :BlockSent;
    commitSink @23 :CommitSink;
    sinkCommitted @24 :SinkCommitted;
    commitDelayed @25 :CommitDelayed;
  }
}

struct Address {
  kind @0 :UInt8;
  index @1 :UInt32;
  attempt @2 :UInt32;
  node @3 :UInt32;
}

struct Barrier {
  id @0 :UInt64;
  last @1 :Bool;
  saved @2 :UInt64;
  stops @3 :Bool;
  defers @4 :Bool;
}

struct Frame {
  input @0 :UInt32;
  sender @1 :UInt32;
  outlet @2 :UInt32;
  sequence @3 :UInt64;
  cost @4 :UInt64;
  watermark @5 :Int64;
  loaded @6 :Bool;
  cut @7 :Barrier;
}

struct Credit {
  outlet @0 :UInt32;
  bytes @1 :UInt64;
}

struct SourceProgress {
  task @0 :UInt32;
  activity @1 :UInt8;
  watermark @2 :Int64;
}

struct ReadLimit {
  stage @0 :UInt32;
  limit @1 :Int64;
  idleWatermark @2 :Int64;
}

struct SnapshotTaken {
  from @0 :Address;
  id @1 :UInt64;
  state @2 :Data;  # A Snapshot of manifest.capnp.
  status @3 :InstanceStatus;
  packs @4 :List(Pack);
}

struct CheckpointEnded {
  id @0 :UInt64;
  saved @1 :Bool;
}

struct SourceDrained {
  from @0 :Address;
  finished @1 :Bool;
}

struct TaskReport {
  from @0 :Address;
  status @1 :InstanceStatus;
}

struct ActorFailed {
  from @0 :Address;
  code @1 :UInt8;
  reason @2 :Text;
}

struct Deploy {
  attempt @0 :UInt32;
  jobId @1 :Text;
  stages @2 :List(StagePlacement);
  restored @3 :Data;  # A Checkpoint of manifest.capnp, or empty.
  peers @4 :List(PeerAddress);
  usesMirror @5 :Bool;
  packs @6 :List(Pack);
}

struct StagePlacement {
  nodes @0 :List(UInt32);  # Of each instance.
  unaligned @1 :Bool;
}

struct PeerAddress {
  node @0 :UInt32;
  address @1 :Text;
}

struct NodeAnswer {
  attempt @0 :UInt32;
  node @1 :UInt32;
}

struct TearDown {
  attempt @0 :UInt32;
  gently @1 :Bool;
}

struct PeerUnreachable {
  attempt @0 :UInt32;
  from @1 :UInt32;
  peer @2 :UInt32;
  reason @3 :Text;
}

struct BlockId {
  attempt @0 :UInt32;
  task @1 :UInt32;
  serial @2 :UInt64;
}

struct BlocksWanted {
  attempt @0 :UInt32;
  from @1 :UInt32;
  ids @2 :List(BlockId);
}

struct BlockSent {
  attempt @0 :UInt32;
  from @1 :UInt32;
  id @2 :BlockId;
  endsAnswer @3 :Bool;
}

struct Pack {
  name @0 :Text;
  storedBytes @1 :UInt64;
  blocks @2 :List(PackedBlock);
}

struct PackedBlock {
  attempt @0 :UInt32;
  task @1 :UInt32;
  serial @2 :UInt64;
  bytes @3 :UInt64;
}

struct CommitSink {
  attempt @0 :UInt32;
  stage @1 :UInt32;
  jobId @2 :Text;
  recovering @3 :Bool;
  published @4 :Bool;
  transaction @5 :Data;  # A Snapshot of manifest.capnp.
  packs @6 :List(Pack);
}

struct SinkCommitted {
  attempt @0 :UInt32;
  stage @1 :UInt32;
  written @2 :UInt64;
}

struct CommitDelayed {
  attempt @0 :UInt32;
  stage @1 :UInt32;
  reason @2 :Text;
  rejected @3 :List(UInt64);
}

struct InstanceStatus {
  node @0 :UInt32;
  rowsIn @1 :UInt64;
  rowsOut @2 :UInt64;
  watermark @3 :Int64;
  stateRows @4 :UInt64;
  peakStateRows @5 :UInt64;
  stateBytes @6 :UInt64;
  busy @7 :Int64;
  blocked @8 :Int64;
  counters @9 :List(Counter);
  delays @10 :List(DelayBucket);
  partitions @11 :List(PartitionStatus);
  hotKey @12 :Text;
  hotKeyShare @13 :Float64;
  trouble @14 :Text;
  age @15 :Int64 = -1;  # Negative for none.
  paced @16 :Int64;
  lateRows @17 :List(RowSample);
  badRows @18 :List(RowSample);
  latestRows @19 :List(RowSample);
}

struct RowSample {
  seen @0 :Int64;
  cells @1 :List(SampleCell);
  count @2 :Int64;
  partition @3 :Text;
  position @4 :UInt64;
  time @5 :Int64;
  delay @6 :Int64;
  reason @7 :Text;
}

struct SampleCell {
  text @0 :Text;  # Unset for null.
}

struct Counter {
  name @0 :Text;
  count @1 :UInt64;
}

struct DelayBucket {
  limit @0 :Int64;
  rows @1 :UInt64;
}

struct PartitionStatus {
  name @0 :Text;
  state @1 :UInt8;
  watermark @2 :Int64;
  silentFor @3 :Int64;
}
