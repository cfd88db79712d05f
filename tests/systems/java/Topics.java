import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.ListTransactionsOptions;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.ScramCredentialInfo;
import org.apache.kafka.clients.admin.ScramMechanism;
import org.apache.kafka.clients.admin.TransactionState;
import org.apache.kafka.clients.admin.UserScramCredentialUpsertion;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;

/** Administration. A change to a topic's partitions returns once the broker shows it. */
final class Topics {
  private final Map<String, Object> settings;

  Topics(String address) {
    settings =
        Map.of(
            "bootstrap.servers", address,
            "default.api.timeout.ms", 180_000,
            "reconnect.backoff.max.ms", 300);
  }

  /** A client is made for each request, since the cluster may have been replaced. */
  private Admin connect() {
    return Admin.create(settings);
  }

  Set<String> names() throws Exception {
    try (Admin admin = connect()) {
      return admin.listTopics().names().get();
    }
  }

  void create(String topic, int partitions, Map<String, String> configs) throws Exception {
    try (Admin admin = connect()) {
      admin.createTopics(List.of(new NewTopic(topic, partitions, (short) 1).configs(configs))).all().get();
      await(admin, topic, partitions);
    }
  }

  void delete(String topic) throws Exception {
    try (Admin admin = connect()) {
      admin.deleteTopics(List.of(topic)).all().get();
      await(admin, topic, 0);
    }
  }

  void grow(String topic, int partitions) throws Exception {
    try (Admin admin = connect()) {
      admin.createPartitions(Map.of(topic, NewPartitions.increaseTo(partitions))).all().get();
      await(admin, topic, partitions);
    }
  }

  void configure(String topic, Map<String, String> configs) throws Exception {
    List<AlterConfigOp> changes = new ArrayList<>();
    configs.forEach(
        (name, value) ->
            changes.add(new AlterConfigOp(new ConfigEntry(name, value), AlterConfigOp.OpType.SET)));
    var resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
    try (Admin admin = connect()) {
      admin.incrementalAlterConfigs(Map.of(resource, changes)).all().get();
    }
  }

  /** Lets the user `weir` do anything with a topic or a group but this. */
  void deny(String kind, String name, String right) throws Exception {
    var resource = new ResourcePattern(ResourceType.valueOf(kind), name, PatternType.LITERAL);
    var all = new AccessControlEntry("User:weir", "*", AclOperation.ALL, AclPermissionType.ALLOW);
    var but =
        new AccessControlEntry(
            "User:weir", "*", AclOperation.valueOf(right), AclPermissionType.DENY);
    var bindings = List.of(new AclBinding(resource, all), new AclBinding(resource, but));
    try (Admin admin = connect()) {
      admin.createAcls(bindings).all().get();
      while (admin.describeAcls(bindings.get(1).toFilter()).values().get().isEmpty())
        Thread.sleep(20);
    }
  }

  void addScramLogin(String password) throws Exception {
    var how = new ScramCredentialInfo(ScramMechanism.SCRAM_SHA_256, 4096);
    try (Admin admin = connect()) {
      var login = new UserScramCredentialUpsertion("weir", how, password);
      admin.alterUserScramCredentials(List.of(login)).all().get();
      while (admin.describeUserScramCredentials().users().get().isEmpty()) Thread.sleep(20);
    }
  }

  /** A commit is acknowledged a moment before readers are shown its records. */
  void awaitMarkers() throws Exception {
    var ending =
        new ListTransactionsOptions()
            .filterStates(List.of(TransactionState.PREPARE_COMMIT, TransactionState.PREPARE_ABORT));
    try (Admin admin = connect()) {
      var left = new HashSet<>(admin.listTransactions(ending).all().get());
      while (!left.isEmpty()) {
        Thread.sleep(10);
        left.retainAll(admin.listTransactions(ending).all().get());
      }
    }
  }

  /** Each partition's first offset and its end, open transactions included. */
  List<List<Long>> offsets(String topic) throws Exception {
    List<List<Long>> all = new ArrayList<>();
    try (Admin admin = connect()) {
      for (int index = 0, count = partitions(admin, topic); index < count; ++index) {
        var partition = new TopicPartition(topic, index);
        all.add(
            List.of(
                offset(admin, partition, OffsetSpec.earliest()),
                offset(admin, partition, OffsetSpec.latest())));
      }
    }
    return all;
  }

  /** By partition; -1 where the group has none. */
  List<Long> groupOffsets(String group, String topic) throws Exception {
    List<Long> all = new ArrayList<>();
    try (Admin admin = connect()) {
      var known = admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata().get();
      for (int index = 0, count = partitions(admin, topic); index < count; ++index) {
        var found = known.get(new TopicPartition(topic, index));
        all.add(found == null ? -1 : found.offset());
      }
    }
    return all;
  }

  private static long offset(Admin admin, TopicPartition partition, OffsetSpec which)
      throws Exception {
    return admin.listOffsets(Map.of(partition, which)).partitionResult(partition).get().offset();
  }

  private static int partitions(Admin admin, String topic) throws Exception {
    try {
      return admin.describeTopics(List.of(topic)).allTopicNames().get().get(topic).partitions().size();
    } catch (ExecutionException failure) {
      if (failure.getCause() instanceof UnknownTopicOrPartitionException) return 0;
      throw failure;
    }
  }

  private static void await(Admin admin, String topic, int partitions) throws Exception {
    while (partitions(admin, topic) != partitions) Thread.sleep(20);
    for (int index = 0; index < partitions; ++index)
      offset(admin, new TopicPartition(topic, index), OffsetSpec.latest());
  }
}
