#pragma once

#include <weir/runtime/frontends/cpp/stream_handle.hpp>
#include <weir/runtime/frontends/cpp/view_change.hpp>

#include <functional>

namespace weir {

template <class T>
class stream;

template <class T, class Key>
class keyed_stream;

template <class Result>
struct aggregates;

/// Takes the results of one call of a user's function.
template <class T>
class emitter {
public:
  emitter(batch_builder& to, timestamp time, row_rank rank, std::int64_t count = 1)
      : to_{&to}, time_{time}, rank_{rank}, count_{count} {}

  void emit(const T& value) {
    write_record(value, to_->bytes());
    to_->finish_row(time_, rank_, count_);
  }

private:
  batch_builder* to_;
  timestamp time_;
  row_rank rank_;
  std::int64_t count_;
};

/// What can be set on any source, operator or sink of a graph.
template <class Self>
class graph_node {
public:
  /// Runs this many instances, whatever the job's parallelism.
  Self parallelism(std::size_t instances) const {
    detail::set_parallelism(handle_, instances);
    return static_cast<const Self&>(*this);
  }

  /// In a cluster, runs only on nodes with this label.
  Self label(const std::string& name) const {
    detail::set_label(handle_, name);
    return static_cast<const Self&>(*this);
  }

  /// For weir's own operators.
  [[nodiscard]] const detail::stream_handle& handle() const { return handle_; }

  explicit graph_node(detail::stream_handle handle) : handle_{std::move(handle)} {}

private:
  detail::stream_handle handle_;
};

class sink_node : public graph_node<sink_node> {
public:
  using graph_node::graph_node;

  /// The rows that `skip_bad_rows` skipped. They cannot feed a stateful operator.
  template <class Record = rejected_record>
  [[nodiscard]] stream<Record> bad() const {
    return stream<Record>{detail::rejected_rows(handle())};
  }
};

namespace detail {

/// Calls `body(const T&, emitter<Result>&)` for each row.
template <class T, class Result, class Body>
batch_function for_each_row(Body body) {
  return {columns_of<Result>(), [body = std::move(body), read = record_reader<T>{}](
                                    std::span<const record> rows, batch_builder& out) mutable {
            for (const record& each : rows) {
              emitter<Result> results{out, each.time, each.rank, each.count};
              body(read(each.row()), results);
            }
          }};
}

template <class Function, class... Arguments>
using result_of = std::remove_cvref_t<std::invoke_result_t<Function&, const Arguments&...>>;

} // namespace detail

/// Records of type `T` with event times. A stream may feed any number of operators and sinks.
///
/// Each instance of an operator calls its own copy of the function that it was given. The function
/// runs again on the same records after a rollback, so it must depend on its arguments alone.
///
/// A changelog stays one through `map`, `filter`, `flat_map` and `union_with`: a function runs
/// again on a record that leaves, and its results leave too.
template <class T>
class stream : public graph_node<stream<T>> {
public:
  using record_type = T;
  using graph_node<stream>::graph_node;

  /// The result of `function(const T&)` for each record, at that record's time.
  template <class Function>
  [[nodiscard]] auto map(const std::string& name, Function function) const {
    constexpr bool fits = std::is_invocable_v<Function&, const T&>;
    static_assert(fits, "weir: map's function must take the stream's record type");
    if constexpr (fits) {
      using result = detail::result_of<Function, T>;
      if constexpr (detail::require_storable<result>()) {
        return transform<result>(name, "map",
                                 [function](const T& value, emitter<result>& out) mutable {
                                   out.emit(std::invoke(function, value));
                                 });
      }
    }
  }

  /// The records for which `keep(const T&)` holds. In a table with a key, a change that
  /// does not pass deletes its key.
  template <class Predicate>
  [[nodiscard]] stream filter(const std::string& name, Predicate keep) const {
    constexpr bool fits = std::is_invocable_r_v<bool, Predicate&, const T&>;
    static_assert(fits,
                  "weir: filter's function must take the stream's record type, and return bool");
    detail::batch_predicate test;
    if constexpr (fits) {
      test = [keep, read = record_reader<T>{}](std::span<const record> rows,
                                               std::span<char> stays) mutable {
        for (std::size_t index = 0; index < rows.size(); ++index) {
          stays[index] = std::invoke(keep, read(rows[index].row())) ? 1 : 0;
        }
      };
    }
    return stream{detail::declare_filter(this->handle(), name, std::move(test))};
  }

  /// Any number of results for each record: those in the container or optional that
  /// `function(const T&)` returns, or, given a `Result`, those that `function(const T&,
  /// emitter<Result>&)` emits.
  template <class Result = void, class Function>
  [[nodiscard]] auto flat_map(const std::string& name, Function function) const {
    constexpr bool returns = std::is_void_v<Result>;
    constexpr bool fits =
        std::conditional_t<returns, std::is_invocable<Function&, const T&>,
                           std::is_invocable<Function&, const T&, emitter<Result>&>>::value;
    static_assert(fits, "weir: flat_map's function must take the stream's record type, and for "
                        "flat_map<R> also an emitter<R>&");
    if constexpr (fits && returns) {
      using element = typename detail::result_of<Function, T>::value_type;
      return flat_map<element>(name, [function](const T& value, emitter<element>& out) mutable {
        const auto& results = std::invoke(function, value);
        if constexpr (detail::is_a<detail::result_of<Function, T>, std::optional>) {
          if (results) out.emit(*results);
        } else {
          for (const auto& each : results) out.emit(each);
        }
      });
    } else if constexpr (fits) {
      if constexpr (detail::require_storable<Result>()) {
        return transform<Result>(name, "flat_map", std::move(function));
      }
    }
  }

  // These have no state to find again, so their names are optional.
  template <class Function>
  [[nodiscard]] auto map(Function function) const {
    return map({}, std::move(function));
  }

  template <class Predicate>
  [[nodiscard]] stream filter(Predicate keep) const {
    return filter({}, std::move(keep));
  }

  template <class Result = void, class Function>
  [[nodiscard]] auto flat_map(Function function) const {
    return flat_map<Result>({}, std::move(function));
  }

  /// The records of this stream and of the others.
  template <class... Others>
  [[nodiscard]] stream union_with(const stream<Others>&... others) const {
    static_assert((std::is_same_v<Others, T> && ...),
                  "weir: the streams of a union must have one record type");
    return stream{detail::declare_union({this->handle(), others.handle()...})};
  }

  /// A table with this primary key, which any join or sink takes. An event replaces its key's row.
  /// A view is written as upserts: one for each key that a checkpoint has changed.
  template <class... Members>
  [[nodiscard]] stream as_table(const std::string& name, Members... key) const {
    using value = typename detail::without_change<T>::type;
    return stream{
        detail::declare_table(this->handle(), name, {detail::column_names<value>(key...)})};
  }

  /// The same for events, of which those with the flag of `deleted_if` delete their keys.
  [[nodiscard]] stream as_table(const std::string& name, const changelog<T>& changes) const {
    return stream{detail::declare_table(this->handle(), name, changes)};
  }

  /// This changelog as whole records that come and leave, each with a member that says which.
  [[nodiscard]] auto changes() const {
    using change = view_change<typename detail::without_change<T>::type>;
    return transform<change>({}, "changes", [](const T& value, emitter<change>& out) {
      if constexpr (std::is_same_v<T, change>) {
        out.emit(value);
      } else {
        out.emit({false, value});
      }
    });
  }

  /// Each change as an event, for operators that cannot take rows back. `retracts`, or the flag of
  /// `deleted_if`, says what it does. A record leaves before the one that replaces it comes.
  [[nodiscard]] stream as_events() const { return stream{detail::declare_events(this->handle())}; }

  /// Like those of a `keyed_stream`, over all records. The aggregate yields changes to one `Value`.
  template <class Value>
  [[nodiscard]] auto aggregate(const std::string& name, aggregates<Value> formulas) const;

  template <class Score>
  [[nodiscard]] auto top(const std::string& name, std::size_t limit, Score score) const;

  /// Groups the records by one or more members, or by what a function of the record returns.
  template <class... Selectors>
  [[nodiscard]] auto key_by(Selectors... selectors) const;

  /// Writes the records to an endpoint, such as `files`.
  template <class Endpoint>
  sink_node sink(std::string name, Endpoint to, sink_options options = {}) const {
    return sink_node{detail::declare_sink(this->handle(), {std::move(name), columns_of<T>()},
                                          detail::sink_factory_of<T>(std::move(to)), options)};
  }

  /// How far a partition may run ahead of the slowest one that it meets in this operator.
  stream align(duration lead) const {
    detail::set_alignment(this->handle(), lead);
    return *this;
  }

  /// Lets partitions run ahead freely, at the price of state.
  stream without_alignment() const {
    detail::set_alignment(this->handle(), std::nullopt);
    return *this;
  }

private:
  template <class Result, class Body>
  [[nodiscard]] stream<Result> transform(const std::string& name, const char* type,
                                         Body body) const {
    return stream<Result>{detail::declare_transform(
        this->handle(), name, type, detail::for_each_row<T, Result>(std::move(body)))};
  }
};

namespace detail {

/// A stream that can do more, and still can after a setting.
template <class Self, class T>
class special_stream : public stream<T> {
public:
  using stream<T>::stream;

  Self parallelism(std::size_t instances) const {
    return Self{stream<T>::parallelism(instances).handle()};
  }
  Self label(const std::string& name) const { return Self{stream<T>::label(name).handle()}; }
  Self align(duration lead) const { return Self{stream<T>::align(lead).handle()}; }
  Self without_alignment() const { return Self{stream<T>::without_alignment().handle()}; }
};

} // namespace detail

/// The records of a source that were read, and in time.
template <class T>
class source_stream : public detail::special_stream<source_stream<T>, T> {
public:
  using source_stream::special_stream::special_stream;

  /// The records that trailed by more than `max_delay`. They cannot feed a stateful operator.
  [[nodiscard]] stream<T> late() const { return stream<T>{detail::late_rows(this->handle())}; }

  /// The rows that `skip_bad_rows` skipped.
  [[nodiscard]] stream<bad_record> bad() const {
    return stream<bad_record>{detail::bad_rows(this->handle())};
  }
};

} // namespace weir
