#include <weir/runtime/simulation/recorder.hpp>

#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>

namespace weir::simulation {
namespace {

void require_of_runtime(bool kept, const char* otherwise) {
  if (!kept) throw error{errc::internal, otherwise};
}

void fence(recording& to, std::uint32_t attempt) {
  if (attempt < to.attempt) throw error{errc::incompatible_state, "another run has taken over"};
  to.attempt = attempt;
}

std::string entry_for(const recording& to, const record& change) {
  std::string entry;
  if (to.has_signs) entry += change.count < 0 ? '-' : '+';
  entry += change.row().bytes();
  return entry;
}

class recording_writer final : public sink_writer {
public:
  recording_writer(recording& to, const connector_context& context)
      : to_{to}, prefix_{fmt::format("{}-{}-", context.attempt, context.instance)} {}

  void write(std::span<const record> rows) override {
    require_of_runtime(!ended_, "a sink got rows after the last checkpoint");
    for (const record& each : rows) open_.push_back(entry_for(to_, each));
  }

  std::string prepare(std::uint64_t checkpoint, bool last) override {
    ended_ = last;
    if (open_.empty()) return {};
    std::string name = prefix_ + std::to_string(checkpoint);
    to_.staged[name] = std::exchange(open_, {});
    return name;
  }

private:
  recording& to_;
  std::string prefix_;
  std::vector<std::string> open_;
  bool ended_ = false;
};

class staged_committer final : public sink_committer {
public:
  staged_committer(recording& to, std::uint32_t attempt) : to_{to}, attempt_{attempt} {}

  void commit(const sink_transaction& transaction) override {
    fence(to_, attempt_);
    for (const std::string& name : transaction.prepared) {
      if (!to_.committed.insert(name).second) continue;
      const auto part = to_.staged.extract(name);
      require_of_runtime(!part.empty(), "a checkpoint names rows that a recovery has discarded");
      to_.published.insert(to_.published.end(), part.mapped().begin(), part.mapped().end());
    }
  }

  void recover(const sink_transaction& restored) override {
    fence(to_, attempt_);
    sink_committer::recover(restored);
    to_.staged.clear();
  }

private:
  recording& to_;
  std::uint32_t attempt_;
};

class numbered_committer final : public sink_committer {
public:
  numbered_committer(recording& to, std::uint32_t attempt) : to_{to}, attempt_{attempt} {}

  void recover(const sink_transaction& restored) override {
    fence(to_, attempt_);
    sink_committer::recover(restored);
  }

  void commit(const sink_transaction& transaction) override {
    fence(to_, attempt_);
    std::uint64_t number = transaction.first_row;
    require_of_runtime(number <= to_.published.size(), "a sink's row numbers have a gap");
    require_of_runtime(number + transaction.rows >= to_.published.size(),
                       "a sink got a transaction again that was not its latest");
    transaction.for_each_batch([&](std::span<const record> rows) {
      fence(to_, attempt_);
      for (const record& each : rows) {
        const std::string entry = entry_for(to_, each);
        if (number == to_.published.size()) to_.published.push_back(entry);
        require_of_runtime(to_.published[number++] == entry,
                           "a sink got two different rows with one number");
      }
    });
  }

private:
  recording& to_;
  std::uint32_t attempt_;
};

class recording_sink final : public sink_connector {
public:
  recording_sink(std::shared_ptr<recording> to, bool writers)
      : to_{std::move(to)}, writers_{writers} {}

  [[nodiscard]] bool local() const override { return false; }
  [[nodiscard]] bool fences() const override { return true; }
  [[nodiscard]] bool has_writers() const override { return writers_; }

  [[nodiscard]] std::unique_ptr<sink_writer>
  open_writer(const connector_context& context) const override {
    return writers_ ? std::make_unique<recording_writer>(*to_, context) : nullptr;
  }

  [[nodiscard]] std::unique_ptr<sink_committer>
  open_committer(const connector_context& context) const override {
    if (writers_) return std::make_unique<staged_committer>(*to_, context.attempt);
    return std::make_unique<numbered_committer>(*to_, context.attempt);
  }

private:
  std::shared_ptr<recording> to_;
  bool writers_;
};

} // namespace

std::shared_ptr<const sink_connector> recorder(std::shared_ptr<recording> to, bool writers) {
  return std::make_shared<recording_sink>(std::move(to), writers);
}

std::shared_ptr<const sink_connector> recorder() {
  return recorder(std::make_shared<recording>(), false);
}

} // namespace weir::simulation
