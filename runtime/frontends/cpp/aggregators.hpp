#pragma once

#include <weir/actors/operators/windows/aggregation.hpp>
#include <weir/runtime/frontends/cpp/record.hpp>

#include <algorithm>
#include <cmath>

namespace weir {

/// Sums up a window's records of type `T`. It has a storable type `accumulator`, whose default
/// value stands for no records, and `add`, `merge` and `result` as used below. It may have a
/// `std::string settings()`: stored state is refused if that changes, and the graph if it throws.
///
/// Records are added and accumulators merged in any order and grouping. Results are repeatable only
/// if that makes no difference, as it does to a sum of `double`s.
template <class Aggregator, class T>
concept aggregator_of = requires(Aggregator logic, typename Aggregator::accumulator& sum,
                                 const typename Aggregator::accumulator& other, const T& value) {
  logic.add(sum, value);
  logic.merge(sum, other);
  logic.result(other);
};

/// The aggregates of job files, one for each column of `Result`, as in
/// `aggregates<totals>{"count", "sum(amount)"}`. They name members of the record. Sums are exact,
/// and so repeatable, for `double`s too.
template <class Result>
struct aggregates {
  aggregates(std::initializer_list<std::string> each) : formulas{each} {}

  std::vector<std::string> formulas;
};

/// The number of records.
inline aggregates<std::int64_t> count_rows() { return {"count"}; }

namespace detail {

/// Orders records by their members in turn: numbers and times by value, all else by its bytes.
class content_order {
public:
  content_order() = default;
  ~content_order() = default;
  content_order(const content_order& /*other*/) {}
  content_order& operator=(const content_order&) = delete;

  template <class T>
  bool operator()(const T& one, const T& other) {
    both_.clear();
    write_record(one, both_);
    const std::size_t split = both_.size();
    write_record(other, both_);
    return less(row_view{both_.view().substr(0, split)}, row_view{both_.view().substr(split)});
  }

private:
  static bool less(row_view one, row_view other);

  byte_buffer both_;
};

/// Throws `invalid_job` for a limit of zero.
std::string top_settings(std::size_t limit);

} // namespace detail

/// The aggregator behind `top_rows`.
template <class T, class Score>
class top_aggregator {
public:
  using accumulator = std::vector<T>;

  top_aggregator(std::size_t limit, Score score) : limit_{limit}, score_{std::move(score)} {}

  void add(accumulator& best, const T& value) {
    const auto beats = [this](const T& one, const T& other) {
      const auto& first = std::invoke(score_, one);
      const auto& second = std::invoke(score_, other);
      if constexpr (std::is_floating_point_v<std::remove_cvref_t<decltype(first)>>) {
        if (std::isnan(first) != std::isnan(second)) return std::isnan(second);
      }
      return second < first || (!(first < second) && tie_break_(one, other));
    };
    if (best.size() == limit_) {
      if (!beats(value, best.back())) return;
      best.pop_back();
    }
    best.insert(std::upper_bound(best.begin(), best.end(), value, beats), value);
  }

  void merge(accumulator& best, const accumulator& others) {
    for (const T& each : others) add(best, each);
  }

  static accumulator result(const accumulator& best) { return best; }

  [[nodiscard]] std::string settings() const { return detail::top_settings(limit_); }

private:
  std::size_t limit_;
  Score score_;
  detail::content_order tie_break_;
};

/// A vector of the `limit` records with the highest `score`, a member or function, highest first.
/// Ties go to the record whose members, in turn, are less. NaN is the lowest score.
template <class T, class Score>
top_aggregator<T, Score> top_rows(std::size_t limit, Score score) {
  return {limit, std::move(score)};
}

namespace detail {

/// Runs a user's aggregator on stored accumulators.
template <class T, class Aggregator>
class typed_aggregation final : public aggregation {
public:
  explicit typed_aggregation(Aggregator logic) : logic_{std::move(logic)} {}

  void write_result(std::string_view stored, std::span<const std::uint64_t> /*distinct*/,
                    byte_buffer& to) override {
    write_record(logic_.result(std::as_const(read(stored, sum_))), to);
  }

private:
  using accumulator = typename Aggregator::accumulator;

  static accumulator& read(std::string_view stored, accumulator& into) {
    if (stored.empty()) return into = default_value<accumulator>();
    read_record(row_view{stored}, into);
    return into;
  }

  void write_added(std::string_view stored, row_list rows, byte_buffer& to) override {
    read(stored, sum_);
    for (const record* each : rows) logic_.add(sum_, read_row_(each->row()));
    write_record(sum_, to);
  }

  void write_merged(std::string_view one, std::string_view other, byte_buffer& to) override {
    logic_.merge(read(one, sum_), std::as_const(read(other, other_)));
    write_record(sum_, to);
  }

  Aggregator logic_;
  accumulator sum_{};
  accumulator other_{};
  record_reader<T> read_row_;
};

} // namespace detail
} // namespace weir
