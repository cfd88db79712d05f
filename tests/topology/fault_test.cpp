#include <weir/runtime/frontends/cpp/window.hpp>
#include <weir/tests/topology/fixtures.hpp>

namespace weir::topology_test {
BOOST_AUTO_TEST_SUITE(topologies_under_faults)

using simulation::outputs;
using simulation::simulator;

struct part {
  int number = 0;
  int index = 0;
};
BOOST_DESCRIBE_STRUCT(part, (), (number, index))

using bundle = std::vector<part>;

int parts_of(int number) { return number % 3 + 1; }

void cut_up(int number, bolt_context<part>& out) {
  for (int index = 0; index < parts_of(number); ++index) out.emit({number, index});
}

/// Holds parts until a tick, and passes them on as one tuple that is anchored to them all.
struct bundler {
  bundle parts;
  std::vector<held_tuple> held;

  void execute(const part& tuple, bolt_context<bundle>& out) {
    parts.push_back(tuple);
    held.push_back(out.hold());
  }

  void tick(bolt_context<bundle>& out) {
    if (parts.empty()) return;
    out.emit(std::exchange(parts, {}), {.anchors = held});
    for (const held_tuple each : std::exchange(held, {})) out.ack(each);
  }
};

void unbundle(const bundle& parts, bolt_context<part>& out) {
  for (const part& each : parts) out.emit(each);
}

/// The world outside the job, which no rollback undoes.
struct ledger {
  static constexpr std::size_t auditors = 2;
  static bool is_poison(int number) { return number % 11 == 7; }

  int count = 0;
  std::map<int, std::set<int>> stored = {};
  std::map<int, std::set<std::size_t>> audited = {};
  std::set<int> tried = {};
  std::set<int> acked = {};
  std::string complaint = {};

  void ack(int number) {
    acked.insert(number);
    if (std::ssize(stored[number]) < parts_of(number) || audited[number].size() < auditors)
      complaint = std::to_string(number) + " was acked early";
  }

  [[nodiscard]] std::string judge(const outputs& published, bool ended) const {
    if (!complaint.empty() || !ended) return complaint;
    std::map<std::int64_t, std::set<std::int64_t>> written;
    std::multiset<std::int64_t> dead;
    for (const std::string& row : published.at("out"))
      written[row_view{row}[0].integer()].insert(row_view{row}[1].integer());
    for (const std::string& row : published.at("dead")) dead.insert(row_view{row}[0].integer());
    for (int number = 0; number < count; ++number) {
      const bool done = acked.contains(number) && std::ssize(written[number]) == parts_of(number);
      if (dead.count(number) > 1) return std::to_string(number) + " is dead twice";
      if (!done && !dead.contains(number)) return std::to_string(number) + " is lost";
    }
    return {};
  }
};

simulation::subject acked_job(std::uint64_t seed) {
  const auto world = std::make_shared<ledger>(ledger{12 + static_cast<int>(seed % 13)});
  acking_options options = brisk;
  options.max_pending = 2 + seed % 15;
  topology job{"acked", guarantee::at_least_once, options};

  const auto source =
      job.spout<int>("numbers", numbers{world->count, [world](int number) { world->ack(number); }})
          .parallelism(1 + seed % 2);
  const auto audit = [world](int number, bolt_context<>& out) {
    if (out.instance() == 1 && ledger::is_poison(number)) throw std::runtime_error{"poison"};
    world->audited[number].insert(out.instance());
  };
  const auto store = [world](const part& tuple, bolt_context<part>& out) {
    if (tuple.number % 5 == 0 && world->tried.insert(tuple.number).second) return out.fail("busy");
    world->stored[tuple.number].insert(tuple.index);
    out.emit(tuple);
  };
  job.bolt("audit", audit, source.all()).parallelism(ledger::auditors);
  const auto parts = job.bolt<part>("cut", cut_up, source.shuffle());
  const auto bundles =
      job.bolt<bundle>("bundle", bundler{}, parts.fields(&part::index)).tick_every(4ms);
  const auto again = job.bolt<part>("unbundle", unbundle, bundles.local_or_shuffle());
  record_as("out", job.bolt<part>("store", store, again.global()).parallelism(1).records());
  record_as("dead", source.dead_letters());
  return {.job = plan_of(job), .invariant = [world](const outputs& published, bool ended) {
            return world->judge(published, ended);
          }};
}

BOOST_AUTO_TEST_CASE(every_tuple_is_fully_processed_or_a_dead_letter_and_never_acked_early) {
  test::check_seeds(
      [](std::uint64_t seed) {
        simulator job{[seed] { return acked_job(seed); }, {.unrepeatable = {"out", "dead"}}};
        // Without faults only poison dies, so giving up on everything cannot pass.
        BOOST_TEST_REQUIRE(job.fault_free().passed(), job.fault_free().problem);
        for (const std::string& row : job.fault_free().published.at("dead"))
          BOOST_TEST(ledger::is_poison(static_cast<int>(row_view{row}[0].integer())));
        return job;
      },
      200);
}

BOOST_AUTO_TEST_CASE(losing_workers_and_their_ackers_only_causes_replays) {
  test::check_seeds(
      [](std::uint64_t seed) {
        return simulator{[seed] { return acked_job(seed); },
                         {.unrepeatable = {"out", "dead"}, .cluster = true}};
      },
      100);
}

/// Emits a running count for each index.
struct part_counter {
  value_state<int> seen{"seen"};

  void execute(const part& tuple, bolt_context<part>& out) const {
    const int count = seen.get(out).value_or(0) + 1;
    seen.set(out, count);
    out.emit({count, tuple.index});
  }
};

simulator checkpointed_job(std::uint64_t seed) {
  const int count = 12 + static_cast<int>(seed % 13);
  topology job{"checkpointed", guarantee::exactly_once};
  const auto source = job.spout<int>("numbers", numbers{count}).parallelism(1 + seed % 2);
  const auto parts = job.bolt<part>("cut", cut_up, source.shuffle());
  const auto bundles =
      job.bolt<bundle>("bundle", bundler{},
                       seed % 3 == 0 ? parts.fields(&part::number) : parts.shuffle())
          .tick_every(4ms);
  const auto again = job.bolt<part>("unbundle", unbundle, bundles.shuffle());
  record_as("parts", again.records());
  record_as("counts",
            job.bolt<part>("count", part_counter{}, again.fields(&part::index)).records());

  simulation::simulation_options model{.cluster = seed % 4 == 3};
  std::map<int, int> seen;
  for (int number = 0; number < count; ++number) {
    for (int index = 0; index < parts_of(number); ++index) {
      const std::string suffix = "," + std::to_string(index);
      model.expected["parts"].push_back(std::to_string(number) + suffix);
      model.expected["counts"].push_back(std::to_string(++seen[index]) + suffix);
    }
  }
  return simulator{plan_of(job), std::move(model)};
}

BOOST_AUTO_TEST_CASE(the_same_bolts_run_exactly_once_under_checkpoints) {
  test::check_seeds(checkpointed_job, 200);
}

struct reading {
  int number = 0;
  timestamp at;
};
BOOST_DESCRIBE_STRUCT(reading, (), (number, at))

BOOST_AUTO_TEST_CASE(bolts_keep_event_time_between_a_source_and_a_window) {
  simulation::input_partition readings;
  std::map<std::pair<int, int>, int> counts;
  for (int number = 0; number < 30; ++number) {
    byte_buffer cells;
    write_record(reading{number, timestamp{number * 1s}}, cells);
    readings.entries.emplace_back(
        simulation::input_row{timestamp{number * 1s}, std::string{cells.view()}});
    for (int index = 0; index < parts_of(number); ++index) ++counts[{number / 10 * 10, index}];
  }
  simulation::simulation_options model;
  for (const auto& [window, count] : counts) {
    model.expected["out"].push_back(std::to_string(window.first) + "," +
                                    std::to_string(window.second) + "," + std::to_string(count));
  }

  topology job{"mixed", guarantee::exactly_once};
  const auto source =
      job.source("readings", simulation::memory_source({readings}), event_time(&reading::at, 0s));
  const auto parts =
      job.bolt<part>("cut", cut_up, job.tuples("numbers", source.map(&reading::number)).shuffle());
  record_as(
      "out",
      parts.records()
          .key_by(&part::index)
          .window("counts", tumbling(10s), aggregates<int>{"count"})
          .map([](const windowed<int, int>& each) {
            return std::tuple{each.window_start.time_since_epoch() / 1s, each.key, each.value};
          }));
  test::check_seeds(simulator{plan_of(job), std::move(model)}, 50);
}

BOOST_AUTO_TEST_CASE(exactly_once_refuses_what_it_could_not_keep) {
  struct forgetful {
    static bool next(spout_context<int>& /*out*/) { return false; }
  };
  topology unsaved{"unsaved", guarantee::exactly_once};
  unsaved.spout<int>("numbers", forgetful{});
  BOOST_TEST(mentions(problem_of(unsaved), "give it save() and restore()"));

  topology hoarding{"hoarding", guarantee::exactly_once};
  const auto hoard = [](int /*number*/, bolt_context<>& out) { std::ignore = out.hold(); };
  hoarding.bolt("hoard", hoard, hoarding.spout<int>("numbers", numbers{3}).global());
  BOOST_TEST(
      mentions(problem_of(hoarding), "bolt 'hoard': the input has ended, and it has neither"));
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir::topology_test
