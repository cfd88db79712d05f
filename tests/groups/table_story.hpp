#pragma once

#include <weir/actors/operators/aggregates/calls.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/tests/support/operator_harness.hpp>

#include <algorithm>
#include <map>
#include <random>
#include <set>

namespace weir {

/// Cells as PostgreSQL reads them. An empty one is null.
using text_row = std::vector<std::string>;
using text_rows = std::vector<text_row>;

struct given_row {
  text_row cells;
  std::int64_t count = 1;

  /// By default the watermark.
  std::optional<duration> time = {};
};

/// Feeds one typed table to operators, and keeps what their outputs add up to.
class table_story {
public:
  table_story(schema input_columns, bool retracts);

  operator_harness harness;
  schema columns;
  stream_id input;

  [[nodiscard]] std::string encoded(const text_row& cells) const;

  /// A call with the result type that it has on these columns.
  [[nodiscard]] aggregate_call call(const std::string& function,
                                    std::vector<std::size_t> arguments = {}) const;

  /// Lets `barriers` keep them from the stage, and throws if it ever has two rows standing that are
  /// equal in `key`, which may be none.
  void watch(stream_id output, const std::optional<key_columns>& key = {});
  void barriers(bool come) { *barriers_come_ = come; }

  void give(const std::vector<given_row>& rows);
  void watermark(duration time);

  /// Adds a few rows from `make`, and on input that retracts takes some back.
  void change(std::mt19937_64& random, const std::function<text_row()>& make);

  /// The input's rows that stand.
  text_rows table;

  /// Sorted. Events keep their times. Throws if a row has both come and gone since the last call.
  operator_harness::lines standing(stream_id output);

private:
  bool retracts_;
  duration watermark_{0};
  std::shared_ptr<bool> barriers_come_ = std::make_shared<bool>(true);
  std::map<std::pair<std::size_t, std::size_t>, std::multiset<std::string>> outputs_;
};

expression typed_constant(const data_type& type, const std::string& text);

/// As `standing` shows it.
std::string line_of(const text_row& cells);

/// One of `[0, bound)`, or now and then null.
std::string number_or_null(std::mt19937_64& random, unsigned bound);

/// The table's rows by their first cell, each in the given order with ties broken by content. The
/// order's columns hold integers.
std::map<std::string, text_rows> sorted_partitions(const table_story& story,
                                                   const std::vector<sort_column>& order);

bool are_peers(const text_row& one, const text_row& other, const std::vector<sort_column>& order);

/// For `BOOST_CHECK_EXCEPTION`.
inline auto says(std::string text) {
  return [text = std::move(text)](const error& failure) { return failure.what() == text; };
}

inline operator_harness::lines sorted(operator_harness::lines rows) {
  std::sort(rows.begin(), rows.end());
  return rows;
}

} // namespace weir
