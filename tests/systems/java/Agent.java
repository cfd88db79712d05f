import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;

/**
 * The one JVM beside the broker. It answers requests from examples/pipeline/broker.py, a line of
 * JSON each, on a socket in its folder, and ends with its standard input.
 *
 * <p>usage: Agent FOLDER ADDRESS BROKER_COMMAND...
 */
public final class Agent {
  private static final ObjectMapper JSON = new ObjectMapper();

  private final Broker broker;
  private final Topics topics;
  private final Records records;
  private final Capture capture;

  private Agent(Broker broker, String address) {
    this.broker = broker;
    topics = new Topics(address);
    records = new Records(address);
    capture = new Capture(address);
  }

  public static void main(String[] arguments) throws Exception {
    Path folder = Path.of(arguments[0]);
    Broker broker =
        new Broker(folder, Arrays.asList(arguments).subList(2, arguments.length));
    broker.start();
    Agent agent = new Agent(broker, arguments[1]);
    ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
    server.bind(UnixDomainSocketAddress.of(folder.resolve("agent")));
    new Thread(() -> agent.accept(server)).start();
    System.out.println("listening");
    System.in.transferTo(OutputStream.nullOutputStream());
    broker.kill();
    Runtime.getRuntime().halt(0);
  }

  static Map<String, String> texts(JsonNode object) {
    Map<String, String> all = new HashMap<>();
    object.properties().forEach(each -> all.put(each.getKey(), each.getValue().asText()));
    return all;
  }

  private void accept(ServerSocketChannel server) {
    try {
      while (true) {
        SocketChannel client = server.accept();
        new Thread(() -> serve(client)).start();
      }
    } catch (Exception failure) {
      failure.printStackTrace();
    }
  }

  private void serve(SocketChannel client) {
    try (client) {
      var lines = new InputStreamReader(Channels.newInputStream(client), StandardCharsets.UTF_8);
      JsonNode request = JSON.readTree(new BufferedReader(lines).readLine());
      Map<String, Object> reply;
      try {
        reply = Collections.singletonMap("result", answer(request));
      } catch (Exception failure) {
        failure.printStackTrace();
        reply = Map.of("error", failure.toString());
      }
      Channels.newOutputStream(client).write(JSON.writeValueAsBytes(reply));
    } catch (Exception failure) {
      failure.printStackTrace();
    }
  }

  private Object answer(JsonNode request) throws Exception {
    String topic = request.path("topic").asText();
    String name = request.path("name").asText();
    Map<String, String> settings = texts(request.path("settings"));
    switch (request.get("do").asText()) {
      case "start" -> broker.start();
      case "kill" -> broker.kill();
      case "wipe" -> broker.wipe();
      case "create" -> topics.create(topic, request.get("partitions").asInt(), settings);
      case "delete" -> topics.delete(topic);
      case "grow" -> topics.grow(topic, request.get("partitions").asInt());
      case "configure" -> topics.configure(topic, settings);
      case "deny" -> topics.deny(request.get("kind").asText(), name, request.get("right").asText());
      case "scram" -> topics.addScramLogin(request.get("password").asText());
      case "send" -> records.send(topic, request.get("records"), name);
      case "end" -> records.end(name, request.get("commit").asBoolean());
      case "capture" -> capture.start(name, settings);
      case "release" -> capture.stop(name);
      case "topics" -> {
        return topics.names();
      }
      case "offsets" -> {
        return topics.offsets(topic);
      }
      case "group" -> {
        return topics.groupOffsets(name, topic);
      }
      case "read" -> {
        topics.awaitMarkers();
        return records.read(topic, request.get("committed").asBoolean());
      }
      case "streaming" -> {
        return capture.isStreaming(name);
      }
      default -> throw new IllegalArgumentException("no such request");
    }
    return null;
  }
}
