#include <weir/serialization/rows/key.hpp>
#include <weir/serialization/rows/values.hpp>
#include <weir/serialization/text/cell_text.hpp>
#include <weir/serialization/text/value_parser.hpp>
#include <weir/tests/expressions/samples.hpp>

#include <boost/test/unit_test.hpp>

namespace weir::test {
namespace {

/// A row of one cell, which is null if the text does not fit the type.
std::string parsed_row(std::string_view text, const data_type& type) {
  byte_buffer row;
  std::string reason;
  if (!parse_value(text, type, {}, row, reason)) row_writer{row}.null();
  return std::string{row.view()};
}

std::string sort_key_of(const std::string& row, sort_direction direction) {
  byte_buffer key;
  append_sort_key(row_view{row}[0], key, direction);
  return std::string{key.view()};
}

std::string stored_key_of(const std::string& row) {
  byte_buffer key;
  write_key(row_view{row}, key_columns{0}, row_writer{key});
  return std::string{key.view()};
}

/// Checks that all kinds of key agree with `compare`, and says whether the two are equal.
bool check_keys(const std::string& one, const std::string& other, sort_direction direction) {
  const row_view left{one};
  const row_view right{other};
  BOOST_TEST_INFO_SCOPE(to_string(left) << " and " << to_string(right));
  const auto order = compare(left[0], right[0], direction);
  const bool are_equal = std::is_eq(order);
  const key_columns key{0};
  BOOST_TEST(((sort_key_of(one, direction) <=> sort_key_of(other, direction)) == order));
  BOOST_TEST(sort_key_of(one, direction).starts_with(sort_key_of(other, direction)) == are_equal);
  BOOST_TEST(same_key(left, key, right, key) == are_equal);
  BOOST_TEST((stored_key_of(one) == stored_key_of(other)) == are_equal);
  BOOST_TEST((!are_equal || hash_key(left, key) == hash_key(right, key)));
  return are_equal;
}

} // namespace

BOOST_AUTO_TEST_SUITE(order)

BOOST_AUTO_TEST_CASE(keys_agree_with_the_order_of_values) {
  sampler random{1};
  for (const data_type& type : sample_types()) {
    for (int round = 0; round < 300; ++round) {
      const std::string one = parsed_row(round % 20 == 0 ? "" : random.value_of(type), type);
      check_keys(one, parsed_row(random.value_of(type), type), {round % 2 == 0, round % 3 == 0});
    }
  }
}

BOOST_AUTO_TEST_CASE(equal_values_that_look_different_are_one_key) {
  const auto are_one = [](const data_type& type, std::string_view one, std::string_view other) {
    BOOST_TEST(parsed_row(one, type) != parsed_row(other, type));
    return check_keys(parsed_row(one, type), parsed_row(other, type), {});
  };
  BOOST_TEST(are_one(column_type::numeric, "1.0", "1.00"));
  BOOST_TEST(are_one(column_type::numeric, "5", "5." + std::string(300, '0')));
  BOOST_TEST(are_one(column_type::real, "-0", "0"));
  BOOST_TEST(are_one(column_type::float4, "-nan", "nan"));
  BOOST_TEST(are_one(column_type::interval, "1 mon -1 day", "696 hours"));
  BOOST_TEST(are_one(column_type::jsonb, R"({"a": [1.0, "1.0"]})", R"({"a": [1, "1.0"]})"));
  BOOST_TEST(are_one(data_type{column_type::numeric}.array(), "{1.50,NULL}", "{1.5,NULL}"));
  BOOST_TEST(!are_one(column_type::jsonb, R"("1.0")", R"("1")"));
}

BOOST_AUTO_TEST_CASE(the_text_in_a_file_reads_back_as_the_same_cell) {
  sampler random{2};
  for (const data_type& type : sample_types()) {
    for (int round = 0; round < 200; ++round) {
      const std::string row = parsed_row(random.value_of(type), type);
      const std::string text = to_string(row_view{row});
      BOOST_TEST(is_valid_row(row));
      BOOST_TEST((row_view{row}[0].is_null() || parsed_row(text, type) == row), text);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_damaged_cell_is_refused_or_harmless) {
  sampler random{3};
  std::size_t refused = 0;
  for (int round = 0; round < 5000; ++round) {
    const data_type& type = random.one_of(sample_types());
    std::string row = parsed_row(random.value_of(type), type);
    const std::size_t place = random.below(row.size());
    row[place] = static_cast<char>(random.below(256));
    if (is_valid_row(row)) {
      BOOST_CHECK_NO_THROW(to_string(row_view{row}));
      BOOST_TEST(check_keys(row, row, {}));
    } else {
      ++refused;
    }
  }
  BOOST_TEST(refused > 500U);
}

BOOST_AUTO_TEST_CASE(event_times_become_cells_and_back) {
  const auto as = [](timestamp time, column_type type) {
    byte_buffer row;
    write_event_time(time, type, row);
    return std::string{row.view()};
  };
  const std::string before_1970 = as(from_nanos(-1), column_type::timestamptz);
  BOOST_TEST(to_string(row_view{before_1970}) == "1969-12-31T23:59:59.999999Z");
  BOOST_TEST(to_nanos(event_time_of(row_view{before_1970}[0]).value()) == -1000);
  BOOST_TEST(to_string(row_view{as(from_nanos(-1), column_type::date)}) == "1969-12-31");
  BOOST_TEST(to_string(row_view{as(end_of_time, column_type::timestamp)}) == "infinity");
  BOOST_TEST(!event_time_of(row_view{parsed_row("2263-01-01", column_type::date)}[0]));
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir::test
