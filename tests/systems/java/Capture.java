import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.JsonByteArray;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Runs Debezium's engine, and sends its events to their topics as Kafka Connect would. */
final class Capture {
  private static final class Connector {
    DebeziumEngine<ChangeEvent<byte[], byte[]>> engine;
    KafkaProducer<byte[], byte[]> producer;
    volatile boolean polling;
    volatile String failure;
  }

  private final String address;
  private final Map<String, Connector> running = new ConcurrentHashMap<>();

  Capture(String address) {
    this.address = address;
  }

  void start(String name, Map<String, String> settings) {
    Properties properties = new Properties();
    properties.putAll(settings);
    Connector connector = new Connector();
    connector.producer = Records.producer(address, "");
    connector.engine =
        DebeziumEngine.create(JsonByteArray.class)
            .using(properties)
            .using(
                (success, message, cause) -> {
                  if (!success) connector.failure = message + ": " + cause;
                })
            .using(
                new DebeziumEngine.ConnectorCallback() {
                  @Override
                  public void pollingStarted() {
                    connector.polling = true;
                  }
                })
            .notifying(
                (events, committer) -> {
                  forward(events, connector.producer);
                  for (var event : events) committer.markProcessed(event);
                  committer.markBatchFinished();
                })
            .build();
    running.put(name, connector);
    new Thread(connector.engine).start();
  }

  boolean isStreaming(String name) {
    Connector connector = running.get(name);
    if (connector.failure != null) throw new IllegalStateException(connector.failure);
    return connector.polling;
  }

  void stop(String name) throws Exception {
    Connector connector = running.remove(name);
    if (connector.failure != null) throw new IllegalStateException(connector.failure);
    connector.engine.close();
    connector.producer.close();
  }

  private static void forward(
      List<ChangeEvent<byte[], byte[]>> events, KafkaProducer<byte[], byte[]> producer) {
    List<Future<?>> sent = new ArrayList<>();
    for (var event : events)
      sent.add(producer.send(new ProducerRecord<>(event.destination(), event.key(), event.value())));
    producer.flush();
    try {
      for (Future<?> each : sent) each.get();
    } catch (Exception failure) {
      throw new IllegalStateException(failure);
    }
  }
}
