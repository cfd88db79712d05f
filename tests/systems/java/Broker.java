import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.metadata.storage.Formatter;
import org.apache.kafka.server.common.MetadataVersion;

/** A KRaft broker in a process of its own, so that it can be killed. */
final class Broker {
  private final Path data;
  private final ProcessBuilder command;

  /** The broker ends with the thread that started it, so that thread must last. */
  private final ExecutorService parent = Executors.newSingleThreadExecutor();

  private Process process;

  Broker(Path folder, List<String> command) {
    data = folder.resolve("data");
    this.command =
        new ProcessBuilder(command)
            .redirectErrorStream(true)
            .redirectOutput(ProcessBuilder.Redirect.appendTo(folder.resolve("broker.log").toFile()));
  }

  synchronized void start() throws Exception {
    if (process != null) return;
    if (!Files.exists(data)) {
      new Formatter()
          .setPrintStream(System.err)
          .setNodeId(1)
          .setClusterId(Uuid.randomUuid().toString())
          .setReleaseVersion(MetadataVersion.LATEST_PRODUCTION)
          .setControllerListenerName("CONTROLLER")
          .setMetadataLogDirectory(data.toString())
          .addDirectory(data.toString())
          .run();
    }
    process = parent.submit(command::start).get();
  }

  synchronized void kill() throws Exception {
    if (process != null) process.destroyForcibly().waitFor();
    process = null;
  }

  /** The next start makes another cluster. */
  synchronized void wipe() throws Exception {
    kill();
    try (var all = Files.walk(data)) {
      all.sorted(Comparator.reverseOrder()).map(Path::toFile).forEach(File::delete);
    }
  }
}
