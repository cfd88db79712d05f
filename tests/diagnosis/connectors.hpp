#pragma once

// A user's source and sink, each with a choice of bugs.

#include <weir/tests/diagnosis/shop.hpp>

namespace shop {

enum class source_bug : std::uint8_t { none, forgets_offset, repeats_one, skips_one };

class order_log : public weir::source_connector {
public:
  using record_type = order;

  explicit order_log(source_bug bug) : bug_{bug} {}

  [[nodiscard]] bool endless() const override { return false; }

  [[nodiscard]] std::unique_ptr<weir::source_reader>
  open(const weir::connector_context& /*context*/,
       std::span<const weir::partition_position> /*stored*/) const override {
    return std::make_unique<reader>(bug_);
  }

private:
  struct cursor : weir::partition_reader {
    explicit cursor(int from) : next{from} {}

    weir::read_status read(weir::read_result& into, std::size_t most_rows) override {
      for (; next < 24 && most_rows > 0; ++next, --most_rows) {
        const order value = order_at(next);
        weir::append_record(into.rows, value, value.at, static_cast<weir::row_rank>(next));
      }
      return next < 24 ? weir::read_status::more : weir::read_status::ended;
    }

    std::string position() override { return std::to_string(next); }

    int next;
  };

  struct reader : weir::source_reader {
    explicit reader(source_bug planted) : bug{planted} {}

    std::vector<weir::partition> partitions() override { return {{"log"}}; }

    std::unique_ptr<weir::partition_reader>
    open(const weir::partition& /*which*/, const std::optional<std::string>& position) override {
      int from = position && bug != source_bug::forgets_offset ? std::stoi(*position) : 0;
      if (from > 0 && bug == source_bug::repeats_one) --from;
      if (from > 0 && bug == source_bug::skips_one) ++from;
      return std::make_unique<cursor>(from);
    }

    source_bug bug;
  };

  source_bug bug_;
};

enum class sink_bug : std::uint8_t { none, appends_on_recovery, does_not_recover };

/// Stands for a database with prepared transactions.
struct database {
  std::map<std::string, std::vector<std::string>> prepared;
  std::vector<std::string> rows;
};

class database_sink : public weir::sink_connector, public testing::testable_sink {
public:
  using record_type = order;

  /// Null stands for the production database, which a test must never reach.
  database_sink(sink_bug bug, std::shared_ptr<database> to) : bug_{bug}, to_{std::move(to)} {}

  [[nodiscard]] testing::sink_under_test for_test() const override {
    const auto fake = std::make_shared<database>();
    return {std::make_shared<database_sink>(bug_, fake), [fake] { return fake->rows; }};
  }

  [[nodiscard]] std::unique_ptr<weir::sink_writer>
  open_writer(const weir::connector_context& context) const override {
    return std::make_unique<writer>(*to_, std::to_string(context.attempt) + "-" +
                                              std::to_string(context.instance) + "-");
  }

  [[nodiscard]] std::unique_ptr<weir::sink_committer>
  open_committer(const weir::connector_context& /*context*/) const override {
    if (!to_) throw std::logic_error{"the test has reached the production database"};
    return std::make_unique<committer>(*to_, bug_);
  }

private:
  struct writer : weir::sink_writer {
    writer(database& opened, std::string name) : to{opened}, prefix{std::move(name)} {}

    void write(std::span<const weir::record> rows) override {
      for (const weir::record& each : rows)
        staged.push_back("order " + std::to_string(read(each.row()).id));
    }

    std::string prepare(std::uint64_t checkpoint, bool /*last*/) override {
      if (staged.empty()) return {};
      std::string name = prefix + std::to_string(checkpoint);
      to.prepared[name] = std::exchange(staged, {});
      return name;
    }

    database& to;
    std::string prefix;
    weir::record_reader<order> read;
    std::vector<std::string> staged;
  };

  struct committer : weir::sink_committer {
    committer(database& opened, sink_bug planted) : to{opened}, bug{planted} {}

    void commit(const weir::sink_transaction& transaction) override {
      for (const std::string& name : transaction.prepared) {
        to.rows.insert(to.rows.end(), to.prepared[name].begin(), to.prepared[name].end());
        if (bug != sink_bug::appends_on_recovery) to.prepared.erase(name);
      }
    }

    void recover(const weir::sink_transaction& restored) override {
      if (bug != sink_bug::does_not_recover) sink_committer::recover(restored);
    }

    database& to;
    sink_bug bug;
  };

  sink_bug bug_;
  std::shared_ptr<database> to_;
};

inline weir::graph log_to_database(source_bug reading, sink_bug writing) {
  weir::graph job{"shop"};
  job.source("log", std::make_shared<order_log>(reading), weir::event_time(&order::at, 0s))
      .filter("paid", [](const order& o) { return o.cents > 0; })
      .sink("db", std::make_shared<database_sink>(writing, nullptr));
  return job;
}

} // namespace shop
