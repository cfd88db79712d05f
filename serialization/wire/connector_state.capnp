@0xb7d3f0a4c1e85962;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("weir::wire");

# What one of weir's own connectors keeps in a checkpoint: a partition's position, or what a sink's
# writer has prepared. Times are nanoseconds since 1970.
struct ConnectorState {
  version @0 :UInt32;
  union {
    file @1 :FilePosition;
    topic @2 :TopicPosition;
    spout @3 :SpoutPosition;
    stagedPiece @4 :StagedPiece;
    table @5 :TablePosition;
  }
}

# runtime/connectors/files/file_position.hpp explains the fields.
struct FilePosition {
  read :group {
    offset @0 :UInt64;
    head @1 :UInt64;
    tail @2 :UInt64;
  }
  firstRow :group {
    offset @3 :UInt64;
    head @4 :UInt64;
    tail @5 :UInt64;
  }
  wholeBlocksDigest @6 :UInt64;
  lastBlockDigest @7 :UInt64;
  line @8 :UInt64;
  inlineRows @9 :UInt64;
  inLongRow @10 :Bool;

  # Only for a file that is followed.
  ordinal @11 :UInt32;
  home @12 :Text;
  path @13 :Text;
  size @14 :UInt64;
  identity @15 :UInt64;
  modified @16 :Int64;
  olderThanJob @17 :Int64;
  predecessor @18 :Text;
  ended @19 :Bool;
  gone @20 :Bool;
  hasUnread @21 :Bool;
}

struct TopicPosition {
  nameHash @0 :UInt64;
  next @1 :Int64;
  stop @2 :Int64;

  # What tells this topic from another of its name. Each is 0 if it is not known.
  clusterHash @3 :UInt64;
  lastOffset @4 :Int64;  # Of the last record before `next`; only with a digest.
  lastDigest @5 :UInt64;
}

# runtime/connectors/postgres/table_position.hpp explains the fields.
struct TablePosition {
  system @0 :UInt64;
  database @1 :UInt32;
  publication @2 :UInt32;
  next @3 :UInt64;
  lastCommit @4 :UInt64;
  lastCommitTime @5 :Int64;
  newest @6 :Int64;
  rows @7 :UInt64;
  columns @8 :UInt64;
  shape @9 :UInt64;
  slotStart @10 :UInt64;
}

struct SpoutPosition {
  saved @0 :Data;  # The row that the user's spout has written.
  time @1 :Int64;
  rows @2 :UInt64;
  exhausted @3 :Bool;
  pending @4 :List(PendingTuple);
}

struct PendingTuple {
  streamName @0 :Text;  # Empty if nobody reads it.
  cells @1 :Data;
  id @2 :UInt64;
  direct @3 :Bool;
  to @4 :UInt64;  # Only if direct.
  failures @5 :UInt64;
  reason @6 :Text;
}

# runtime/connectors/files/staging.hpp explains the fields.
struct StagedPiece {
  name @0 :Text;
  size @1 :UInt64;
  offset @2 :UInt64;
  open @3 :Bool;
  rows @4 :UInt64;
  last @5 :Bool;
  extension @6 :Text;
  tailDigest @7 :UInt64;
}
