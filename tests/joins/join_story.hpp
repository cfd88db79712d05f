#pragma once

#include <weir/actors/operators/joins/join_layout.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/tests/support/operator_story.hpp>

#include <boost/test/unit_test.hpp>

#include <functional>

namespace weir {

using namespace std::chrono_literals;

/// The columns of a table in these tests. It is joined on `k`, and either that or `id` is its key.
inline const std::vector<std::string> table_columns{"id", "k", "gone"};
inline const changelog_info keyed_by_id{.key = {0}, .deleted = 2};
inline const changelog_info keyed_by_k{.key = {1}, .deleted = 2};

/// Two inputs, each of events `k,v` or of changes to a table. A story adds the join on `k`.
struct join_story : operator_story {
  explicit join_story(const std::optional<changelog_info>& left_changes = {},
                      const std::optional<changelog_info>& right_changes = {})
      : left{input("left", left_changes ? table_columns : lines{"k", "v"}, left_changes)},
        right{input("right", right_changes ? table_columns : lines{"k", "v"}, right_changes)} {}

  [[nodiscard]] join_inputs on_k(join_kind how = join_kind::inner) const {
    return {left, right, {"k"}, {"k"}, how};
  }

  void expect_columns(const lines& expected) {
    lines names;
    for (const column& each : job().stream(result).columns) names.push_back(each.name);
    BOOST_TEST(names == expected, boost::test_tools::per_element());
  }

  void watermarks(duration time) {
    watermark(left, time);
    watermark(right, time);
  }

  stream_id left;
  stream_id right;
};

/// `add` must refuse a join named `j`, by that name and for this reason.
inline void expect_refusal(const std::function<void()>& add, const std::string& reason) {
  BOOST_CHECK_EXCEPTION(add(), error, [&](const error& failure) {
    const std::string text = failure.what();
    return failure.code() == errc::invalid_job && text.starts_with("'j") &&
           text.find(reason) != std::string::npos;
  });
}

} // namespace weir
