#include <weir/tests/api/fixtures.hpp>

#include <weir/runtime/frontends/cpp/declarations.hpp>

#include <random>

namespace weir::api_test {
BOOST_FIXTURE_TEST_SUITE(graphs, job_folder)

BOOST_AUTO_TEST_CASE(stateless_operators_chain_and_unite) {
  graph job{"stateless"};
  const auto ids = job.source("events", closed_input(6), event_time(&event::at)).map(&event::id);
  const auto odd = ids.filter([](int id) { return id % 2 == 1; });
  const auto lone =
      ids.flat_map([](int id) { return id == 2 ? std::optional{200} : std::nullopt; });
  const auto tens = odd.flat_map([](int id) { return std::vector{id * 10, id * 10 + 1}; });
  const auto negative = ids.flat_map<int>([](int id, emitter<int>& out) {
    if (id > 3) out.emit(-id);
  });
  committed<int> results;
  odd.union_with(tens, negative, lone).sink("out", results.sink());
  running_job{job, options}.wait();
  BOOST_TEST(results.sorted() == (std::vector{-5, -4, 1, 3, 5, 10, 11, 30, 31, 50, 51, 200}));
}

using id_pair = std::pair<int, int>;
constexpr int absent = -1;

std::vector<event> random_events(unsigned seed) {
  std::mt19937 random{seed};
  std::vector<event> events;
  for (const int id : ids_below(300)) {
    events.push_back({id, std::to_string(random() % 4), timestamp{id * 1s - random() % 5 * 1s}});
  }
  return events;
}

std::vector<id_pair> naive_join(const std::vector<event>& left, const std::vector<event>& right,
                                join_kind how) {
  const auto match = [](const event& one, const event& other) {
    return one.user == other.user && one.id % 2 == other.id % 2 && other.at >= one.at - 4s &&
           other.at <= one.at + 2s;
  };
  std::vector<id_pair> pairs;
  for (const event& one : left) {
    const std::size_t before = pairs.size();
    for (const event& other : right) {
      if (match(one, other)) pairs.emplace_back(one.id, other.id);
    }
    if (pairs.size() == before && (how == join_kind::left || how == join_kind::full)) {
      pairs.emplace_back(one.id, absent);
    }
  }
  for (const event& other : right) {
    if (how != join_kind::right && how != join_kind::full) break;
    if (std::ranges::none_of(left, [&](const event& one) { return match(one, other); })) {
      pairs.emplace_back(absent, other.id);
    }
  }
  std::ranges::sort(pairs);
  return pairs;
}

BOOST_AUTO_TEST_CASE(all_kinds_of_interval_join_equal_a_naive_one) {
  const std::vector<event> left = random_events(1);
  const std::vector<event> right = random_events(2);
  graph job{"joins"};
  const auto by_parts = job.source("left", closed_input(left), event_time(&event::at, 5s))
                            .key_by(&event::user, [](const event& each) { return each.id % 2; });
  const auto by_tuple = job.source("right", closed_input(right), event_time(&event::at, 5s))
                            .key_by([](const event& each) {
                              return std::tuple{each.user, each.id % 2};
                            });
  const auto ids = [](const std::optional<event>& one, const std::optional<event>& other) {
    return id_pair{one ? one->id : absent, other ? other->id : absent};
  };
  const interval bounds{.lower = -4s, .upper = 2s};

  std::map<join_kind, committed<id_pair>> results;
  by_parts.interval_join("i", by_tuple, bounds, ids).sink("si", results[join_kind::inner].sink());
  by_parts.interval_join<join_kind::left>("l", by_tuple, bounds, ids)
      .sink("sl", results[join_kind::left].sink());
  by_parts.interval_join<join_kind::right>("r", by_tuple, bounds, ids)
      .sink("sr", results[join_kind::right].sink());
  by_parts.interval_join<join_kind::full>("f", by_tuple, bounds, ids)
      .sink("sf", results[join_kind::full].sink());
  running_job{job, options}.wait();

  for (auto& [how, pairs] : results) BOOST_CHECK(pairs.sorted() == naive_join(left, right, how));
}

BOOST_AUTO_TEST_CASE(a_file_source_accounts_for_its_late_and_bad_rows) {
  folder.write("in.csv", "at,extra,user,id\n10,x,a,1\n4,x,b,2\n11,x,c,three\n9,x,,4\n12,x,d,\n");
  graph job{"files"};
  const auto events =
      job.source("events", files(folder / "in.csv"),
                 event_time(&event::at, {.max_delay = 5s, .unit = 1s}), {.skip_bad_rows = true});
  committed<int> kept;
  committed<std::int64_t> bad_lines;
  events.map(&event::id).sink("kept", kept.sink());
  events.late().sink("late", files(folder / "late.csv"));
  events.bad().map(&bad_record::line).sink("bad", bad_lines.sink());
  running_job{job, options}.wait();

  BOOST_TEST(kept.sorted() == (std::vector{1, 4}));
  BOOST_TEST(bad_lines.sorted() == (std::vector<std::int64_t>{4, 6}));
  BOOST_TEST(folder.read("late.csv") == "id,user,at\n2,b,1970-01-01T00:00:04Z\n");
}

BOOST_AUTO_TEST_CASE(an_empty_string_is_one_key_whether_it_was_read_or_made) {
  folder.write("in.csv", "id,user,at\n1,,1\n2,,2\n3,ann,3\n");
  graph job{"empty"};
  const auto read =
      job.source("events", files(folder / "in.csv"), event_time(&event::at, {.unit = 1s}));
  committed<std::pair<std::string, std::int64_t>> counts;
  read.union_with(read.map([](const event& each) { return each; }))
      .key_by(&event::user)
      .window("counts", tumbling(1h), count_rows())
      .parallelism(2)
      .top("most", 5)
      .map([](const auto& each) {
        return std::pair{each.key, each.value};
      })
      .sink("out", counts.sink());
  running_job{job, options}.wait();
  BOOST_CHECK((counts.sorted() == decltype(counts.sorted()){{"", 4}, {"ann", 2}}));
}

struct change {
  std::string key;
  int value = 0;
  bool gone = false;
  timestamp at;
};
BOOST_DESCRIBE_STRUCT(change, (), (key, value, gone, at))

BOOST_AUTO_TEST_CASE(a_change_that_fails_a_filter_deletes_its_key) {
  graph job{"changes"};
  committed<std::pair<int, bool>> results;
  job.source("table", closed_input<change>({{"a", 5}, {"a", -1}}), event_time(&change::at),
             changelog(&change::key).deleted_if(&change::gone))
      .filter([](const change& each) { return each.value > 0; })
      .map([](const change& each) {
        return std::pair{each.value, each.gone};
      })
      .sink("out", results.sink());
  running_job{job, options}.wait();
  BOOST_CHECK(results.sorted() == (std::vector{std::pair{-1, true}, std::pair{5, false}}));
}

BOOST_AUTO_TEST_CASE(settings_reach_every_stage_of_their_operator_and_no_other) {
  graph job{"settings"};
  const auto keyed =
      job.source("events", input<event>{}, event_time(&event::at)).key_by(&event::user);
  keyed.interval_join("pairs", keyed, {}, [](const event& one, const event&) { return one.id; })
      .parallelism(3)
      .align(7s)
      .sink("out", on_result([](int) {}))
      .label("edge");

  const plan planned = plan_of(job);
  std::string outline;
  for (const stage& each : planned.stages()) {
    outline += each.name + ":" + std::to_string(each.parallelism.value_or(0)) + each.label + " ";
  }
  BOOST_TEST(outline == "events:0 pairs:3 pairs/map:3 out:0edge ");
  BOOST_CHECK(std::get<operator_spec>(planned.stages()[1].spec).align.lead == 7s);
}

BOOST_AUTO_TEST_CASE(a_wrong_setting_is_refused_by_name) {
  const auto refusal = [](const std::function<void(const source_stream<event>&)>& wire) {
    graph job{"wrong"};
    wire(job.source("events", input<event>{}, event_time(&event::at, 1s)));
    return failure_of([&] { job.check(); });
  };
  const auto self_join = [](const stream<event>& from, interval bounds) {
    const auto keyed = from.key_by(&event::user);
    return keyed.interval_join("pairs", keyed, bounds,
                               [](const event&, const event&) { return 0; });
  };
  BOOST_TEST(mentions(refusal([&](auto from) { self_join(from, {1s, 0s}); }), "'pairs'"));
  BOOST_TEST(mentions(refusal([&](auto from) { self_join(from.late(), {}); }), "events.late"));
  BOOST_TEST(
      mentions(refusal([](auto from) { from.parallelism(0); }), "'events': its parallelism"));
  BOOST_TEST(
      mentions(refusal([](auto from) { (void)from.map("events", &event::id); }), "used twice"));
  BOOST_TEST(mentions(refusal([](auto from) {
                        from.map([](const event&) { return std::vector{1}; }).sink("s", files("o"));
                      }),
                      "'s' cannot keep the vector"));
  BOOST_TEST(mentions(refusal([](auto from) { from.late().parallelism(2); }),
                      "'events.late' is only an output"));
  BOOST_TEST(mentions(refusal([](auto from) { from.sink("s", std::shared_ptr<sink_connector>{}); }),
                      "connector of 's' is a null"));
  BOOST_TEST(mentions(
      refusal([](const source_stream<event>& from) {
        (void)from.key_by(&event::user).window("last", tumbling(1h), aggregates<double>{"max(at)"});
      }),
      "also times, but 'at' does not fit"));
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir::api_test
