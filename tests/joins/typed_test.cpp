#include <weir/tests/api/fixtures.hpp>

#include <future>

namespace weir::api_test {
BOOST_FIXTURE_TEST_SUITE(typed_joins, job_folder)

using lines = std::vector<std::string>;

struct home {
  int id = 0;
  std::string user;
  bool gone = false;
  timestamp at;
};
BOOST_DESCRIBE_STRUCT(home, (), (id, user, gone, at))

/// The same after a release that put a member in front.
struct wider_home {
  std::string city = "unknown";
  int id = 0;
  std::string user;
  bool gone = false;
  timestamp at;
};
BOOST_DESCRIBE_STRUCT(wider_home, (), (city, id, user, gone, at))

std::string second_of(timestamp time) { return std::to_string(time.time_since_epoch() / 1s); }

/// Every join of events and homes. Each result is a line that starts with its join's name.
template <class Home>
graph all_joins(const input<event>& events, const input<Home>& homes,
                committed<std::string>& results) {
  graph job{"joins"};
  const auto visits =
      job.source("events", events, event_time(&event::at, 1min)).key_by(&event::user);
  const auto table = job.source("homes", homes, event_time(&Home::at, 1min),
                                changelog(&Home::id).deleted_if(&Home::gone));
  const auto by_user = table.key_by(&Home::user);
  const auto moves = table.as_events().key_by(&Home::user);
  const auto line = [](const char* join, const event& visit, const Home& place) {
    return join + (" " + std::to_string(visit.id)) + " " + std::to_string(place.id);
  };
  const auto windows = visits.window_join(
      "window", moves, tumbling(10s),
      [=](const event& visit, const Home& place, timestamp start, timestamp end) {
        return line("window", visit, place) + " " + second_of(start) + ".." + second_of(end);
      });
  const auto as_of = visits.temporal_join(
      "temporal", by_user, [=](const event& visit, const Home& place, timestamp version) {
        return line("temporal", visit, place) + " of " + second_of(version);
      });
  const auto current = visits.stream_table_join(
      "current", by_user, {.broadcast = true},
      [=](const event& visit, const Home& place) { return line("current", visit, place); });
  const auto view =
      by_user
          .table_join("view", by_user,
                      [](const Home& one, const Home& other) {
                        return std::to_string(one.id) + " " + std::to_string(other.id);
                      })
          .map([](const view_change<std::string>& each) {
            return (each.retracts ? "view - " : "view + ") + each.value;
          });
  windows.union_with(as_of, current, view).sink("out", results.sink());
  return job;
}

BOOST_AUTO_TEST_CASE(every_join_resumes_with_a_record_that_has_gained_a_member) {
  committed<std::string> results;
  {
    const input<event> events;
    const input<home> homes;
    homes.partition().push({7, "ann", false, timestamp{2s}});
    running_job first{all_joins(events, homes, results), options};
    while (first.checkpoint(), homes.partition().durable_position() == 0) {
    }
    first.stop();
    first.wait();
  }
  const input<event> events;
  const input<wider_home> homes;
  options.parallelism = 3;
  running_job second{all_joins(events, homes, results), options};
  events.partition().push({1, "ann", timestamp{5s}});
  while (std::ranges::count(results.sorted(), "current 1 7") == 0) second.checkpoint();
  homes.partition().push({"Oslo", 7, "", true, timestamp{30s}});
  events.partition().close();
  homes.partition().close();
  second.wait();
  BOOST_TEST(results.sorted() == (lines{"current 1 7", "temporal 1 7 of 2", "view + 7 7",
                                        "view - 7 7", "window 1 7 0..10"}),
             boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(a_view_is_joined_further_and_keeps_its_signs) {
  graph job{"chain"};
  const std::vector<home> changes{{1, "ann", false, timestamp{1s}},
                                  {2, "ann", false, timestamp{2s}},
                                  {3, "bob", false, timestamp{3s}},
                                  {2, "", true, timestamp{4s}}};
  const auto homes = job.source("homes", closed_input(changes), event_time(&home::at, 0s),
                                changelog(&home::id).deleted_if(&home::gone));
  std::map<std::string, int> view;
  std::mutex mutex;
  homes.key_by(&home::user)
      .table_join("next", homes.key_by(&home::user),
                  [](const home& one, const home&) { return one.id + 2; })
      .key_by([](const view_change<int>& each) { return each.value; })
      .table_join<join_kind::left>(
          "owners", homes.key_by(&home::id),
          [](const view_change<int>& next, const std::optional<home>& found) {
            return std::to_string(next.value) + " " + (found ? found->user : "nobody");
          })
      .sink("out", on_result([&](const view_change<std::string>& each) {
              const std::scoped_lock lock{mutex};
              if ((view[each.value] += each.retracts ? -1 : 1) == 0) view.erase(each.value);
            }));
  running_job{job, options}.wait();
  BOOST_TEST((view == std::map<std::string, int>{{"3 bob", 1}, {"5 nobody", 1}}));
}

BOOST_AUTO_TEST_CASE(a_silent_table_pauses_neither_its_join_nor_what_follows) {
  // More than a source may read past its aligner's limit.
  constexpr int visits = 30'000;
  const input<home> homes;
  homes.partition().push({7, "user0", false, timestamp{0s}});
  graph job{"silent"};
  const auto table = job.source("homes", homes, event_time(&home::at, 0s), changelog(&home::user));
  std::promise<void> last_seen;
  job.source("events", closed_input(visits), event_time(&event::at, 0s))
      .key_by(&event::user)
      .stream_table_join("current", table.key_by(&home::user),
                         [](const event& visit, const home&) { return visit; })
      .key_by(&event::id)
      .dedup("once", 1s)
      .sink("out", on_result([&](const event& each) {
              if (each.id == visits - 5) last_seen.set_value();
            }));
  const std::future<void> arrival = last_seen.get_future();
  const running_job running{job, options};
  BOOST_TEST((arrival.wait_for(2min) == std::future_status::ready));
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir::api_test
