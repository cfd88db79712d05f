#include <weir/tests/support/mentions.hpp>
#include <weir/tests/support/operator_story.hpp>

#include <boost/test/unit_test.hpp>

#include <stdexcept>

namespace weir {
BOOST_AUTO_TEST_SUITE(harness_checks)

using namespace std::chrono_literals;

/// Numbers its rows, but does not save the number, and gives them all the time zero.
class faulty_counter final : public stream_operator {
public:
  explicit faulty_counter(operator_context& context) : context_{context} {}

  step on_batch(std::size_t /*input*/, const batch& /*rows*/) override {
    context_.out().row().text(std::to_string(++seen_));
    context_.out().finish_row(timestamp{0s});
    return {};
  }

private:
  operator_context& context_;
  int seen_ = 0;
};

struct faulty_story : operator_story {
  faulty_story() {
    const auto make = [](operator_context& context) {
      return std::make_unique<faulty_counter>(context);
    };
    result = job().add({.name = "counter",
                        .type = "counter",
                        .inputs = {{.from = from, .route = routing::global}},
                        .outputs = {{.name = "counter", .columns = {{"seen"}}}},
                        .spec = operator_spec{.make = make, .stateful = true}});
  }

  static auto complains_of(const char* part) {
    return [part](const std::logic_error& failure) { return test::mentions(failure.what(), part); };
  }

  stream_id from = input("rows", {"k"});
};

BOOST_FIXTURE_TEST_CASE(state_that_is_not_saved_is_noticed, faulty_story) {
  row(from, 1s, {"a"});
  expect({"1 @0s"});
  row(from, 2s, {"a"});
  BOOST_CHECK_EXCEPTION(emitted(result), std::logic_error, complains_of("with restores: [1 @0s]"));
}

BOOST_FIXTURE_TEST_CASE(a_row_behind_the_promised_watermark_is_noticed, faulty_story) {
  watermark(from, 5s);
  BOOST_CHECK_EXCEPTION(row(from, 6s, {"a"}), std::logic_error,
                        complains_of("'counter' carried 1 @0s behind its watermark"));
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir
