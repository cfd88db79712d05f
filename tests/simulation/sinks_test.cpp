// Sinks that reject rows, that are down while others commit, and that meet frequent checkpoints.

#include <weir/runtime/frontends/cpp/declarations.hpp>
#include <weir/testing.hpp>
#include <weir/tests/simulation/sample_jobs.hpp>

#include <boost/test/unit_test.hpp>
#include <fmt/core.h>

#include <sstream>

BOOST_AUTO_TEST_SUITE(sinks_under_faults)

using namespace std::chrono_literals;
namespace sim = weir::simulation;
using weir::test::mentions;
using id_lines = std::vector<std::string>;

struct parcel {
  std::int64_t id = 0;
  weir::timestamp at;
};
BOOST_DESCRIBE_STRUCT(parcel, (), (id, at))

namespace {

weir::source_stream<parcel> parcels(weir::graph& job, int count, std::optional<double> rate = {}) {
  std::vector<parcel> all(static_cast<std::size_t>(count));
  for (int id = 0; id < count; ++id) all[static_cast<std::size_t>(id)].id = id;
  return job.source("in", weir::testing::records<parcel>{all, 2}, weir::event_time(&parcel::at, 0s),
                    {.rate = rate});
}

std::int64_t id_in(const parcel& each) { return each.id; }
bool fails_check(std::int64_t id) { return id % 7 == 3; }
bool fails_commit(std::int64_t id) { return id % 5 == 1; }

/// Takes a transaction wholly or not at all, and like a database knows only how far it has got.
struct depot {
  bool is_picky = true;
  id_lines rows;
  std::uint64_t written = 0;

  /// It always refuses an earlier attempt, but its committer moves only if it says so.
  bool says_it_fences = true;
  std::uint32_t attempt = 0;

  std::function<void(const weir::sink_transaction&)> on_commit = [](const auto&) {};
};

class depot_sink final : public weir::sink_connector {
public:
  explicit depot_sink(std::shared_ptr<depot> to) : to_{std::move(to)} {}

  [[nodiscard]] bool local() const override { return false; }
  [[nodiscard]] bool has_writers() const override { return false; }
  [[nodiscard]] bool fences() const override { return to_->says_it_fences; }

  [[nodiscard]] weir::row_check open_check(const weir::connector_context&) const override {
    if (!to_->is_picky) return nullptr;
    return [](std::span<const weir::record> rows, std::vector<weir::rejection>& into) {
      for (std::size_t place = 0; place < rows.size(); ++place) {
        if (fails_check(rows[place].row()[0].integer())) into.push_back({place, "early"});
      }
    };
  }

  [[nodiscard]] std::unique_ptr<weir::sink_committer>
  open_committer(const weir::connector_context& context) const override {
    return std::make_unique<committer>(*to_, context.attempt);
  }

private:
  struct committer final : weir::sink_committer {
    committer(depot& into, std::uint32_t own) : to{into}, attempt{own} {}

    void fence() {
      if (attempt < to.attempt) throw weir::error{weir::errc::incompatible_state, "taken over"};
      to.attempt = attempt;
    }

    void recover(const weir::sink_transaction& restored) override {
      fence();
      sink_committer::recover(restored);
    }

    void commit(const weir::sink_transaction& transaction) override {
      fence();
      if (to.written == transaction.first_row + transaction.rows) return;
      WEIR_ASSERT(to.written == transaction.first_row);
      const std::vector<std::int64_t> ids = weir::records_of<std::int64_t>(transaction);
      // Its process may have been frozen while it read them.
      fence();
      std::vector<weir::rejection> rejected;
      // Only some at a time, so that one transaction takes several rounds.
      for (std::size_t place = 0; place < ids.size() && rejected.size() < 2; ++place) {
        if (to.is_picky && fails_commit(ids[place])) rejected.push_back({place, "late"});
      }
      if (!rejected.empty()) throw weir::rows_rejected{rejected};
      to.on_commit(transaction);
      for (const std::int64_t id : ids) to.rows.push_back(std::to_string(id));
      to.written += transaction.rows;
    }

    depot& to;
    std::uint32_t attempt;
  };

  std::shared_ptr<depot> to_;
};

sim::destination rows_in(const std::shared_ptr<depot>& place) {
  return [place](weir::memory_file_system&) { return place->rows; };
}

std::string reason_and_id(const weir::rejected_record& each) {
  return each.reason + each.row.substr(each.row.find(':'));
}

sim::simulator picky_job(sim::simulation_options options, std::optional<bool> skips = true,
                         bool fences = true) {
  static constexpr int count = 30;
  for (int id = 0; id < count; ++id) {
    if (fails_check(id) || fails_commit(id)) {
      options.expected["bad"].push_back(
          fmt::format("{}:{}}}", fails_check(id) ? "early" : "late", id));
    } else {
      options.expected["db"].push_back(std::to_string(id));
    }
  }
  const auto make = [skips, fences] {
    const auto place = std::make_shared<depot>(depot{.says_it_fences = fences});
    weir::graph job{"picky"};
    parcels(job, count)
        .map(id_in)
        .sink("db", std::make_shared<depot_sink>(place), {.skip_bad_rows = skips})
        .bad()
        .map(reason_and_id)
        .sink("bad", weir::testing::recorded{});
    return sim::subject{.job = plan_of(job), .destinations = {{"db", rows_in(place)}}};
  };
  return sim::simulator{make, options};
}

/// What happened when the sink `down` came back, after ten seconds.
struct comeback {
  std::size_t rows_of_other = 0;
  std::size_t transactions = 0;
  sim::run_result result;
};

comeback outage_with(std::vector<sim::fault> script, std::size_t backlog_bytes,
                     bool on_workers = false) {
  comeback seen;
  const auto make = [&seen] {
    seen = {};
    const auto down = std::make_shared<depot>(depot{.is_picky = false});
    const auto other = std::make_shared<depot>(depot{.is_picky = false});
    down->on_commit = [&seen, other](const weir::sink_transaction& transaction) {
      if (transaction.first_row > 40 && seen.transactions++ == 0)
        seen.rows_of_other = other->rows.size();
    };
    weir::graph job{"outage"};
    const auto ids = parcels(job, 400, 1000).map(id_in);
    ids.sink("down", std::make_shared<depot_sink>(down));
    ids.sink("other", std::make_shared<depot_sink>(other));
    return sim::subject{.job = plan_of(job),
                        .destinations = {{"down", rows_in(down)}, {"other", rows_in(other)}}};
  };
  const auto adjust = [backlog_bytes](sim::conditions& picked) {
    picked = {.limits = {.batch_rows = 4,
                         .credit_bytes = 256,
                         .block_rows = 4,
                         .pending_sink_bytes = 1024,
                         .sink_backlog_bytes = backlog_bytes},
              .parallelism = 2,
              .checkpoint_every = 10ms};
  };
  script.push_back(
      {.kind = sim::fault_kind::outage, .who = "down", .what = "commit", .nth = 2, .length = 10s});
  sim::run_result result =
      sim::simulator{make, {.cluster = on_workers, .standbys = on_workers, .adjust = adjust}}.run(
          std::move(script));
  seen.result = std::move(result);
  return seen;
}

} // namespace

BOOST_AUTO_TEST_CASE(each_row_arrives_or_is_set_aside_once_whatever_fails) {
  const sim::run_result plain = picky_job({}).fault_free();
  BOOST_TEST_REQUIRE(plain.problem == "");
  const auto sink = std::ranges::find(plain.status.stages, "db", &weir::stage_status::name);
  BOOST_TEST(sink->written == 20U);
  BOOST_TEST(sink->rejected == 10U);
  weir::test::check_seeds(picky_job({}), 400);
  weir::test::check_seeds(picky_job({.cluster = true}), 100);
}

BOOST_AUTO_TEST_CASE(the_same_holds_when_only_the_bucket_has_the_rows) {
  for (const bool fences : {true, false})
    weir::test::check_seeds(picky_job({.cluster = true, .standbys = true}, true, fences), 60);
}

BOOST_AUTO_TEST_CASE(a_committers_worker_may_be_lost_at_any_commit_up_to_the_last) {
  sim::simulator job = picky_job({.cluster = true, .standbys = true, .workers = 3});
  std::size_t losses = 0;
  for (const char* sink : {"db", "bad"}) {
    for (std::uint64_t nth = 1;; ++nth) {
      const sim::run_result run = job.run(
          {{.kind = sim::fault_kind::process_crash, .who = sink, .what = "commit", .nth = nth}});
      if (run.faults.empty()) break;
      BOOST_TEST(run.problem == "", sink << " #" << nth << ": " << run.problem);
      ++losses;
    }
  }
  BOOST_TEST(losses >= 4U);
}

BOOST_AUTO_TEST_CASE(without_skipping_the_job_ends_and_names_the_row) {
  const std::string problem = picky_job({}, std::nullopt).fault_free().problem;
  BOOST_TEST(mentions(problem, "} is rejected: early"));
}

BOOST_AUTO_TEST_CASE(callbacks_reject_a_record_and_keep_their_numbers) {
  std::map<std::uint64_t, std::int64_t> numbered;
  std::set<std::string> keys;
  const auto refuse_odd = [](std::int64_t id) {
    if (id % 2 == 1) throw weir::error{weir::errc::bad_input, "odd"};
  };
  weir::graph job{"callbacks"};
  const auto ids = parcels(job, 6).map(id_in);
  const auto watch = [&](const std::string& name, auto endpoint) {
    ids.sink(name, endpoint, {.skip_bad_rows = true})
        .bad()
        .map(reason_and_id)
        .sink(name + "_bad", weir::testing::recorded{});
  };
  watch("now", weir::on_result(refuse_odd));
  watch("later", weir::on_commit([&](std::int64_t id, std::uint64_t number) {
          BOOST_TEST(numbered.emplace(number, id).second);
          refuse_odd(id);
        }));
  watch("effect", weir::side_effect([&](std::int64_t id, const std::string& key) {
          BOOST_TEST(keys.insert(key).second);
          refuse_odd(id);
        }));
  const auto nothing = [](weir::memory_file_system&) { return id_lines{}; };
  sim::simulator runs{[&] {
    return sim::subject{
        .job = plan_of(job),
        .destinations = {{"now", nothing}, {"later", nothing}, {"effect", nothing}}};
  }};
  BOOST_TEST_REQUIRE(runs.fault_free().problem == "");
  for (const char* name : {"now_bad", "later_bad", "effect_bad"}) {
    BOOST_TEST(sim::sorted_text(runs.fault_free().published.at(name)) ==
               (id_lines{"odd:1}", "odd:3}", "odd:5}"}));
  }
  BOOST_TEST(numbered.size() == 6U);
  BOOST_TEST(keys.size() == 6U);
}

BOOST_AUTO_TEST_CASE(other_sinks_commit_while_one_is_down_also_across_crashes) {
  using enum sim::fault_kind;
  const std::vector<sim::fault> crashes{
      {.kind = power_cut, .who = "other", .what = "commit", .nth = 12},
      {.kind = actor_crash, .who = "other", .what = "committed", .nth = 20},
      {.kind = process_crash, .who = "down", .what = "committed", .nth = 3},
      {.kind = power_cut, .who = "down", .what = "committed some", .nth = 30}};
  for (const auto& script : {std::vector<sim::fault>{}, crashes}) {
    const comeback seen = outage_with(script, 1 << 20);
    BOOST_TEST(seen.result.problem == "");
    BOOST_TEST(seen.rows_of_other == 400U);
    BOOST_TEST(seen.transactions > 3U);
  }
}

BOOST_AUTO_TEST_CASE(what_waits_for_a_sink_has_a_bound) {
  for (const bool on_workers : {false, true}) {
    const comeback seen = outage_with({}, 4096, on_workers);
    BOOST_TEST(seen.result.problem == "");
    BOOST_TEST(seen.rows_of_other > 40U);
    BOOST_TEST(seen.rows_of_other < 250U);
  }
}

BOOST_AUTO_TEST_CASE(a_wait_for_a_slow_sink_is_followed_by_no_pause) {
  std::vector<std::int64_t> counts;
  const auto make = [&counts] {
    counts = {0};
    const auto slow = std::make_shared<depot>(depot{.is_picky = false});
    const auto view = std::make_shared<depot>(depot{.is_picky = false});
    view->on_commit = [&counts](const weir::sink_transaction& transaction) {
      counts.push_back(std::ranges::max(weir::records_of<std::int64_t>(transaction)));
    };
    weir::graph job{"pause"};
    job.source("backlog", weir::testing::records<parcel>{std::vector<parcel>(50), 1},
               weir::event_time(&parcel::at, 0s))
        .map(id_in)
        .sink("slow", std::make_shared<depot_sink>(slow), {.rate = 10});
    parcels(job, 200, 10)
        .aggregate("count", weir::aggregates<std::int64_t>{"count"})
        .as_events()
        .map([](const weir::view_change<std::int64_t>& each) { return each.value; })
        .sink("view", std::make_shared<depot_sink>(view));
    return sim::subject{.job = plan_of(job),
                        .destinations = {{"slow", rows_in(slow)}, {"view", rows_in(view)}}};
  };
  const auto adjust = [](sim::conditions& picked) { picked = {.checkpoint_every = 200ms}; };
  sim::simulator runs{make, {.adjust = adjust}};
  BOOST_TEST_REQUIRE(runs.fault_free().problem == "");
  // The count grows by ten a second, and the backlog holds one checkpoint up for five.
  std::int64_t leap = 0;
  for (std::size_t index = 1; index < counts.size(); ++index)
    leap = std::max(leap, counts[index] - counts[index - 1]);
  BOOST_TEST(leap > 30);
  BOOST_TEST(leap < 60);
}

BOOST_AUTO_TEST_CASE(parts_do_not_multiply_with_checkpoints) {
  static constexpr int count = 1500;
  const auto parts_with = [](std::vector<sim::fault> script) {
    std::size_t parts = 0;
    weir::graph job{"parts"};
    parcels(job, count, 500).map(id_in).sink("out", weir::files{"/out"});
    const auto count_parts = [&](weir::memory_file_system& disk) {
      id_lines rows;
      parts = 0;
      for (const std::string& name : disk.list("/out")) {
        if (name.starts_with('.')) continue;
        ++parts;
        std::istringstream text{disk.content("/out/" + name)};
        std::string line;
        for (std::getline(text, line); std::getline(text, line);) rows.push_back(line);
      }
      return rows;
    };
    const auto adjust = [](sim::conditions& picked) { picked = {.checkpoint_every = 8ms}; };
    const auto make = [&] {
      return sim::subject{.job = plan_of(job), .destinations = {{"out", count_parts}}};
    };
    const sim::run_result result = sim::simulator{make, {.adjust = adjust}}.run(std::move(script));
    BOOST_TEST(result.problem == "");
    BOOST_TEST(result.published.at("out").size() == static_cast<std::size_t>(count));
    return parts;
  };
  // A burst of a hundred, and then one for each of the three seconds.
  BOOST_TEST(parts_with({}) <= 106U);
  BOOST_TEST(
      parts_with(
          {{.kind = sim::fault_kind::actor_crash, .who = "out", .what = "prepared", .nth = 150}}) <=
      107U);
}

BOOST_AUTO_TEST_SUITE_END()
