#include <weir/runtime/frontends/cpp/declarations.hpp>
#include <weir/runtime/lowering/sinks.hpp>
#include <weir/tests/api/fixtures.hpp>
#include <weir/tests/support/operator_story.hpp>
#include <weir/tests/support/simulate.hpp>

namespace weir::api_test {

struct tally {
  int count = 0;
};
BOOST_DESCRIBE_STRUCT(tally, (), (count))

struct richer_tally {
  int bonus = 100;
  int count = 0;
};
BOOST_DESCRIBE_STRUCT(richer_tally, (), (bonus, count))

BOOST_AUTO_TEST_SUITE(users_operators)

using lines = operator_harness::lines;
using text_context = process_context<std::string, std::string>;

/// Drives a graph whose operator is named `logic` by hand.
struct process_story : operator_story {
  keyed_stream<event, std::string> events(const char* name = "events") {
    return typed.source(name, weir::input<event>{}, event_time(&event::at, 0s))
        .key_by(&event::user);
  }

  stream_id stream_named(const char* name) {
    if (job().stages().empty()) job() = plan_of(typed);
    return job().find_stream(name).value();
  }

  void give(const std::string& user, int id, duration time, const char* to = "events") {
    row(stream_named(to), time, {std::to_string(id), user, ""});
  }

  void expect(const lines& expected, const char* from = "logic") {
    result = stream_named(from);
    operator_story::expect(expected);
  }

  graph typed{"story"};
};

/// Counts a user's events, and reports the count ten seconds after the last.
struct silence_watch {
  value_state<std::pair<int, timestamp>> last{"last"};

  void on_record(const event& /*seen*/, text_context& context) const {
    const auto before = last.get(context);
    if (before) context.cancel_timer({before->second});
    last.set(context, {before ? before->first + 1 : 1, context.time() + 10s});
    context.set_timer({context.time() + 10s});
  }

  void on_timer(const timer& /*fired*/, text_context& context) const {
    context.emit(context.key() + " " + std::to_string(last.get(context).value().first));
    last.clear(context);
  }
};

BOOST_FIXTURE_TEST_CASE(records_and_timers_take_turns_in_event_time, process_story) {
  std::ignore = events().process<std::string>("logic", silence_watch{});
  for (const duration time : {21s, 10s, 0s}) give("ann", 0, time);
  watermark(stream_named("events"), 20s);
  expect({});
  watermark(stream_named("events"), 21s);
  expect({"ann 2 @20s"});
  finish();
  expect({"ann 1 @31s"});
  BOOST_TEST(state_rows() == 0U);
}

BOOST_FIXTURE_TEST_CASE(each_value_expires_after_its_own_last_write, process_story) {
  std::ignore = events().process<std::string>(
      "logic",
      [seen = map_state<int, bool>{"seen", 10s}](const event& each, text_context& context) {
        seen.set(context, each.id, true);
        std::string ids;
        seen.for_each(context, [&](int id, bool /*flag*/) { ids += std::to_string(id); });
        context.emit(ids);
      });
  for (const auto& [id, time] :
       {std::pair{1, 10s}, {2, 11s}, {1, 15s}, {3, 21s}, {3, 22s}, {3, 26s}})
    give("ann", id, time);
  watermark(stream_named("events"), 36s);
  expect({"1 @10s", "12 @11s", "12 @15s", "123 @21s", "13 @22s", "3 @26s"});
  BOOST_TEST(state_rows() == 1U);
  watermark(stream_named("events"), 37s);
  BOOST_TEST(state_rows() == 0U);
}

/// Pairs each right event with the oldest left one, and sends those that find none to the side.
struct matcher {
  list_state<int> open{"open"};

  void on_left(const event& offer, auto& context) const { open.push_back(context, offer.id); }

  void on_right(const event& bid,
                process_context<std::string, std::pair<int, int>, int>& context) const {
    if (const auto offer = open.pop_front(context)) return context.emit({*offer, bid.id});
    context.emit<1>(bid.id);
  }
};

BOOST_FIXTURE_TEST_CASE(two_inputs_share_state_and_may_emit_to_the_side, process_story) {
  std::ignore = events("offers").process_with<std::pair<int, int>, int>(
      "logic", events("bids"), matcher{}, {.ordered = false});
  give("ann", 1, 5s, "offers");
  give("ann", 2, 1s, "offers");
  give("bob", 7, 2s, "bids");
  for (const int id : {3, 4, 5}) give("ann", id, 9s, "bids");
  expect({"1,3 @9s", "2,4 @9s"});
  expect({"5 @9s", "7 @2s"}, "logic.1");
}

/// Sets a timer for each event; a periodic one sets the next whenever it fires.
struct alarm {
  timer_clock clock;
  bool periodic = false;

  void on_record(const event& each, text_context& context) const {
    context.set_timer({timestamp{each.id * 1s}, clock, "ring"});
  }

  void on_timer(const timer& fired, text_context& context) const {
    if (periodic) return context.set_timer({fired.at + 1s});
    context.emit(fired.tag);
  }
};

BOOST_FIXTURE_TEST_CASE(a_wall_clock_timer_fires_once_and_at_the_latest_when_input_ends,
                        process_story) {
  std::ignore = events().process<std::string>("logic", alarm{timer_clock::processing_time});
  for (const int due : {5, 5, 500}) give("ann", due, 7s);
  watermark(stream_named("events"), 8s);
  pass_time(4s);
  expect({});
  pass_time(1s);
  expect({"ring @8s"});
  finish();
  expect({"ring @8s"});
}

BOOST_FIXTURE_TEST_CASE(a_timer_in_the_past_fires_at_the_time_of_its_record, process_story) {
  std::ignore = events().process<std::string>("logic", alarm{timer_clock::event_time});
  watermark(stream_named("events"), 50s);
  give("ann", 1, 60s);
  finish();
  expect({"ring @60s"});
}

BOOST_FIXTURE_TEST_CASE(timers_that_never_stop_are_an_error_rather_than_a_hang, process_story) {
  std::ignore = events().process<std::string>("logic", alarm{timer_clock::event_time, true});
  give("ann", 1, 1s);
  BOOST_TEST(mentions(failure_of([&] { finish(); }), "input_ended"));
}

/// Runs the counting job on one more event, and returns all that it has committed.
template <class Tally>
std::vector<Tally> count_one_more(const job_folder& place, std::size_t parallelism) {
  input<event> feed;
  std::vector<Tally> results;
  graph job{"counts"};
  job.source("events", feed, event_time(&event::at, 0s))
      .key_by(&event::user)
      .template process<Tally>(
          "logic",
          [total = value_state<Tally>{"total"}](const event& /*each*/, auto& context) {
            Tally next = total.get(context).value_or(Tally{});
            ++next.count;
            total.set(context, next);
            context.emit(next);
          },
          {.ordered = false})
      .sink("out",
            on_commit{[&](const Tally& each, std::uint64_t /*id*/) { results.push_back(each); }});
  run_options options = place.options;
  options.parallelism = parallelism;
  running_job running{job, options};
  feed.partition().push(event_at(0));
  while (results.empty()) running.checkpoint();
  running.stop();
  running.wait();
  return results;
}

BOOST_FIXTURE_TEST_CASE(a_state_struct_can_gain_a_field, job_folder) {
  BOOST_TEST(count_one_more<tally>(*this, 2).at(0).count == 1);
  const richer_tally resumed = count_one_more<richer_tally>(*this, 3).at(0);
  BOOST_TEST(resumed.count == 2);
  BOOST_TEST(resumed.bonus == 100);
}

BOOST_AUTO_TEST_CASE(under_faults_state_and_timers_act_as_in_a_naive_model) {
  test::check_seeds(
      [](std::uint64_t number) {
        simulation::random_source random{number};
        std::vector<simulation::input_partition> partitions(2);
        std::map<std::string, std::multiset<duration>> times;
        for (int index = 0; index < 80; ++index) {
          const std::string user = "u" + std::to_string(random.below(6));
          const duration time =
              *times[user].insert((index + static_cast<int>(random.below(6))) * 1s);
          partitions[random.below(2)].entries.emplace_back(
              simulation::text_row(timestamp{time}, {"0", user, ""}));
        }
        lines expected;
        for (const auto& [user, seen] : times) {
          int count = 0;
          for (auto each = seen.begin(); each != seen.end(); ++each) {
            ++count;
            if (std::next(each) != seen.end() && *std::next(each) - *each <= 10s) continue;
            expected.push_back(user + " " + std::to_string(std::exchange(count, 0)));
          }
        }
        process_story story;
        std::ignore = story.events().process<std::string>("logic", silence_watch{});
        const stream_id result = story.stream_named("logic");
        story.job().at(0).spec = source_spec{.connector = simulation::memory_source(partitions),
                                             .time = {.max_delay = 5s}};
        add_sink(story.job(), "out", result, {.connector = simulation::recorder()});
        return simulation::simulator{story.job(), {.expected = {{"out", expected}}}};
      },
      100);
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir::api_test
