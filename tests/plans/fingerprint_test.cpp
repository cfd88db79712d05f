#include <weir/actors/plan/job_setup.hpp>
#include <weir/runtime/connectors/embedded/input_source.hpp>
#include <weir/runtime/lowering/lower.hpp>
#include <weir/runtime/simulation/recorder.hpp>

#include <boost/test/unit_test.hpp>

namespace weir {
namespace {

using logical::relation;

relation events_named(const std::string& name, schema columns = {{"id"}, {"ref"}}) {
  return make(logical::source{{.columns = std::move(columns), .time_column = 0},
                              {make_input_source({}, std::nullopt), {.max_delay = duration{0}}}},
              {}, name);
}

relation unnamed_join(const relation& left, const relation& right, std::size_t left_key = 0,
                      duration upper = duration{5}) {
  return make(logical::interval_join{{.left_key = {left_key}, .right_key = {0}}, {}, upper},
              {left, right});
}

relation view_named(const std::string& name, const relation& rows) {
  return make(logical::sink{{simulation::recorder()}}, {rows}, name);
}

std::vector<stage> joins_in(const std::vector<relation>& views) {
  std::vector<stage> joins = lower({views}).stages();
  std::erase_if(joins, [](const stage& each) { return each.type != "interval_join"; });
  return joins;
}

bool finds_state_of(const stage& current, const stage& earlier) {
  checkpoint stored;
  stored.stages.push_back({.name = earlier.name, .type = earlier.type});
  return stored_state_of(&stored, current) != nullptr;
}

} // namespace

BOOST_AUTO_TEST_SUITE(nodes_without_names)

BOOST_AUTO_TEST_CASE(equal_ones_run_once_and_keep_their_state_when_their_first_reader_goes) {
  const relation a = events_named("a");
  const relation b = events_named("b");
  const relation second = view_named("second", unnamed_join(a, b));
  const auto shared = joins_in({view_named("first", unnamed_join(a, b)), second});
  BOOST_TEST_REQUIRE(shared.size() == 1U);
  BOOST_TEST(shared[0].name.starts_with("first/interval_join#"));

  const auto later = joins_in({view_named("new", unnamed_join(b, a)), second});
  BOOST_TEST_REQUIRE(later.size() == 2U);
  BOOST_TEST(later[1].name.starts_with("second/interval_join#"));
  BOOST_TEST(finds_state_of(later[1], shared[0]));
  BOOST_TEST(!finds_state_of(later[0], shared[0]));
}

BOOST_AUTO_TEST_CASE(any_difference_in_meaning_keeps_them_apart) {
  const relation a = events_named("a");
  const relation b = events_named("b");
  const std::vector<relation> different{unnamed_join(a, b), unnamed_join(a, b, 1),
                                        unnamed_join(a, b, 0, duration{6}),
                                        unnamed_join(a, events_named("c"))};
  std::vector<relation> views;
  views.reserve(different.size());
  for (const relation& each : different)
    views.push_back(view_named("view" + std::to_string(views.size()), each));
  BOOST_TEST(joins_in(views).size() == different.size());
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir
