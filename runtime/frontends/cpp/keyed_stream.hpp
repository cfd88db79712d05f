#pragma once

#include <weir/actors/operators/joins/join_kind.hpp>
#include <weir/runtime/frontends/cpp/stream.hpp>

namespace weir {

struct fixed_windows;
struct interval;
struct lookup_options;
struct temporal_options;
struct trigger;

struct process_options {
  /// Delivers records and timers in event-time order, once the watermark has passed them. If false,
  /// records come at once, in an order that can differ from run to run. By default it is true,
  /// unless an input is endless and has no event time.
  std::optional<bool> ordered = {};
};

/// A stream whose records are grouped by a `Key`: the type of one member or function, or a tuple
/// for several. Each operator below is defined in the header of its name, and its `name` finds its
/// state again after a restart.
template <class T, class Key>
class keyed_stream {
public:
  using record_type = T;
  using key_type = Key;

  explicit keyed_stream(detail::keyed_handle handle) : handle_{std::move(handle)} {}

  /// `combine(left, right)` for each pair with equal keys whose times are within `bounds`. In an
  /// outer join, a side that can be absent is passed as a `const std::optional<...>&`.
  template <join_kind How = join_kind::inner, class Right, class RightKey, class Combine>
  [[nodiscard]] auto interval_join(std::string name, const keyed_stream<Right, RightKey>& right,
                                   const interval& bounds, Combine combine) const;

  /// The same for each pair in each window that they share. `combine` may take the window's start
  /// and end as two more `timestamp`s.
  template <join_kind How = join_kind::inner, class Right, class RightKey, class Combine>
  [[nodiscard]] auto window_join(std::string name, const keyed_stream<Right, RightKey>& right,
                                 const fixed_windows& windows, Combine combine) const;

  /// The same for each record and the newest right one at or before its time, unless that is a
  /// deletion. `combine` may take that version's event time too, which is `start_of_time` if there
  /// is none.
  template <join_kind How = join_kind::inner, class Right, class RightKey, class Combine>
  [[nodiscard]] auto temporal_join(std::string name, const keyed_stream<Right, RightKey>& right,
                                   const temporal_options& options, Combine combine) const;

  template <join_kind How = join_kind::inner, class Right, class RightKey, class Combine>
  [[nodiscard]] auto temporal_join(std::string name, const keyed_stream<Right, RightKey>& right,
                                   Combine combine) const;

  /// The same for each record and the table's current one, as soon as the table is loaded.
  template <join_kind How = join_kind::inner, class Right, class RightKey, class Combine>
  [[nodiscard]] auto stream_table_join(std::string name, const keyed_stream<Right, RightKey>& table,
                                       const lookup_options& options, Combine combine) const;

  template <join_kind How = join_kind::inner, class Right, class RightKey, class Combine>
  [[nodiscard]] auto stream_table_join(std::string name, const keyed_stream<Right, RightKey>& table,
                                       Combine combine) const;

  /// Maintains the join of two changelogs, and yields a `view_change` for each result of `combine`
  /// that is added or taken back.
  template <join_kind How = join_kind::inner, class Right, class RightKey, class Combine>
  [[nodiscard]] auto table_join(std::string name, const keyed_stream<Right, RightKey>& right,
                                Combine combine) const;

  /// One `windowed` result for each key and window that has records. `windows` is `tumbling`,
  /// `sliding`, `calendar_days`, `sessions` or `count_windows`; aggregators.hpp has the
  /// aggregators.
  template <class Windows, class Aggregator>
  [[nodiscard]] auto window(std::string name, const Windows& windows, Aggregator aggregator) const;

  /// The same with provisional results too, each as a `window_update`.
  template <class Windows, class Aggregator>
  [[nodiscard]] auto window(std::string name, const Windows& windows, Aggregator aggregator,
                            const trigger& fires) const;

  /// Maintains a `grouped` for each key that has records, and yields the `view_change`s. These two
  /// take events or any changelog, and are defined in groups.hpp.
  template <class Value>
  [[nodiscard]] auto aggregate(const std::string& name, aggregates<Value> formulas) const;

  /// The same for a `top_entry` of each key's `limit` records with the highest `score`, a member or
  /// function. Ties go to the record whose members, in turn, are less.
  template <class Score>
  [[nodiscard]] auto top(const std::string& name, std::size_t limit, Score score) const;

  /// In event-time order, each record unless one with its key was emitted at most `within` earlier.
  [[nodiscard]] stream<T> dedup(std::string name, duration within) const;

  /// Your own operator, with state and timers for each key. `logic` is a function of the record and
  /// a `process_context<Key, Outputs...>&`, or has an `on_record` of those and perhaps an
  /// `on_timer`. Returns a stream for each of `Outputs`: the one, or a tuple.
  template <class... Outputs, class Logic>
  [[nodiscard]] auto process(std::string name, Logic logic, process_options options = {}) const;

  /// The same for two inputs that share their state. `logic` has `on_left` and `on_right`.
  template <class... Outputs, class Right, class RightKey, class Logic>
  [[nodiscard]] auto process_with(std::string name, const keyed_stream<Right, RightKey>& right,
                                  Logic logic, process_options options = {}) const;

  /// For weir's own operators.
  [[nodiscard]] const detail::keyed_handle& handle() const { return handle_; }

private:
  detail::keyed_handle handle_;
};

namespace detail {

/// A function may return a view, so as not to copy a string.
template <class Selector, class T>
using selected = std::conditional_t<std::is_same_v<result_of<Selector, T>, std::string_view>,
                                    std::string, result_of<Selector, T>>;

template <class... Parts>
using one_or_tuple =
    std::conditional_t<sizeof...(Parts) == 1, std::tuple_element_t<0, std::tuple<Parts...>>,
                       std::tuple<Parts...>>;

/// A key without its optionals, which make no difference to what it equals.
template <class Key>
struct plain_key : std::type_identity<Key> {};

template <class Key>
struct plain_key<std::optional<Key>> : plain_key<Key> {};

template <class... Parts>
struct plain_key<std::tuple<Parts...>>
    : std::type_identity<std::tuple<typename plain_key<Parts>::type...>> {};

template <class One, class Other>
struct plain_key<std::pair<One, Other>> : plain_key<std::tuple<One, Other>> {};

template <class Left, class Right>
constexpr void require_same_keys() {
  static_assert(std::is_same_v<typename plain_key<Left>::type, typename plain_key<Right>::type>,
                "weir: both streams must be keyed by the same types");
}

/// The bytes of the first `width` cells.
std::string_view leading_cells(row_view row, std::size_t width);

template <class T, class Key, class... Selectors>
batch_function key_appender(Selectors... selectors) {
  return {columns_of<Key>(), [selectors..., read = record_reader<T>{}](std::span<const record> rows,
                                                                       batch_builder& out) mutable {
            for (const record& each : rows) {
              const T& value = read(each.row());
              out.bytes().append(leading_cells(each.row(), codec<T>::width));
              (codec<selected<Selectors, T>>::write(std::invoke(selectors, value), out.bytes()),
               ...);
              out.finish_row(each.time, each.rank, each.count);
            }
          }};
}

} // namespace detail

template <class T>
template <class... Selectors>
auto stream<T>::key_by(Selectors... selectors) const {
  constexpr bool fits =
      sizeof...(Selectors) > 0 && (std::is_invocable_v<Selectors&, const T&> && ...);
  static_assert(fits, "weir: key_by takes members or functions of the stream's record type");
  if constexpr (fits) {
    using key = detail::one_or_tuple<detail::selected<Selectors, T>...>;
    if constexpr (detail::described<T> && (std::is_member_object_pointer_v<Selectors> && ...)) {
      return keyed_stream<T, key>{{this->handle(), detail::column_names<T>(selectors...)}};
    } else if constexpr (detail::require_storable<key>()) {
      return keyed_stream<T, key>{detail::declare_key(this->handle(), detail::codec<T>::width,
                                                      detail::key_appender<T, key>(selectors...))};
    }
  }
}

} // namespace weir
