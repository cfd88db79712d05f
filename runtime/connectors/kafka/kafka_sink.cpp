// librdkafka cannot resume a transaction, so nothing is sent until the checkpoint that holds the
// rows is durable. They then go out in one transaction, each stamped with its number. Whenever the
// fate of a transaction is unknown, a new producer fences off the old one, the last stamp of each
// partition is read back, and only the records after it are sent.

#include <weir/runtime/connectors/kafka/kafka_sink.hpp>

#include <weir/runtime/connectors/keyed/keyed_sink.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/json/json_encoder.hpp>
#include <weir/serialization/text/cell_text.hpp>
#include <weir/state/stores/lmdb/checksums.hpp>

#include <fmt/format.h>

#include <charconv>

namespace weir {
namespace {

/// The header of a record is `1:WRITER:ATTEMPT:PARTITIONS:NUMBER:SINK`, where 1 is its version.
/// WRITER is a hash of the job and the sink, and SINK one of the sink's name alone.
struct record_stamp {
  std::int64_t attempt = 0;

  /// How many the topic had. A replay must deal its records out in the same way.
  std::int64_t partitions = 0;
  std::int64_t number = -1;
};

std::optional<record_stamp> parse_stamp(std::string_view text, std::string_view writer) {
  if (!text.starts_with(writer)) return std::nullopt;
  const char* next = text.data() + writer.size();
  const char* end = text.data() + text.size();
  record_stamp stamp;
  for (std::int64_t* field : {&stamp.attempt, &stamp.partitions, &stamp.number}) {
    if (next == end || *next != ':') return std::nullopt;
    next = std::from_chars(next + 1, end, *field).ptr;
  }
  return stamp.partitions > 0 ? std::optional{stamp} : std::nullopt;
}

std::string writer_in_stamps(const connector_context& context) {
  return fmt::format("1:{:016x}", lmdb::checksum_of(context.job_id + context.name));
}

std::string sink_in_stamps(const connector_context& context) {
  return fmt::format(":{:08x}", lmdb::checksum_of(context.name) >> 32U);
}

/// For a job without a checkpoint, whose state may have been lost.
void refuse_earlier_records(const kafka_topic& topic, const connector_context& context) {
  constexpr std::int64_t records_searched = 1000;
  if (context.fresh) return;
  const std::string writer = writer_in_stamps(context);
  const std::string sink = sink_in_stamps(context);
  const auto look = [&](const kafka_record& /*record*/, std::string_view stamp) {
    if (!stamp.ends_with(sink) || stamp.starts_with(writer)) return;
    throw error{errc::incompatible_state,
                fmt::format("topic '{}' holds records that sink '{}' wrote with a state that is "
                            "gone, and this run would write them again. Restore that state or "
                            "mount its mirror; to go on all the same, use --fresh or give the "
                            "sink a new name",
                            topic.options().topic, context.name)};
  };
  const auto consumer = topic.consumer({});
  for (std::int32_t partition = consumer->partitions(); partition-- > 0;) {
    offset_range last = consumer->offsets(partition);
    last.first = std::max(last.first, last.end - records_searched);
    read_range(*consumer, partition, last, topic.options().timeout, look);
  }
}

schema key_schema(const change_layout& layout) {
  schema columns;
  for (const std::size_t index : layout.key) columns.push_back(layout.columns[index]);
  return columns;
}

class topic_committer final : public sink_committer {
public:
  topic_committer(std::shared_ptr<const kafka_topic> topic, change_layout layout,
                  connector_context context)
      : topic_{std::move(topic)}, layout_{std::move(layout)}, context_{std::move(context)},
        writer_{writer_in_stamps(context_)}, sink_{sink_in_stamps(context_)},
        values_{layout_.columns}, keys_{key_schema(layout_)}, untouched_{context_.attempt == 1} {}

  void recover(const sink_transaction& restored) override {
    if (restored.id == 0) refuse_earlier_records(*topic_, context_);
    publish(restored);
  }

  void commit(const sink_transaction& transaction) override {
    if (transaction.rows > 0) publish(transaction);
  }

private:
  void publish(const sink_transaction& transaction) {
    try {
      if (!producer_) take_over(transaction);
      const std::uint64_t end = transaction.first_row + transaction.rows;
      if (transaction.rows == 0 || transaction.published || end == committed_) return;
      untouched_ = false;
      send_all(transaction);
      producer_->commit();
      committed_ = end;
    } catch (const error&) {
      producer_.reset();
      throw;
    }
  }

  void take_over(const sink_transaction& transaction) {
    producer_ = topic_->producer(fmt::format("weir-{}-{}", context_.name, context_.job_id));
    last_.clear();
    if (untouched_) return;
    const auto consumer = topic_->consumer({});
    last_.resize(static_cast<std::size_t>(producer_->partitions()));
    for (std::int32_t partition = 0; record_stamp & last : last_) {
      // Up to the very end: another producer's open transaction may hide records of this sink.
      const offset_range all{consumer->offsets(partition).first, consumer->written_end(partition)};
      const auto note = [&](const kafka_record& /*record*/, std::string_view stamp) {
        last = parse_stamp(stamp, writer_).value_or(last);
      };
      search_backwards(*consumer, partition++, all, topic_->options().timeout, note,
                       [&] { return last.number >= 0; });
      refuse_if_ahead(last, transaction);
    }
  }

  void refuse_if_ahead(const record_stamp& last, const sink_transaction& transaction) const {
    const auto known = static_cast<std::int64_t>(transaction.first_row + transaction.rows);
    if (last.number < known && last.attempt <= context_.attempt) return;
    throw error{errc::incompatible_state,
                fmt::format("topic '{}' has records from a later run of this job than its state "
                            "knows of. If the state is from a backup, give the sink a new name to "
                            "go on, and expect those records again",
                            topic_->options().topic)};
  }

  void send_all(const sink_transaction& transaction) {
    next_ = {context_.attempt, producer_->partitions(),
             static_cast<std::int64_t>(transaction.first_row)};
    for (const record_stamp& last : last_) {
      if (last.number >= next_.number) next_.partitions = last.partitions;
    }
    if (layout_.changes) {
      const net_changes net{layout_, transaction};
      for (const net_changes::change& each : net.all()) send(each.row, each.deletes);
      return;
    }
    transaction.for_each_batch([&](std::span<const record> rows) {
      for (const record& each : rows) send(each.row(), false);
    });
  }

  void send(row_view row, bool deletes) {
    // Records without a key stay with one partition for a while, so that batches fill.
    constexpr std::int64_t run_length = 256;
    const std::int64_t number = next_.number++;
    const auto partitions = static_cast<std::int32_t>(next_.partitions);
    kafka_record record{.key = key_of(row)};
    record.partition = record.key ? producer_->partition_of(*record.key, partitions)
                                  : static_cast<std::int32_t>(number / run_length % partitions);
    const auto place = static_cast<std::size_t>(record.partition);
    if (place < last_.size() && number <= last_[place].number) return;
    if (!deletes) {
      value_.clear();
      values_.encode(row, value_);
      record.value = value_.view();
    }
    stamp_.clear();
    fmt::format_to(fmt::appender{stamp_}, "{}:{}:{}:{}{}", writer_, next_.attempt, partitions,
                   number, sink_);
    producer_->send(record, {stamp_.data(), stamp_.size()});
  }

  std::optional<std::string_view> key_of(row_view row) {
    if (layout_.key.empty()) return std::nullopt;
    key_.clear();
    // A changelog's null is a key like any other, and only an object can say so.
    const cell first = row[layout_.key.front()];
    if (layout_.key.size() == 1 && !(first.is_null() && layout_.changes)) {
      if (first.is_null()) return std::nullopt;
      append_text(first, key_);
    } else {
      // Equal keys must have equal bytes, whether they were read as JSON numbers or as text.
      value_.clear();
      write_key(row, layout_.key, row_writer{value_});
      keys_.encode(row_view{value_.view()}, key_);
    }
    return key_.view();
  }

  std::shared_ptr<const kafka_topic> topic_;
  change_layout layout_;
  connector_context context_;
  std::string writer_;
  std::string sink_;
  json_encoder values_;
  json_encoder keys_;

  /// No record of this sink can be in the topic yet.
  bool untouched_;
  std::unique_ptr<kafka_producer> producer_;

  /// The rows up to this number are known to be in the topic.
  std::uint64_t committed_ = 0;

  /// By partition, as they were when the producer took over.
  std::vector<record_stamp> last_;
  record_stamp next_;

  byte_buffer key_;
  byte_buffer value_;
  fmt::memory_buffer stamp_;
};

class topic_sink final : public keyed_sink {
public:
  topic_sink(std::shared_ptr<const kafka_topic> topic, change_layout layout)
      : topic_{std::move(topic)}, layout_{std::move(layout)} {}

  [[nodiscard]] bool local() const override { return false; }

  [[nodiscard]] const std::vector<std::string>& key() const override {
    return topic_->options().key;
  }

  [[nodiscard]] std::shared_ptr<const sink_connector>
  fitted_to(const change_layout& layout) const override {
    return std::make_shared<topic_sink>(topic_, layout);
  }

  void verify(const connector_context& context, const sink_transaction& restored) const override {
    if (!restored.published && !restored.prepared.empty())
      throw rows_for_another_destination(context.name);
    try {
      if (context.job_id.empty()) refuse_earlier_records(*topic_, context);
    } catch (const error& cause) {
      // The committer looks again once the broker answers.
      if (cause.code() != errc::unavailable) throw;
    }
  }

  void discard(const connector_context& context) const override {
    if (context.job_id.empty()) return;
    context.warn(fmt::format("'{}': what earlier runs wrote stays in topic '{}'", context.name,
                             topic_->options().topic));
  }

  [[nodiscard]] std::unique_ptr<sink_committer>
  open_committer(const connector_context& context) const override {
    return std::make_unique<topic_committer>(topic_, layout_, context);
  }

private:
  std::shared_ptr<const kafka_topic> topic_;
  change_layout layout_;
};

} // namespace

std::shared_ptr<const sink_connector> make_kafka_sink(std::shared_ptr<const kafka_topic> topic) {
  return std::make_shared<topic_sink>(std::move(topic), change_layout{});
}

} // namespace weir
