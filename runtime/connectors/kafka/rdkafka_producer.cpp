#include <weir/runtime/connectors/kafka/rdkafka_handle.hpp>

#include <fmt/format.h>

#include <bit>

namespace weir::rdkafka {
namespace {

using steady_clock = std::chrono::steady_clock;

/// The user's, if there is one. It also names the group that keeps the receipts.
std::string transactional_id(const topic_access& access, const std::string& id) {
  const auto given = access.options.properties.find("transactional.id");
  return given == access.options.properties.end() ? id : given->second;
}

properties batch_limit(const topic_access& access, std::size_t batch_bytes) {
  const auto given = access.options.properties.find("batch.size");
  const bool is_smaller = given != access.options.properties.end() &&
                          std::stoul(given->second, nullptr, 0) < batch_bytes;
  return is_smaller ? properties{} : properties{{"batch.size", std::to_string(batch_bytes)}};
}

std::optional<refused_transaction::cause> refusal_in(rd_kafka_resp_err_t code) {
  using enum refused_transaction::cause;
  switch (code) {
  case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
  case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE: return size;
  case RD_KAFKA_RESP_ERR_INVALID_RECORD: return content;
  case RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP: return time;
  case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED: return receipt;
  default: return std::nullopt;
  }
}

class producer final : public kafka_producer {
public:
  producer(const shared_access& access, const std::string& id, std::size_t batch_bytes)
      : id_{transactional_id(*access, id)}, client_{RD_KAFKA_PRODUCER,
                                                    access,
                                                    {{"transactional.id", id_},
                                                     {"compression.type", "lz4"},
                                                     {"message.max.bytes", "33554432"},
                                                     {"retry.backoff.ms", "20"},
                                                     {"queue.buffering.max.kbytes", "32768"}},
                                                    batch_limit(*access, batch_bytes)} {
    // Asking first gives a better reason when no broker answers, and finds the partitions' leaders.
    client_.partitions();
    check(rd_kafka_init_transactions(client_.client(), client_.timeout()), "start transactions");
  }

  std::int32_t partitions() override { return client_.partitions(); }
  topic_rules rules() override { return client_.rules(); }

  std::int32_t partition_of(std::string_view key, std::int32_t partitions) override {
    return rd_kafka_msg_partitioner_murmur2(client_.topic(), key.data(), key.size(), partitions,
                                            nullptr, nullptr);
  }

  void send(const kafka_record& record, std::string_view stamp, std::uint64_t tag) override {
    begin();
    rd_kafka_resp_err_t code = enqueue(record, stamp, tag);
    if (code == RD_KAFKA_RESP_ERR__QUEUE_FULL) {
      flush();
      code = enqueue(record, stamp, tag);
    }
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return;
    flush();
    // With nothing else queued, it is this record that does not fit.
    if (code == RD_KAFKA_RESP_ERR__QUEUE_FULL) code = RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE;
    fail({.code = code, .tag = tag, .records = 1}, "write");
  }

  [[nodiscard]] bool overdue() const override { return age() > transaction_timeout_ / 3; }

  void add_receipt(const group_entry& receipt) override {
    const owned<rd_kafka_consumer_group_metadata_t, rd_kafka_consumer_group_metadata_destroy> group{
        rd_kafka_consumer_group_metadata_new(id_.c_str())};
    begin();
    flush();
    check(rd_kafka_send_offsets_to_transaction(client_.client(), client_.list_of(0, receipt).get(),
                                               group.get(), client_.timeout()),
          "add the receipt");
  }

  void commit() override {
    if (!began_) return;
    flush();
    check(rd_kafka_commit_transaction(client_.client(), client_.timeout()), "commit");
    began_.reset();
  }

  void abort() override {
    if (!std::exchange(began_, std::nullopt)) return;
    const failure ignored{rd_kafka_abort_transaction(client_.client(), client_.timeout())};
  }

private:
  using failure = owned<rd_kafka_error_t, rd_kafka_error_destroy>;

  void begin() {
    if (began_) return;
    began_ = steady_clock::now();
    check(rd_kafka_begin_transaction(client_.client()), "begin a transaction");
  }

  [[nodiscard]] duration age() const {
    return began_ ? steady_clock::now() - *began_ : duration::zero();
  }

  rd_kafka_resp_err_t enqueue(const kafka_record& record, std::string_view stamp,
                              std::uint64_t tag) {
    // A null pointer means no key or no value, so an empty one needs an address.
    const auto address_of = [](std::optional<std::string_view> bytes) -> const void* {
      if (!bytes) return nullptr;
      return bytes->empty() ? "" : bytes->data();
    };
    // 0 stands for the wall clock.
    const std::int64_t milliseconds = record.time ? to_nanos(*record.time) / 1'000'000 : 0;
    const fmt::format_int nanos{record.event_time ? to_nanos(*record.event_time) : 0};
    return rd_kafka_producev(
        client_.client(), RD_KAFKA_VTYPE_RKT, client_.topic(), RD_KAFKA_VTYPE_PARTITION,
        record.partition, RD_KAFKA_VTYPE_MSGFLAGS, RD_KAFKA_MSG_F_COPY, RD_KAFKA_VTYPE_KEY,
        address_of(record.key), record.key.value_or("").size(), RD_KAFKA_VTYPE_VALUE,
        address_of(record.value), record.value.value_or("").size(), RD_KAFKA_VTYPE_TIMESTAMP,
        milliseconds, RD_KAFKA_VTYPE_OPAQUE, std::bit_cast<void*>(std::uintptr_t{tag}),
        RD_KAFKA_VTYPE_HEADER, stamp_header, stamp.data(), std::ssize(stamp),
        record.event_time ? RD_KAFKA_VTYPE_HEADER : RD_KAFKA_VTYPE_END, time_header, nanos.data(),
        std::ssize(nanos), RD_KAFKA_VTYPE_END);
  }

  /// Waits for as long as records keep leaving. Those behind one that has failed may never do so.
  void flush() {
    constexpr int slice = 50;
    for (int left = INT32_MAX, waited = 0; left > 0;) {
      rd_kafka_flush(client_.client(), slice);
      if (const auto code = rd_kafka_fatal_error(client_.client(), nullptr, 0))
        fail({code}, "write");
      if (client_.undelivered().records > 0) fail(client_.undelivered(), "write");
      const int before = std::exchange(left, rd_kafka_outq_len(client_.client()));
      waited = left < before ? 0 : waited + slice;
      if (waited >= client_.timeout()) fail({RD_KAFKA_RESP_ERR__TIMED_OUT}, "write");
    }
  }

  void check(rd_kafka_error_t* result, std::string_view action) {
    if (const failure found{result}) fail({rd_kafka_error_code(found.get())}, action);
  }

  [[noreturn]] void fail(handle::failed_delivery what, std::string_view action) {
    try {
      client_.fail(what.code, action);
    } catch (const fenced_producer&) {
      // The broker ends a transaction that has timed out by fencing its producer off.
      if (age() < transaction_timeout_) throw;
      client_.fail(RD_KAFKA_RESP_ERR__TIMED_OUT,
                   fmt::format("{} within transaction.timeout.ms", action));
    } catch (const error& cause) {
      if (const auto why = refusal_in(what.code))
        throw refused_transaction{*why, cause.what(), what.tag, what.records};
      throw;
    }
  }

  std::string id_;
  handle client_;
  duration transaction_timeout_ =
      std::chrono::milliseconds{std::stol(client_.setting("transaction.timeout.ms"))};

  /// Of the open transaction.
  std::optional<steady_clock::time_point> began_;
};

} // namespace

std::unique_ptr<kafka_producer> make_producer(const shared_access& access, const std::string& id,
                                              std::size_t batch_bytes) {
  return std::make_unique<producer>(access, id, batch_bytes);
}

std::optional<group_entry> read_receipt(const shared_access& access, const std::string& id,
                                        bool settled) {
  handle client{RD_KAFKA_CONSUMER,
                access,
                {},
                {{"group.id", transactional_id(*access, id)},
                 {"enable.auto.commit", "false"},
                 {"isolation.level", settled ? "read_committed" : "read_uncommitted"}}};
  client.partitions();
  return client.recall(0);
}

} // namespace weir::rdkafka
