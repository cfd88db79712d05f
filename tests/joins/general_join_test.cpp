// Every kind of join, with and without keys and conditions, against nested loops after each batch.

#include <weir/tests/joins/join_story.hpp>
#include <weir/tests/support/seeds.hpp>

#include <weir/actors/expressions/functions.hpp>
#include <weir/actors/operators/joins/table_join.hpp>

#include <map>
#include <random>

namespace weir {
BOOST_AUTO_TEST_SUITE(general_joins)

using tally = std::map<std::string, std::int64_t>;

/// A key and a number, either of which may be null.
using small_row = std::pair<std::optional<int>, std::optional<int>>;
using small_table = std::map<small_row, std::int64_t>;

std::string spelled(const small_row& row) {
  const auto text = [](std::optional<int> value) { return value ? std::to_string(*value) : ""; };
  return text(row.first) + "," + text(row.second);
}

struct random_join {
  explicit random_join(std::uint64_t seed)
      : random{seed}, how{static_cast<join_kind>(seed % 7)}, has_key{seed / 7 % 4 != 0},
        has_condition{seed / 28 % 2 == 0}, retracts{random() % 3 != 0, random() % 3 != 0} {
    for (const std::size_t side : {left_side, right_side}) {
      inputs[side] = harness.input(side == left_side ? "l" : "r", {"k", "v"},
                                   retracts[side] ? std::optional{changelog_info{}} : std::nullopt);
      for (column& each : harness.job().at(side).outputs[0].columns)
        each.type = column_type::integer;
    }
    // left.v / right.v >= 1, which fails where right.v is 0.
    const expression ratio =
        call("/", {column_ref(1, column_type::integer), column_ref(3, column_type::integer)});
    const key_columns key(has_key ? 1 : 0);
    std::vector<expression> conditions;
    if (has_condition) conditions.push_back(call(">=", {ratio, integer_constant(1)}));
    result = add_join(harness.job(), "j",
                      {inputs[0], inputs[1], {}, {}, how, join_shape::columns, {}, key, key},
                      conditions);
  }

  std::optional<int> value_below(unsigned bound) {
    if (random() % 6 == 0) return std::nullopt;
    return static_cast<int>(random() % bound);
  }

  void change(std::size_t side) {
    batch_builder rows;
    for (std::uint64_t left = 1 + random() % 4; left > 0; --left) {
      small_row row{value_below(3), value_below(3)};
      std::int64_t count = retracts[side] ? 1 + static_cast<std::int64_t>(random() % 2) : 1;
      if (retracts[side] && !tables[side].empty() && random() % 2 == 0) {
        const auto held =
            std::next(tables[side].begin(), static_cast<long>(random() % tables[side].size()));
        row = held->first;
        count = -std::min(count, held->second);
      }
      if ((tables[side][row] += count) == 0) tables[side].erase(row);
      for (const std::optional<int>& each : {row.first, row.second})
        each ? rows.row().integer(*each) : rows.row().null();
      rows.finish_row(timestamp{1s}, made_rank, count);
    }
    harness.rows(inputs[side], rows.take());
  }

  /// The rows, and how many pairs fail.
  [[nodiscard]] std::pair<tally, std::int64_t> recomputed() const {
    tally rows;
    std::int64_t failures = 0;
    small_table lonely = tables[right_side];
    for (const auto& [left, copies] : tables[left_side]) {
      bool matched = false;
      for (const auto& [right, partners] : tables[right_side]) {
        if (has_key && (!left.first || left.first != right.first)) continue;
        if (has_condition && left.second && right.second == 0) failures += copies * partners;
        if (has_condition && (right.second <= 0 || left.second < right.second)) continue;
        matched = true;
        lonely.erase(right);
        if (how <= join_kind::full) rows[spelled(left) + "," + spelled(right)] += copies * partners;
      }
      if (!matched && (how == join_kind::left || how == join_kind::full))
        rows[spelled(left) + ",,"] += copies;
      if (how == (matched ? join_kind::semi : join_kind::anti)) rows[spelled(left)] += copies;
      if (how == join_kind::mark) rows[spelled(left) + (matched ? ",true" : ",false")] += copies;
    }
    if (how != join_kind::right && how != join_kind::full) lonely.clear();
    for (const auto& [right, copies] : lonely) rows[",," + spelled(right)] += copies;
    return {rows, failures};
  }

  void add_up(stream_id from, tally& into) {
    const bool has_signs = harness.job().stream(from).changelog.has_value();
    for (const std::string& line : harness.emitted(from)) {
      const std::string row = line.substr(0, line.rfind(" @")).substr(has_signs ? 2 : 0);
      into[row] += has_signs && line[0] == '-' ? -1 : 1;
    }
    std::erase_if(into, [](const auto& entry) { return entry.second == 0; });
  }

  std::mt19937_64 random;
  join_kind how;
  bool has_key;
  bool has_condition;
  std::array<bool, 2> retracts;
  operator_harness harness;
  std::array<stream_id, 2> inputs;
  stream_id result;
  std::array<small_table, 2> tables;
};

BOOST_AUTO_TEST_CASE(after_every_batch_the_changes_add_up_to_the_join) {
  for (std::uint64_t seed = 0; seed < weir::test::scaled_seeds(168); ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    random_join join{seed};
    const bool may_append = join.how == join_kind::inner || join.how == join_kind::semi;
    BOOST_TEST(!join.harness.job().stream(join.result).changelog ==
               (may_append && !join.retracts[0] && !join.retracts[1]));
    tally rows;
    tally errors;
    const std::size_t ends_first = join.random() % 2;
    for (int round = 0; round < 12; ++round) {
      if (round == 9)
        join.harness.watermark(join.inputs[ends_first], end_of_time.time_since_epoch());
      join.change(round < 9 ? join.random() % 2 : 1 - ends_first);
      join.add_up(join.result, rows);
      if (join.has_condition) join.add_up({join.result.stage, 1}, errors);
      const auto [expected, failures] = join.recomputed();
      BOOST_TEST_REQUIRE((rows == expected));
      std::int64_t standing = 0;
      for (const auto& entry : errors) standing += entry.second;
      BOOST_TEST_REQUIRE(standing == failures);
    }
    join.harness.finish();
    BOOST_TEST(join.harness.state_rows() == 0U);
  }
}

BOOST_AUTO_TEST_CASE(a_join_that_only_asks_for_a_partner_keeps_one_count_for_each_key) {
  join_story join;
  join.result = add_join(join.job(), "j", join.on_k(join_kind::anti));
  join.row(join.left, 1s, {"ann", "l"});
  for (const char* value : {"a", "b", "c"}) join.row(join.right, 2s, {"ann", value});
  join.expect({"+,ann,l @1s", "-,ann,l @2s"});
  BOOST_TEST(join.state_rows() == 2U);
}

BOOST_AUTO_TEST_SUITE_END()
} // namespace weir
