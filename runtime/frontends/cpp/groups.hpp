#pragma once

#include <weir/runtime/frontends/cpp/aggregators.hpp>
#include <weir/runtime/frontends/cpp/keyed_stream.hpp>

namespace weir {

/// The current aggregates of the records with one key.
template <class Key, class Value>
struct grouped {
  Key key{};
  Value value{};

  bool operator==(const grouped&) const = default;

  BOOST_DESCRIBE_CLASS(grouped, (), (key, value), (), ())
};

/// One of the best records for now. The best of all has rank 1.
template <class T>
struct top_entry {
  std::int64_t rank = 0;
  T value{};

  bool operator==(const top_entry&) const = default;

  BOOST_DESCRIBE_CLASS(top_entry, (), (rank, value), (), ())
};

namespace detail {

/// `to_records` gets the cells of the key and then a number for each of `value`.
stream_handle declare_aggregate(const keyed_handle& from, const std::string& name,
                                std::vector<std::string> formulas, schema value,
                                batch_function to_records);

/// `append_score` writes each whole row and then its `result`. `to_records` gets those rows, each
/// followed by its rank.
stream_handle declare_top(const keyed_handle& from, const std::string& name, std::size_t limit,
                          batch_function append_score, batch_function to_records);

row_view last_cell(row_view row);

template <class Result, class Value>
stream<view_change<Result>> typed_aggregate(const keyed_handle& from, const std::string& name,
                                            aggregates<Value> formulas) {
  schema value;
  codec<Value>::describe("value", value);
  const auto as_change = [](const Result& result, emitter<view_change<Result>>& out) {
    out.emit({false, result});
  };
  return stream<view_change<Result>>{
      declare_aggregate(from, name, std::move(formulas.formulas), std::move(value),
                        for_each_row<Result, view_change<Result>>(as_change))};
}

template <class T, class Score>
auto typed_top(const keyed_handle& from, const std::string& name, std::size_t limit, Score score) {
  // The cells of a change are its mark and then those of its value.
  using value = typename without_change<T>::type;
  const auto value_of = [](const T& record) -> const value& {
    if constexpr (std::is_same_v<T, value>) {
      return record;
    } else {
      return record.value;
    }
  };
  constexpr bool fits = std::is_invocable_v<Score&, const value&>;
  static_assert(fits, "weir: top's score must be a member or function of the stream's record type, "
                      "or of the value in a view_change");
  if constexpr (fits) {
    using points = selected<Score, value>;
    using result = view_change<top_entry<value>>;
    auto scored = [score, value_of, read = record_reader<T>{}](std::span<const record> rows,
                                                               batch_builder& out) mutable {
      for (const record& each : rows) {
        out.row().cells(each.row());
        codec<points>::write(std::invoke(score, value_of(read(each.row()))), out.bytes());
        out.finish_row(each.time, each.rank, each.count);
      }
    };
    auto entries = [value_of, read = record_reader<T>{}, read_rank = record_reader<std::int64_t>{},
                    entry = result{}](std::span<const record> rows, batch_builder& out) mutable {
      for (const record& each : rows) {
        entry.value.rank = read_rank(last_cell(each.row()));
        entry.value.value = value_of(read(each.row()));
        emitter<result>{out, each.time, each.rank, each.count}.emit(entry);
      }
    };
    return stream<result>{declare_top(from, name, limit, {columns_of<points>(), scored},
                                      {columns_of<result>(), entries})};
  }
}

} // namespace detail

template <class T, class Key>
template <class Value>
auto keyed_stream<T, Key>::aggregate(const std::string& name, aggregates<Value> formulas) const {
  return detail::typed_aggregate<grouped<Key, Value>>(handle_, name, std::move(formulas));
}

template <class T>
template <class Value>
auto stream<T>::aggregate(const std::string& name, aggregates<Value> formulas) const {
  return detail::typed_aggregate<Value>({this->handle(), {}}, name, std::move(formulas));
}

template <class T, class Key>
template <class Score>
auto keyed_stream<T, Key>::top(const std::string& name, std::size_t limit, Score score) const {
  return detail::typed_top<T>(handle_, name, limit, std::move(score));
}

template <class T>
template <class Score>
auto stream<T>::top(const std::string& name, std::size_t limit, Score score) const {
  return detail::typed_top<T>({this->handle(), {}}, name, limit, std::move(score));
}

} // namespace weir
