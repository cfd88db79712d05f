#pragma once

#include <weir/tests/support/operator_harness.hpp>

#include <boost/test/unit_test.hpp>

#include <algorithm>

namespace weir {

/// A test that gives input and says, step by step, what `result` must carry.
struct operator_story : operator_harness {
  /// Compares what was emitted since the last call, in any order; its times only if `expected` has
  /// them.
  void expect(lines expected) {
    lines found = emitted(result);
    if (!expected.empty() && expected.front().find('@') == std::string::npos) {
      for (std::string& line : found) line.erase(line.rfind(" @"));
    }
    std::ranges::sort(found);
    std::ranges::sort(expected);
    BOOST_TEST(found == expected, boost::test_tools::per_element());
  }

  stream_id result;
};

} // namespace weir
