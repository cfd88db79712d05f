import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Writes and reads with Kafka's own Java client, which makes it the witness of weir's output. */
final class Records {
  private final String address;
  private final Map<String, KafkaProducer<byte[], byte[]>> open = new ConcurrentHashMap<>();

  Records(String address) {
    this.address = address;
  }

  static KafkaProducer<byte[], byte[]> producer(String address, String transaction) {
    Map<String, Object> settings = new HashMap<>();
    settings.put("bootstrap.servers", address);
    settings.put("max.request.size", 16 << 20);
    if (!transaction.isEmpty()) {
      settings.put("transactional.id", transaction);
      settings.put("transaction.timeout.ms", 600_000);
    }
    return new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
  }

  /** Each record is [partition, time, key, value]. A named transaction stays open until `end`. */
  void send(String topic, JsonNode records, String transaction) throws Exception {
    if (transaction.isEmpty()) {
      try (var producer = producer(address, "")) {
        sendAll(producer, topic, records);
      }
      return;
    }
    if (!open.containsKey(transaction)) {
      var producer = producer(address, transaction);
      producer.initTransactions();
      producer.beginTransaction();
      open.put(transaction, producer);
    }
    sendAll(open.get(transaction), topic, records);
  }

  void end(String transaction, boolean commit) {
    try (var producer = open.remove(transaction)) {
      if (commit) producer.commitTransaction();
      else producer.abortTransaction();
    }
  }

  /** All that the topic holds now, each record as [partition, offset, time, key, value]. */
  List<List<Object>> read(String topic, boolean committed) {
    Map<String, Object> settings =
        Map.of(
            "bootstrap.servers", address,
            "isolation.level", committed ? "read_committed" : "read_uncommitted",
            "auto.offset.reset", "earliest",
            "allow.auto.create.topics", false,
            "fetch.max.wait.ms", 10,
            "max.poll.records", 100_000);
    var bytes = new ByteArrayDeserializer();
    List<List<Object>> all = new ArrayList<>();
    try (var consumer = new KafkaConsumer<>(settings, bytes, bytes)) {
      List<TopicPartition> partitions =
          consumer.partitionsFor(topic).stream()
              .map(each -> new TopicPartition(topic, each.partition()))
              .toList();
      consumer.assign(partitions);
      Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
      while (partitions.stream().anyMatch(each -> consumer.position(each) < ends.get(each))) {
        for (var each : consumer.poll(Duration.ofMillis(20))) {
          if (each.offset() >= ends.get(new TopicPartition(topic, each.partition()))) continue;
          all.add(
              Arrays.asList(
                  each.partition(), each.offset(), each.timestamp(), each.key(), each.value()));
        }
      }
    }
    return all;
  }

  private static void sendAll(
      KafkaProducer<byte[], byte[]> producer, String topic, JsonNode records) throws Exception {
    List<Future<?>> sent = new ArrayList<>();
    for (JsonNode each : records) {
      Integer partition = each.get(0).isNull() ? null : each.get(0).asInt();
      Long time = each.get(1).isNull() ? null : each.get(1).asLong();
      sent.add(
          producer.send(
              new ProducerRecord<>(
                  topic, partition, time, each.get(2).binaryValue(), each.get(3).binaryValue())));
    }
    producer.flush();
    for (Future<?> each : sent) each.get();
  }
}
