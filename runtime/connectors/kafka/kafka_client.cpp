#include <weir/runtime/connectors/kafka/kafka_client.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {

std::size_t most_record_bytes(const kafka_options& options, const topic_rules& rules) {
  // With this property the user counts on compression, and only the broker can tell.
  const auto given = options.properties.find("message.max.bytes");
  if (given != options.properties.end()) return std::stoul(given->second, nullptr, 0);
  return rules.known() ? rules.most_batch_bytes : SIZE_MAX;
}

std::size_t batch_bytes_for(const topic_rules& rules) {
  // Compression can make a batch a little larger.
  return std::clamp<std::size_t>(rules.most_batch_bytes / 10 * 9, 1, 1'000'000);
}

void read_range(kafka_consumer& from, std::int32_t partition, offset_range range, duration patience,
                const kafka_visitor& visit) {
  if (range.first >= range.end) return;
  const auto cursor = from.open(partition, range.first);
  for (kafka_record record; range.first < range.end;) {
    const fetch_outcome outcome = cursor->next(record, patience);
    if (outcome == fetch_outcome::nothing || outcome == fetch_outcome::gone) {
      from.fail(fmt::format("read offset {} of partition {}, which an open transaction may hold",
                            range.first, partition));
    }
    if (outcome == fetch_outcome::damaged) {
      from.fail(fmt::format("read offset {} of partition {}, whose batch is damaged", range.first,
                            partition));
    }
    const bool is_record = outcome == fetch_outcome::record;
    if (is_record && record.offset < range.end) visit(record, cursor->stamp());
    range.first = record.offset + (is_record ? 1 : 0);
  }
}

void search_backwards(kafka_consumer& from, std::int32_t partition, offset_range range,
                      duration patience, const kafka_visitor& visit,
                      const std::function<bool()>& done) {
  constexpr std::int64_t widest = 1 << 20;
  for (std::int64_t width = 16; range.first < range.end && !done();
       width = std::min(width * 8, widest)) {
    const std::int64_t start = std::max(range.first, range.end - width);
    read_range(from, partition, {start, range.end}, patience, visit);
    range.end = start;
  }
}

} // namespace weir
