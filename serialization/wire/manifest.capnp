@0xc42cc47ec195f761;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("weir::wire");

struct JobRecord {
  version @0 :UInt32;
  id @1 :Text;
  attempt @2 :UInt32;
  published @3 :UInt64;
}

# Blocks of one task and attempt, at two bytes each.
struct BlockRun {
  attempt @0 :UInt32;
  task @1 :UInt32;
  firstSerial @2 :UInt64;
  steps @3 :List(Int16);  # From each serial to the next.
}

struct StatePart {
  name @0 :Text;
  data @1 :Data;
  blocks @2 :List(BlockRun);
}

struct Snapshot {
  version @0 :UInt32;
  parts @1 :List(StatePart);
}

struct Setting {
  name @0 :Text;
  value @1 :Text;
}

struct ColumnLayout {
  name @0 :Text;
  type @1 :UInt8;
  required @2 :Bool;
  least @3 :Int64;
  most @4 :Int64;
  isArray @5 :Bool;
  precision @6 :Int32 = -1;
  scale @7 :Int32;
  representation @8 :Text;
}

struct RowLayout {
  columns @0 :List(ColumnLayout);
}

struct StageState {
  name @0 :Text;
  type @1 :Text;
  stateful @2 :Bool;
  settings @3 :List(Setting);
  inputs @4 :List(RowLayout);
  snapshots @5 :List(Snapshot);
}

struct Checkpoint {
  version @0 :UInt32;
  id @1 :UInt64;
  takenAt @2 :Int64;  # Nanoseconds since 1970.
  finished @3 :Bool;
  stages @4 :List(StageState);
}
