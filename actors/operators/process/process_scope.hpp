#pragma once

// The untyped side of a user's operator, which the templates of the C++ API wrap.

#include <weir/serialization/rows/batch.hpp>
#include <weir/serialization/rows/schema.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace weir {

enum class timer_clock : std::uint8_t { event_time, processing_time };

/// A key has at most one timer with the same clock, time and tag.
struct timer {
  timestamp at;
  timer_clock clock = timer_clock::event_time;
  std::string tag = {};
};

namespace detail {

enum class state_kind : std::uint8_t { value, list, map };

/// Copies of a state object share one, so two that live at once are two states.
struct state_declaration : std::enable_shared_from_this<state_declaration> {
  std::string name;
  state_kind kind = state_kind::value;
  std::optional<duration> expiry;
  schema (*columns)() = nullptr;

  /// Of a map.
  schema (*key_columns)() = nullptr;
};

/// What a state object holds. Copying a user's logic copies these, by which `states_of` finds them.
class state_handle {
public:
  state_handle(std::string name, state_kind kind, std::optional<duration> expiry,
               schema (*columns)(), schema (*key_columns)());
  state_handle(const state_handle& other);
  state_handle& operator=(const state_handle&) = default;
  ~state_handle() = default;

  const state_declaration& operator*() const { return *declared_; }

private:
  std::shared_ptr<const state_declaration> declared_;
};

/// The keys from `from` up to but without `to`; either may be open.
struct key_range {
  std::optional<row_view> from = {};
  std::optional<row_view> to = {};
  bool descending = false;
};

/// The states of one key, each an ordered map from keys to rows; a value has the one empty key. A
/// row that is returned lasts until the next call.
class key_state {
public:
  /// Returns whether to go on. It may use the states.
  using visitor = std::function<bool(row_view key, row_view value)>;

  virtual ~key_state() = default;

  virtual std::optional<row_view> get(const state_declaration& state, row_view key) = 0;
  virtual void put(const state_declaration& state, row_view key, row_view value) = 0;
  virtual bool erase(const state_declaration& state, row_view key) = 0;
  virtual void clear(const state_declaration& state) = 0;
  virtual std::size_t size(const state_declaration& state) = 0;
  virtual void for_each(const state_declaration& state, const key_range& range,
                        const visitor& visit) = 0;
  virtual void push_back(const state_declaration& state, row_view value) = 0;
  virtual std::optional<row_view> pop_front(const state_declaration& state) = 0;

  virtual void set_timer(const timer& wanted) = 0;
  virtual void cancel_timer(const timer& unwanted) = 0;
};

/// One call of a user's operator.
struct process_scope {
  key_state* state = nullptr;
  std::vector<batch_builder*> outputs;
  std::function<timestamp()> wall_clock;

  row_view key;
  timestamp time;
  timestamp watermark = start_of_time;
  bool input_ended = false;

  /// For encoding keys and values.
  byte_buffer subkey_bytes;
  byte_buffer value_bytes;
};

class process_logic {
public:
  virtual ~process_logic() = default;
  virtual void on_record(std::size_t input, row_view row, process_scope& scope) = 0;
  virtual void on_timer(const timer& fired, process_scope& scope) = 0;
};

} // namespace detail
} // namespace weir
