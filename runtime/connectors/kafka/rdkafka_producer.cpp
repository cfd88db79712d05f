#include <weir/runtime/connectors/kafka/rdkafka_handle.hpp>

#include <weir/serialization/text/strings.hpp>

namespace weir::rdkafka {
namespace {

class producer final : public kafka_producer {
public:
  producer(const kafka_options& options, const std::string& id)
      : client_{RD_KAFKA_PRODUCER,
                options,
                {{"transactional.id", id},
                 {"compression.type", "lz4"},
                 {"queue.buffering.max.kbytes", "32768"}},
                {}} {
    // Asking first gives a better reason when no broker answers, and finds the partitions' leaders.
    client_.partitions();
    check(rd_kafka_init_transactions(client_.client(), client_.timeout()), "start transactions");
  }

  std::int32_t partitions() override { return client_.partitions(); }

  std::int32_t partition_of(std::string_view key, std::int32_t partitions) override {
    return rd_kafka_msg_partitioner_murmur2(client_.topic(), key.data(), key.size(), partitions,
                                            nullptr, nullptr);
  }

  void send(const kafka_record& record, std::string_view stamp) override {
    if (!std::exchange(in_transaction_, true))
      check(rd_kafka_begin_transaction(client_.client()), "begin a transaction");
    rd_kafka_resp_err_t code = enqueue(record, stamp);
    if (code == RD_KAFKA_RESP_ERR__QUEUE_FULL) {
      flush();
      code = enqueue(record, stamp);
    }
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return;
    flush();
    client_.fail(code, "write the record " + excerpt(record.value.value_or("")));
  }

  void commit() override {
    if (!std::exchange(in_transaction_, false)) return;
    flush();
    check(rd_kafka_commit_transaction(client_.client(), client_.timeout()), "commit");
  }

private:
  rd_kafka_resp_err_t enqueue(const kafka_record& record, std::string_view stamp) {
    // A null pointer means no key or no value, so an empty one needs an address.
    const auto address_of = [](std::optional<std::string_view> bytes) -> const void* {
      if (!bytes) return nullptr;
      return bytes->empty() ? "" : bytes->data();
    };
    return rd_kafka_producev(
        client_.client(), RD_KAFKA_VTYPE_RKT, client_.topic(), RD_KAFKA_VTYPE_PARTITION,
        record.partition, RD_KAFKA_VTYPE_MSGFLAGS, RD_KAFKA_MSG_F_COPY, RD_KAFKA_VTYPE_KEY,
        address_of(record.key), record.key.value_or("").size(), RD_KAFKA_VTYPE_VALUE,
        address_of(record.value), record.value.value_or("").size(), RD_KAFKA_VTYPE_HEADER,
        stamp_header, stamp.data(), std::ssize(stamp), RD_KAFKA_VTYPE_END);
  }

  /// Waits for as long as records keep leaving.
  void flush() {
    for (int left = rd_kafka_outq_len(client_.client()); left > 0;) {
      const rd_kafka_resp_err_t code = rd_kafka_flush(client_.client(), client_.timeout());
      const int before = std::exchange(left, rd_kafka_outq_len(client_.client()));
      if (left >= before) client_.check(code, "write");
    }
    client_.check(rd_kafka_fatal_error(client_.client(), nullptr, 0), "write");
    client_.check(client_.undelivered(), "write");
  }

  void check(rd_kafka_error_t* result, std::string_view action) {
    const owned<rd_kafka_error_t, rd_kafka_error_destroy> failure{result};
    if (failure) client_.fail(rd_kafka_error_code(failure.get()), action);
  }

  handle client_;
  bool in_transaction_ = false;
};

} // namespace

std::unique_ptr<kafka_producer> make_producer(const kafka_options& options, const std::string& id) {
  return std::make_unique<producer>(options, id);
}

} // namespace weir::rdkafka
