// An entry is cut into records that brokers take by default. Their keys are `NAME/0`, `NAME/1` and
// so on, their stamp is how many there are, and tombstones let compaction free them.
//
// The broker fences off producers in the order in which they start, and a run that has lost the
// mirror may start one last. So every transaction ends in a tombstone that names the claim under
// which it was written. A run that has claimed once goes on only while the last one is its own.

#include <weir/runtime/connectors/kafka/kafka_mirror.hpp>

#include <weir/actors/contracts/fencing.hpp>

#include <fmt/core.h>

namespace weir {
namespace {

constexpr std::size_t chunk_bytes = std::size_t{512} << 10U;
constexpr std::string_view claim_key = "claim";

std::size_t chunks_in(std::size_t bytes) { return (bytes + chunk_bytes - 1) / chunk_bytes; }

std::string chunk_key(std::string_view name, std::size_t index) {
  return fmt::format("{}/{}", name, index);
}

class topic_medium final : public mirror_medium {
public:
  explicit topic_medium(std::shared_ptr<const kafka_topic> topic) : topic_{std::move(topic)} {}

  [[nodiscard]] std::string label() const override {
    return fmt::format("topic '{}'", topic_->options().topic);
  }

  std::uint64_t claim() override {
    just_claimed_ = false;
    producer_.reset();
    // Looks first, so as not to fence off a run that has the better right.
    if (!claim_.empty()) require_own_claim(consumer().offsets(0));
    producer_ = topic_->producer("weir-mirror-" + topic_->options().topic, chunk_bytes);
    const offset_range all{consumer().offsets(0).first, consumer().written_end(0)};
    if (claim_.empty()) {
      // No other claim that commits can have seen the topic end here.
      const std::string claim = std::to_string(all.end);
      commit_under(claim);
      claim_ = claim;
    } else {
      require_own_claim(all);
    }
    just_claimed_ = true;
    return 0;
  }

  void read(std::set<std::string> names, const entry_visitor& visit) override {
    offset_range all = consumer().offsets(0);
    if (std::exchange(just_claimed_, false)) all.end = consumer_->written_end(0);

    std::map<std::string, std::map<std::string, std::string>> chunks;
    std::set<std::string> found;
    const auto gather = [&](const kafka_record& record, std::string_view count) {
      const std::string key{record.key.value_or("")};
      const std::string name = key.substr(0, key.rfind('/'));
      if (!record.value || !names.contains(name)) return;
      auto& parts = chunks[name];
      parts[key] = *record.value;
      if (std::to_string(parts.size()) != count) return;
      std::string whole;
      for (std::size_t index = 0, end = parts.size(); index < end; ++index)
        whole += parts[chunk_key(name, index)];
      chunks.erase(name);
      found.insert(name);
      visit(name, whole);
    };
    search_backwards(*consumer_, 0, all, topic_->options().timeout, gather, [&] {
      for (const std::string& name : std::exchange(found, {})) names.erase(name);
      return names.empty();
    });
    for (const std::string& name : found) names.erase(name);
    if (all.first > 0 && names.contains(mirror_head)) {
      throw error{errc::damaged_state,
                  fmt::format("the mirror in {} has lost its records, as to retention; name a new "
                              "topic if the state folder is intact, or use a backup or --fresh",
                              label())};
    }
  }

  void put(const std::string& name, std::string_view bytes) override {
    just_claimed_ = false;
    const std::size_t count = chunks_in(bytes.size());
    write([&] {
      for (std::size_t index = 0; index < count; ++index) {
        const std::string_view chunk = bytes.substr(index * chunk_bytes, chunk_bytes);
        producer_->send({.key = chunk_key(name, index), .value = chunk}, std::to_string(count));
      }
    });
  }

  void commit(std::string_view head, const entry_sizes& dropped) override {
    put(mirror_head, head);
    write([&] {
      for (const auto& [name, size] : dropped) {
        for (std::size_t index = 0; index < chunks_in(size); ++index)
          producer_->send({.key = chunk_key(name, index)}, "0");
      }
      commit_under(claim_);
    });
  }

private:
  kafka_consumer& consumer() {
    if (consumer_) return *consumer_;
    auto made = topic_->consumer({});
    try {
      require_fitness(made->rules());
    } catch (const missing_topic& cause) {
      throw error{errc::invalid_job, fmt::format("the mirror: {}", cause.what())};
    }
    return *(consumer_ = std::move(made));
  }

  void commit_under(const std::string& claim) {
    producer_->send({.key = claim_key}, claim);
    producer_->commit();
  }

  /// To be fenced off by a run that has not claimed the mirror is an outage like any other.
  void write(const std::function<void()>& work) {
    try {
      work();
    } catch (const fenced_producer&) {
      require_own_claim(consumer().offsets(0));
      throw;
    }
  }

  void require_own_claim(offset_range range) {
    std::optional<std::string> last;
    const auto note = [&](const kafka_record& record, std::string_view stamp) {
      // If the tombstone has expired, the attempt in the head still tells.
      last = record.key == claim_key ? std::string{stamp} : claim_;
    };
    search_backwards(consumer(), 0, range, topic_->options().timeout, note,
                     [&] { return last.has_value(); });
    if (last.value_or(claim_) != claim_) throw taken_over("the mirror in " + label());
  }

  void require_fitness(const topic_rules& rules) const {
    const auto refuse = [&](std::string_view reason) {
      throw error{errc::invalid_job, fmt::format("the mirror in {} {}", label(), reason)};
    };
    if (rules.denied) refuse("needs the right to describe the topic's configuration; grant it");
    if (rules.known() && rules.cleanup_policy != "compact") {
      refuse(fmt::format("would be destroyed by retention under cleanup.policy={}; set "
                         "cleanup.policy=compact on the topic",
                         rules.cleanup_policy));
    }
  }

  std::shared_ptr<const kafka_topic> topic_;
  std::unique_ptr<kafka_consumer> consumer_;
  std::unique_ptr<kafka_producer> producer_;

  /// Empty until a claim has been committed.
  std::string claim_;

  /// The claim has just ended every open transaction, so a read can wait for the topic's very end.
  bool just_claimed_ = false;
};

class topic_mirror final : public checkpoint_mirror {
public:
  explicit topic_mirror(std::shared_ptr<const kafka_topic> topic) : topic_{std::move(topic)} {}

  [[nodiscard]] std::unique_ptr<mirror_medium> open() const override {
    return std::make_unique<topic_medium>(topic_);
  }

private:
  std::shared_ptr<const kafka_topic> topic_;
};

} // namespace

std::shared_ptr<const checkpoint_mirror>
make_kafka_mirror(std::shared_ptr<const kafka_topic> topic) {
  return std::make_shared<topic_mirror>(std::move(topic));
}

std::shared_ptr<const checkpoint_mirror> make_kafka_mirror(kafka_options options) {
  // A whole state may go in one transaction. This is the most that brokers allow by default.
  options.properties.emplace("transaction.timeout.ms", "900000");
  return make_kafka_mirror(open_kafka_topic(std::move(options)));
}

} // namespace weir
