#pragma once

// State and timers for the key of the record or timer in hand. A state object holds only a name and
// an expiry; the values live in the job's checkpoints. With an expiry, each value is dropped when
// event time has passed the time at which it was last written by more than that.

#include <weir/actors/operators/process/process_scope.hpp>
#include <weir/runtime/frontends/cpp/record.hpp>

namespace weir {

/// The part of a `process_context` that does not depend on its types.
class key_context {
public:
  explicit key_context(detail::process_scope& scope) : scope_{&scope} {}

  /// The event time of the record or timer, and of what is emitted for it.
  [[nodiscard]] timestamp time() const { return scope_->time; }

  // The next three depend on timing, and so does any result that depends on them.
  [[nodiscard]] timestamp watermark() const { return scope_->watermark; }
  [[nodiscard]] timestamp now() const { return scope_->wall_clock(); }

  /// The input has ended, and this instance has no record after `time()`.
  [[nodiscard]] bool input_ended() const { return scope_->input_ended; }

  /// Has `on_timer` called for this key once the watermark, or the wall clock, has passed `at`.
  void set_timer(const timer& wanted) { scope_->state->set_timer(wanted); }
  void cancel_timer(const timer& unwanted) { scope_->state->cancel_timer(unwanted); }

  /// For weir's own templates.
  [[nodiscard]] detail::process_scope& scope() const { return *scope_; }

private:
  detail::process_scope* scope_;
};

namespace detail {

template <class T>
row_view encoded(const T& value, byte_buffer& scratch) {
  scratch.clear();
  write_record(value, scratch);
  return row_view{scratch.view()};
}

template <class T>
T decoded(row_view row) {
  T value{};
  read_record(row, value);
  return value;
}

template <class T>
std::optional<T> decoded(std::optional<row_view> row) {
  return row ? std::optional<T>{decoded<T>(*row)} : std::nullopt;
}

template <class Logic, class Context>
void call_on_timer([[maybe_unused]] Logic& logic, [[maybe_unused]] const timer& fired,
                   [[maybe_unused]] Context context) {
  if constexpr (requires { logic.on_timer(fired, context); }) {
    logic.on_timer(fired, context);
  } else {
    throw error{errc::invalid_job,
                "it sets timers, but has no on_timer(const weir::timer&, context&)"};
  }
}

/// Calls a visitor that may return whether to go on.
template <class Visit, class... Arguments>
bool goes_on(Visit& visit, Arguments&&... arguments) {
  if constexpr (std::is_same_v<std::invoke_result_t<Visit&, Arguments...>, bool>) {
    return visit(std::forward<Arguments>(arguments)...);
  } else {
    visit(std::forward<Arguments>(arguments)...);
    return true;
  }
}

template <class T, state_kind Kind, class Key = bool>
class basic_state {
  static_assert(require_storable<T>() && require_storable<Key>());

public:
  explicit basic_state(std::string name, std::optional<duration> expiry = std::nullopt)
      : declared_{std::move(name), Kind, expiry, &columns_of<T>,
                  Kind == state_kind::map ? &columns_of<Key> : nullptr} {}

  void clear(key_context& context) const { context.scope().state->clear(*declared_); }
  [[nodiscard]] std::size_t size(key_context& context) const {
    return context.scope().state->size(*declared_);
  }

protected:
  [[nodiscard]] const state_declaration& declared() const { return *declared_; }

private:
  state_handle declared_;
};

} // namespace detail

template <class T>
class value_state : public detail::basic_state<T, detail::state_kind::value> {
public:
  using value_state::basic_state::basic_state;

  [[nodiscard]] std::optional<T> get(key_context& context) const {
    return detail::decoded<T>(context.scope().state->get(this->declared(), {}));
  }

  void set(key_context& context, const T& value) const {
    context.scope().state->put(this->declared(), {},
                               detail::encoded(value, context.scope().value_bytes));
  }
};

template <class T>
class list_state : public detail::basic_state<T, detail::state_kind::list> {
public:
  using list_state::basic_state::basic_state;

  void push_back(key_context& context, const T& value) const {
    context.scope().state->push_back(this->declared(),
                                     detail::encoded(value, context.scope().value_bytes));
  }

  std::optional<T> pop_front(key_context& context) const {
    return detail::decoded<T>(context.scope().state->pop_front(this->declared()));
  }

  /// Calls `visit(const T&)` for each element, oldest first.
  template <class Visit>
  void for_each(key_context& context, Visit visit) const {
    context.scope().state->for_each(this->declared(), {}, [&](row_view /*key*/, row_view value) {
      visit(detail::decoded<T>(value));
      return true;
    });
  }
};

/// The keys from `from` up to but without `to`; either may be open.
template <class Key>
struct map_range {
  std::optional<Key> from = {};
  std::optional<Key> to = {};
  bool descending = false;
};

/// Keys sort as their values do, and structs and tuples member by member. Values may gain fields
/// between runs; keys may not.
template <class Key, class T>
class map_state : public detail::basic_state<T, detail::state_kind::map, Key> {
public:
  using map_state::basic_state::basic_state;

  [[nodiscard]] std::optional<T> get(key_context& context, const Key& key) const {
    return detail::decoded<T>(context.scope().state->get(this->declared(), subkey(context, key)));
  }

  void set(key_context& context, const Key& key, const T& value) const {
    context.scope().state->put(this->declared(), subkey(context, key),
                               detail::encoded(value, context.scope().value_bytes));
  }

  /// Returns whether the key was there.
  bool erase(key_context& context, const Key& key) const {
    return context.scope().state->erase(this->declared(), subkey(context, key));
  }

  /// Calls `visit(const Key&, const T&)` for each entry, in the order of the keys.
  template <class Visit>
  void for_each(key_context& context, Visit visit) const {
    scan(context, {}, [&](Key&& key, T&& value) { visit(std::move(key), std::move(value)); });
  }

  /// The same within a range, until `visit` returns false, if it returns `bool`. It may change the
  /// map, and then meets the entries as they are when their turn comes.
  template <class Visit>
  void scan(key_context& context, const map_range<Key>& range, Visit visit) const {
    byte_buffer from;
    byte_buffer to;
    detail::key_range bounds{.descending = range.descending};
    if (range.from) bounds.from = detail::encoded(*range.from, from);
    if (range.to) bounds.to = detail::encoded(*range.to, to);
    context.scope().state->for_each(this->declared(), bounds, [&](row_view key, row_view value) {
      return detail::goes_on(visit, detail::decoded<Key>(key), detail::decoded<T>(value));
    });
  }

  /// The first entry that `scan` would meet: by default that with the least key.
  [[nodiscard]] std::optional<std::pair<Key, T>> first(key_context& context,
                                                       const map_range<Key>& range = {}) const {
    std::optional<std::pair<Key, T>> found;
    scan(context, range, [&](Key&& key, T&& value) {
      found.emplace(std::move(key), std::move(value));
      return false;
    });
    return found;
  }

  [[nodiscard]] std::optional<std::pair<Key, T>> last(key_context& context) const {
    return first(context, {.descending = true});
  }

private:
  static row_view subkey(key_context& context, const Key& key) {
    return detail::encoded(key, context.scope().subkey_bytes);
  }
};

} // namespace weir
