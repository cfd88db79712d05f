#include <weir/runtime/connectors/kafka/record_stamp.hpp>

#include <weir/state/stores/lmdb/checksums.hpp>

#include <fmt/format.h>

#include <charconv>

namespace weir {

sink_stamps::sink_stamps(const connector_context& context)
    : name_{context.name}, writer_{fmt::format("1:{:016x}",
                                               lmdb::checksum_of(context.job_id + context.name))},
      sink_{fmt::format(":{:08x}", lmdb::checksum_of(context.name) >> 32U)} {}

std::string_view sink_stamps::text_of(const record_stamp& stamp) {
  text_ = writer_;
  for (const std::int64_t field : {stamp.attempt, stamp.partitions, stamp.number}) {
    const fmt::format_int digits{field};
    text_.append(1, ':').append(digits.data(), digits.size());
  }
  return text_ += sink_;
}

std::optional<record_stamp> sink_stamps::parse(std::string_view text) const {
  if (!text.starts_with(writer_)) return std::nullopt;
  const char* next = text.data() + writer_.size();
  const char* end = text.data() + text.size();
  record_stamp stamp;
  for (std::int64_t* field : {&stamp.attempt, &stamp.partitions, &stamp.number}) {
    if (next == end || *next != ':') return std::nullopt;
    next = std::from_chars(next + 1, end, *field).ptr;
  }
  return stamp;
}

record_stamp sink_stamps::last_in(const kafka_topic& topic) const {
  const auto consumer = topic.consumer({});
  record_stamp last;
  for (std::int32_t partition = consumer->partitions(); partition-- > 0;) {
    bool is_found = false;
    const auto note = [&](const kafka_record& /*record*/, std::string_view text) {
      const std::optional<record_stamp> stamp = parse(text);
      is_found = is_found || stamp;
      if (stamp && stamp->number > last.number) last = *stamp;
    };
    const offset_range all{consumer->offsets(partition).first, consumer->written_end(partition)};
    search_backwards(*consumer, partition, all, topic.options().timeout, note,
                     [&] { return is_found; });
  }
  return last;
}

void sink_stamps::refuse_earlier_records(const kafka_topic& topic, kafka_consumer& consumer) const {
  constexpr std::int64_t records_searched = 1000;
  const auto look = [&](const kafka_record& /*record*/, std::string_view stamp) {
    if (!stamp.ends_with(sink_) || stamp.starts_with(writer_)) return;
    throw error{errc::incompatible_state,
                fmt::format("topic '{}' holds records that sink '{}' wrote with a state that is "
                            "gone, and this run would write them again. Restore that state or "
                            "mount its mirror; to go on all the same, use --fresh or give the "
                            "sink a new name",
                            topic.options().topic, name_)};
  };
  for (std::int32_t partition = consumer.partitions(); partition-- > 0;) {
    offset_range last = consumer.offsets(partition);
    last.first = std::max(last.first, last.end - records_searched);
    read_range(consumer, partition, last, topic.options().timeout, look);
  }
}

} // namespace weir
