#pragma once

#include <weir/serialization/base/error.hpp>
#include <weir/tests/support/operator_story.hpp>
#include <weir/tests/support/window_model.hpp>

#include <boost/test/unit_test.hpp>

#include <functional>

namespace weir::test {

using namespace std::chrono_literals;
using lines = operator_harness::lines;

/// A window by `k` over rows `k,v`.
struct window_story : operator_story {
  window_story(const window_kind& windows, const std::vector<std::string>& formulas,
               std::optional<trigger> fires = std::nullopt, duration max_delay = 0s)
      : window_story{{windows, {"k"}, numbered_formulas(formulas)}, fires, max_delay} {}

  explicit window_story(const window_model& model, std::optional<trigger> fires = std::nullopt,
                        duration max_delay = 0s) {
    std::get<source_spec>(job().at(rows.stage).spec).time.max_delay = max_delay;
    result = model.add_to(job(), "result", rows, fires);
  }

  void add(duration time, const std::string& key, const std::string& value = "1") {
    row(rows, time, {key, value});
  }

  void advance(duration time) { watermark(rows, time); }

  void expect_at_the_end(lines expected) {
    finish();
    expect(std::move(expected));
    BOOST_TEST(state_rows() == 0U);
  }

  stream_id rows = input("rows", {"k", "v"});
};

/// Whether `action` throws a `weir::error` whose text has `part`.
inline boost::test_tools::assertion_result fails_with(const std::string& part,
                                                      const std::function<void()>& action) {
  std::string text = "no error";
  try {
    action();
  } catch (const error& failure) {
    text = failure.what();
  }
  boost::test_tools::assertion_result result{text.find(part) != std::string::npos};
  result.message() << text;
  return result;
}

} // namespace weir::test
