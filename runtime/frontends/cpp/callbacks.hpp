#pragma once

// Sink endpoints that call the application. The calls of one sink come from the job's threads, one
// at a time. A function that takes long holds the job back, and must not wait for it.
// A function of one record rejects it by throwing a `weir::error` with the code `bad_input`.

#include <weir/runtime/connectors/embedded/callback_sinks.hpp>
#include <weir/runtime/frontends/cpp/endpoint.hpp>

namespace weir {
namespace detail {

template <class Function, class... Arguments>
constexpr bool require_callback() {
  constexpr bool fits = std::is_invocable_v<Function&, Arguments...>;
  static_assert(fits, "weir: this sink's function does not take the stream's record type");
  return fits;
}

} // namespace detail

/// Calls `function(const T&)` as soon as a result is there, and again if a rollback remakes it.
template <class Function>
class on_result {
public:
  explicit on_result(Function function) : function_{std::move(function)} {}

  template <class T>
  std::shared_ptr<const sink_connector> as_sink(const typed_sink_request<T>& /*request*/) const {
    if constexpr (!detail::require_callback<Function, const T&>()) {
      return nullptr;
    } else {
      return detail::make_immediate_sink([function = function_, read = record_reader<T>{}](
                                             row_view row) mutable { function(read(row)); });
    }
  }

private:
  Function function_;
};

/// Calls `function(const T&, std::uint64_t id)` once a result's checkpoint is durable. Ids count
/// from 0. After a crash the latest results may come again, each with the id that it had.
template <class Function>
class on_commit {
public:
  explicit on_commit(Function function) : function_{std::move(function)} {}

  template <class T>
  std::shared_ptr<const sink_connector> as_sink(const typed_sink_request<T>& /*request*/) const {
    if constexpr (!detail::require_callback<Function, const T&, std::uint64_t>()) {
      return nullptr;
    } else {
      return detail::make_numbered_sink(
          [function = function_, read = record_reader<T>{}](
              row_view row, std::uint64_t id) mutable { function(read(row), id); });
    }
  }

private:
  Function function_;
};

/// Calls `function(const std::vector<T>&, std::uint64_t id)` with the results of each checkpoint
/// that has any, or of several if it has fallen behind. Ids rise, with gaps. After a crash the last
/// batch may come again, unchanged. It rejects records by throwing `rows_rejected`.
template <class Function>
class micro_batches {
public:
  explicit micro_batches(Function function) : function_{std::move(function)} {}

  template <class T>
  std::shared_ptr<const sink_connector> as_sink(const typed_sink_request<T>& /*request*/) const {
    if constexpr (!detail::require_callback<Function, const std::vector<T>&, std::uint64_t>()) {
      return nullptr;
    } else {
      return detail::make_transaction_sink(
          [function = function_](const sink_transaction& rows) mutable {
            function(records_of<T>(rows), rows.id);
          });
    }
  }

private:
  Function function_;
};

struct side_effect_options {
  /// Failures in a row for one record after which the sink fails. By default it never gives up.
  std::optional<std::size_t> attempts = {};
};

/// Calls `function(const T&, const std::string& idempotency_key)` for each committed result, in
/// order. The key is the same in every replay. An exception has the call repeated after a growing
/// pause, except a `weir::error` other than `unavailable`, which rejects it or fails the sink.
template <class Function>
class side_effect {
public:
  explicit side_effect(Function function, side_effect_options options = {})
      : function_{std::move(function)}, options_{options} {}

  template <class T>
  std::shared_ptr<const sink_connector> as_sink(const typed_sink_request<T>& /*request*/) const {
    if constexpr (!detail::require_callback<Function, const T&, const std::string&>()) {
      return nullptr;
    } else {
      return detail::make_side_effect_sink(
          [function = function_, read = record_reader<T>{}](
              row_view row, const std::string& key) mutable { function(read(row), key); },
          options_.attempts);
    }
  }

private:
  Function function_;
  side_effect_options options_;
};

} // namespace weir
