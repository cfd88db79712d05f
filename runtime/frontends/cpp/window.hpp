#pragma once

#include <weir/actors/operators/windows/window_kinds.hpp>
#include <weir/runtime/frontends/cpp/aggregators.hpp>
#include <weir/runtime/frontends/cpp/keyed_stream.hpp>
#include <weir/runtime/frontends/cpp/window_results.hpp>

namespace weir {

/// The results of fixed windows, which all keys have in common.
template <class Key, class Value>
class window_stream
    : public detail::special_stream<window_stream<Key, Value>, windowed<Key, Value>> {
public:
  using window_stream::special_stream::special_stream;

  /// The `limit` keys of each window with the highest `score(const Value&)`, by default the value
  /// itself. Ties go to the lesser key.
  template <class Score = std::identity>
  [[nodiscard]] stream<ranked<Key, Value>> top(std::string name, std::size_t limit,
                                               Score score = {}) const {
    using result = windowed<Key, Value>;
    const auto score_of = [score](const result& each) { return std::invoke(score, each.value); };
    // The results of one window have one event time.
    return this->key_by(&result::window_start)
        .window(std::move(name), tumbling(duration{1}), top_rows<result>(limit, score_of))
        .template flat_map<ranked<Key, Value>>([](const auto& best, auto& out) {
          std::int64_t rank = 0;
          for (const result& each : best.value) {
            out.emit({++rank, each.key, each.window_start, each.window_end, each.value});
          }
        });
  }
};

namespace detail {

struct window_declaration {
  std::string name;
  keyed_handle from;
  window_kind windows;
  std::optional<trigger> fires;
  schema key = {};
  schema value = {};

  /// For a user's aggregator.
  aggregation_factory make = {};
  schema accumulator = {};
  std::function<std::string()> settings = {};

  /// For `aggregates`: what turns their results into the cells of the value's type.
  std::vector<std::string> formulas = {};
  void (*convert)(row_view numbers, byte_buffer& to) = nullptr;
};

stream_handle declare_window(const window_declaration& window);

/// Both describe the aggregator in `window`, and return the type of its results.
template <class T, class Value>
std::type_identity<Value> set_aggregator(window_declaration& window, aggregates<Value> built_in) {
  window.formulas = std::move(built_in.formulas);
  window.convert = [](row_view numbers, byte_buffer& to) {
    write_record(record_reader<Value>{}(numbers), to);
  };
  return {};
}

template <class T, class Aggregator>
auto set_aggregator(window_declaration& window, Aggregator logic) {
  static_assert(aggregator_of<Aggregator, T>,
                "weir: an aggregator needs a type 'accumulator', add(accumulator&, const record&), "
                "merge(accumulator&, const accumulator&) and result(const accumulator&)");
  if constexpr (aggregator_of<Aggregator, T>) {
    using accumulator = typename Aggregator::accumulator;
    if constexpr (require_storable<accumulator>()) {
      window.accumulator = columns_of<accumulator>();
      window.make = [logic] { return std::make_unique<typed_aggregation<T, Aggregator>>(logic); };
    }
    if constexpr (requires { logic.settings(); }) {
      window.settings = [logic]() mutable { return logic.settings(); };
    }
    using value = decltype(logic.result(std::declval<const accumulator&>()));
    return std::type_identity<std::remove_cvref_t<value>>{};
  } else {
    return std::type_identity<bool>{};
  }
}

template <class Key, class Value>
using final_results = stream<windowed<Key, Value>>;

template <class Key, class Value>
using labelled_results = stream<window_update<Key, Value>>;

template <template <class, class> class Results, class T, class Key, class Aggregator>
auto typed_window(window_declaration window, Aggregator logic) {
  using value = typename decltype(set_aggregator<T>(window, logic))::type;
  if constexpr (require_storable<value>()) {
    set_aggregator<T>(window, std::move(logic));
    codec<Key>::describe("key", window.key);
    codec<value>::describe("value", window.value);
    return Results<Key, value>{declare_window(window)};
  }
}

} // namespace detail

template <class T, class Key>
template <class Windows, class Aggregator>
auto keyed_stream<T, Key>::window(std::string name, const Windows& windows,
                                  Aggregator aggregator) const {
  detail::window_declaration declared{std::move(name), handle_, windows, std::nullopt};
  if constexpr (std::is_same_v<Windows, fixed_windows>) {
    return detail::typed_window<window_stream, T, Key>(declared, std::move(aggregator));
  } else {
    return detail::typed_window<detail::final_results, T, Key>(declared, std::move(aggregator));
  }
}

template <class T, class Key>
template <class Windows, class Aggregator>
auto keyed_stream<T, Key>::window(std::string name, const Windows& windows, Aggregator aggregator,
                                  const trigger& fires) const {
  return detail::typed_window<detail::labelled_results, T, Key>(
      {std::move(name), handle_, windows, fires}, std::move(aggregator));
}

} // namespace weir
