#include <weir/tests/connectors/fake_broker.hpp>

#include <weir/serialization/base/error.hpp>

#include <algorithm>
#include <set>

namespace weir::test {

class fake_broker::cursor final : public kafka_cursor {
public:
  cursor(fake_broker& broker, std::int32_t partition, std::int64_t offset)
      : broker_{broker}, partition_{partition}, next_{offset} {}

  fetch_outcome next(kafka_record& into, duration /*patience*/) override {
    const partition_log& log = broker_.logs.at(static_cast<std::size_t>(partition_));
    if (next_ < log.first || next_ > std::ssize(log.entries)) return fetch_outcome::gone;
    for (const std::int64_t end = broker_.stable_end(partition_); next_ < end;) {
      last_ = log.entries[static_cast<std::size_t>(next_++)];
      if (!last_.visible()) continue;
      into = {partition_, next_ - 1, last_.time, last_.key, last_.value, last_.event_time};
      return fetch_outcome::record;
    }
    into.offset = next_;
    return std::exchange(told_end_, next_) == next_ ? fetch_outcome::nothing : fetch_outcome::end;
  }

  std::string_view stamp() override { return last_.stamp; }

private:
  fake_broker& broker_;
  std::int32_t partition_;
  std::int64_t next_;
  std::int64_t told_end_ = -1;
  entry last_;
};

class fake_broker::reader final : public kafka_consumer {
public:
  explicit reader(std::shared_ptr<fake_broker> broker) : broker_{std::move(broker)} {}

  std::int32_t partitions() override { return static_cast<std::int32_t>(broker_->logs.size()); }

  topic_rules rules() override { return broker_->rules; }
  std::string cluster() override { return broker_->cluster; }
  std::uint64_t interruptions() override { return 0; }

  offset_range offsets(std::int32_t partition) override {
    broker_->request();
    return {log(partition).first, broker_->stable_end(partition)};
  }

  std::int64_t written_end(std::int32_t partition) override {
    return std::ssize(log(partition).entries);
  }

  std::optional<std::int64_t> offset_at(std::int32_t partition, timestamp time) override {
    const std::vector<entry>& all = log(partition).entries;
    const auto found =
        std::ranges::find_if(all, [&](const entry& each) { return each.time >= time; });
    return found == all.end() ? std::nullopt : std::optional{found - all.begin()};
  }

  std::unique_ptr<kafka_cursor> open(std::int32_t partition, std::int64_t offset) override {
    return std::make_unique<cursor>(*broker_, partition, offset);
  }

  std::string share_offset(std::int32_t partition, std::int64_t offset) override {
    broker_->group_offsets[partition] = {offset};
    return {};
  }

  std::optional<group_entry> recall(std::int32_t partition) override {
    return broker_->group_offsets[partition];
  }

  std::string remember(std::int32_t partition, const group_entry& given) override {
    broker_->group_offsets[partition] = given;
    return {};
  }

  [[noreturn]] void fail(const std::string& action) override {
    throw error{errc::unavailable, "cannot " + action};
  }

private:
  partition_log& log(std::int32_t partition) {
    return broker_->logs.at(static_cast<std::size_t>(partition));
  }

  std::shared_ptr<fake_broker> broker_;
};

class fake_broker::writer final : public kafka_producer {
public:
  writer(std::shared_ptr<fake_broker> broker, const std::string& id)
      : broker_{std::move(broker)}, state_{broker_->producers_[id]}, epoch_{++state_.epoch} {
    broker_->end_transaction(state_, fate::aborted);
  }

  std::int32_t partitions() override { return static_cast<std::int32_t>(broker_->logs.size()); }

  topic_rules rules() override { return broker_->rules; }
  [[nodiscard]] bool overdue() const override { return records_ >= broker_->records_in_time; }

  std::int32_t partition_of(std::string_view key, std::int32_t partitions) override {
    return key.empty() ? 0 : static_cast<unsigned char>(key.back()) % partitions;
  }

  void send(const kafka_record& record, std::string_view stamp, std::uint64_t /*tag*/) override {
    request();
    ++records_;
    if (!state_.transaction) state_.transaction = std::make_shared<fate>(fate::open);
    broker_->logs.at(static_cast<std::size_t>(record.partition))
        .entries.push_back({.key = std::optional<std::string>{record.key},
                            .value = std::optional<std::string>{record.value},
                            .stamp = std::string{stamp},
                            .time = record.time.value_or(timestamp{}),
                            .event_time = record.event_time,
                            .transaction = state_.transaction});
  }

  void add_receipt(const group_entry& given) override {
    request();
    if (!broker_->allows_groups)
      throw refused_transaction{refused_transaction::cause::receipt, "no right to the group"};
    receipt_ = given;
  }

  void abort() override {
    if (state_.epoch == epoch_) broker_->end_transaction(state_, fate::aborted);
  }

  void commit() override {
    request();
    records_ = 0;
    if (receipt_) state_.receipt = *receipt_;
    broker_->end_transaction(state_, fate::committed);
    broker_->request();
  }

private:
  void request() {
    broker_->request();
    if (state_.epoch != epoch_) throw fenced_producer{"the producer is fenced"};
  }

  std::shared_ptr<fake_broker> broker_;
  producer_state& state_;
  std::uint64_t epoch_;
  std::size_t records_ = 0;
  std::optional<group_entry> receipt_;
};

fake_broker::fake_broker(std::size_t partitions, std::uint64_t seed)
    : logs(partitions), random_{seed} {}

std::unique_ptr<kafka_consumer> fake_broker::consumer(const std::string& /*group*/) const {
  return std::make_unique<reader>(self());
}

std::unique_ptr<kafka_producer> fake_broker::producer(const std::string& id,
                                                      std::size_t /*batch_bytes*/) const {
  const auto broker = self();
  broker->request();
  if (crowded && logs.size() < 5 && broker->random_.one_in(3)) broker->logs.emplace_back();
  return std::make_unique<writer>(broker, id);
}

std::optional<group_entry> fake_broker::receipt(const std::string& id, bool /*settled*/) const {
  self()->request();
  return allows_groups ? std::optional{self()->producers_[id].receipt} : std::nullopt;
}

std::shared_ptr<fake_broker::fate> fake_broker::append(std::size_t partition, std::string value,
                                                       fate outcome, timestamp time) {
  auto transaction = std::make_shared<fate>(outcome);
  logs.at(partition).entries.push_back(
      {.value = std::move(value), .time = time, .transaction = transaction});
  logs[partition].entries.push_back({.time = time});
  return transaction;
}

std::vector<fake_broker::entry> fake_broker::stamped() const {
  std::vector<entry> found;
  for (const partition_log& log : logs) {
    std::ranges::copy_if(log.entries, std::back_inserter(found),
                         [](const entry& each) { return each.visible() && !each.stamp.empty(); });
  }
  return found;
}

void fake_broker::compact() {
  for (partition_log& log : logs) {
    std::set<std::optional<std::string>> seen;
    std::for_each(log.entries.rbegin(), log.entries.rend(), [&](auto& each) {
      if (each.visible() && (!seen.insert(each.key).second || !each.value)) each = {};
    });
  }
}

void fake_broker::request() {
  if (before_request) before_request();
  if (foreign_ && random_.one_in(3)) {
    *std::exchange(foreign_, nullptr) = random_.one_in(2) ? fate::committed : fate::aborted;
  } else if (crowded && !foreign_ && random_.one_in(12)) {
    foreign_ = append(random_.below(logs.size()), "foreign", fate::open);
  }
  if (failure_odds != 0 && random_.one_in(failure_odds))
    throw error{errc::unavailable, "the broker does not answer"};
}

void fake_broker::end_transaction(producer_state& producer, fate outcome) {
  const auto ended = std::exchange(producer.transaction, nullptr);
  if (!ended) return;
  *ended = outcome;
  for (partition_log& log : logs) {
    const auto is_part = [&](const entry& each) { return each.transaction == ended; };
    if (std::ranges::any_of(log.entries, is_part)) log.entries.emplace_back();
  }
}

std::int64_t fake_broker::stable_end(std::int32_t partition) const {
  const std::vector<entry>& all = logs.at(static_cast<std::size_t>(partition)).entries;
  const auto is_open = [](const entry& each) {
    return each.transaction && *each.transaction == fate::open;
  };
  return std::ranges::find_if(all, is_open) - all.begin();
}

std::shared_ptr<fake_broker> fake_broker::self() const {
  return std::const_pointer_cast<fake_broker>(shared_from_this());
}

} // namespace weir::test
