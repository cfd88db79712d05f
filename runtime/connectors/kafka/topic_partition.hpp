#pragma once

// Offsets mean nothing in another topic of the same name, and librdkafka cannot tell the id of a
// topic. So a position has a digest of the last record before it, and whenever reading has been
// interrupted, it begins again at that record, which must still be the same.

#include <weir/actors/contracts/source.hpp>
#include <weir/runtime/connectors/kafka/kafka_decoding.hpp>

namespace weir {

struct topic_position {
  /// A hash of the name, which may come from a variable and so must not be stored.
  std::uint64_t topic = 0;
  std::int64_t next = 0;

  /// Where a source with `until_end` stops.
  std::int64_t stop = INT64_MAX;

  /// A hash of the cluster's id, which decides if the last record is gone; 0 if it is not known.
  std::uint64_t cluster = 0;

  /// The last record before `next`. The digest is 0 if none is known.
  std::int64_t last_offset = 0;
  std::uint64_t last_digest = 0;

  void note_last(const kafka_record& record);

  [[nodiscard]] std::string encode() const;
  static topic_position decode(std::string_view stored);
};

/// What the partitions of one instance share.
struct topic_session {
  kafka_options options;
  connector_context context;
  std::unique_ptr<kafka_consumer> consumer;
  kafka_decoder decode;
  bool warned_of_group = false;

  /// When any partition was last read, and how often none has been for long.
  timestamp read_at = start_of_time;
  std::uint64_t pauses = 0;
};

/// Throws `bad_input` if `held` lacks the position.
std::unique_ptr<partition_reader> read_topic_partition(std::shared_ptr<topic_session> session,
                                                       std::int32_t partition, topic_position at,
                                                       offset_range held);

/// Throws `incompatible_state` if the partition is not the one that was read up to `at`.
void require_same_partition(std::shared_ptr<topic_session> session, std::int32_t partition,
                            topic_position at);

} // namespace weir
