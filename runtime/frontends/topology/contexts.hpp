#pragma once

// What spouts and bolts are given with each call.

#include <weir/runtime/frontends/topology/tuples.hpp>

namespace weir {
namespace detail {

template <class Scope, class Options, class T>
class emitting_context {
public:
  explicit emitting_context(Scope& scope) : scope_{&scope} {}

  /// Emits on the default stream.
  void emit(const T& tuple, const Options& how = {}) {
    static_assert(!std::is_same_v<T, no_tuple>, "weir: name the type that it emits, as in bolt<T>");
    emit_typed(default_stream, tuple, how);
  }

  template <class Tuple>
  void emit(const named_stream<Tuple>& stream, const std::type_identity_t<Tuple>& tuple,
            const Options& how = {}) {
    emit_typed(stream.name, tuple, how);
  }

  void emit(const dynamic_stream& stream, const values& tuple, const Options& how = {}) {
    scope_->emit({stream.name, &typeid(dynamic_row), tuple.size()}, tuple.row(), how);
  }

  [[nodiscard]] std::size_t instance() const { return scope_->instance(); }
  [[nodiscard]] std::size_t instances() const { return scope_->instances(); }

  /// The wall clock.
  [[nodiscard]] timestamp now() const { return scope_->now(); }

protected:
  [[nodiscard]] Scope& scope() const { return *scope_; }

private:
  template <class Tuple>
  void emit_typed(std::string_view stream, const Tuple& tuple, const Options& how) {
    if constexpr (require_storable<Tuple>()) {
      scope_->emit({stream, &typeid(Tuple), codec<Tuple>::width}, encoded(tuple, scope_->scratch),
                   how);
    }
  }

  Scope* scope_;
};

} // namespace detail

template <class T = no_tuple>
class spout_context : public detail::emitting_context<detail::spout_scope, spout_emit_options, T> {
public:
  using spout_context::emitting_context::emitting_context;
};

/// For a tuple whose failure is nobody's concern.
inline emit_options unanchored() { return {.anchors = std::vector<held_tuple>{}}; }

/// The tuple in hand is acked when the call returns, and failed if it throws.
template <class T = no_tuple>
class bolt_context : public detail::emitting_context<detail::bolt_scope, emit_options, T> {
public:
  using bolt_context::emitting_context::emitting_context;

  /// Puts off the tuple in hand: a later call must `ack` or `fail` it.
  [[nodiscard]] held_tuple hold() { return this->scope().hold(); }

  /// These do nothing for a tuple that is acked or failed already, as by a timeout.
  void ack(held_tuple which) { this->scope().ack(which); }
  void fail(held_tuple which, std::string_view reason) { this->scope().fail(which, reason); }

  /// Fails the tuple in hand.
  void fail(std::string_view reason) { this->scope().fail(std::nullopt, reason); }

  /// Which of the bolt's subscriptions the tuple in hand came by, from 0.
  [[nodiscard]] std::size_t input() const { return this->scope().input(); }

  /// The event time of the call, and of what it emits.
  [[nodiscard]] timestamp time() const { return this->scope().time(); }

  // The rest needs a key: that of a timer, or of a tuple under a fields or global grouping.

  template <storable Key>
  [[nodiscard]] Key key() const {
    return detail::decoded<Key>(this->scope().keyed().key);
  }

  void set_timer(const timer& wanted) { keyed().set_timer(wanted); }
  void cancel_timer(const timer& unwanted) { keyed().cancel_timer(unwanted); }

  /// Lets `value_state`, `list_state` and `map_state` take this context.
  operator key_context&() { return keyed(); } // NOLINT(google-explicit-constructor)

private:
  key_context& keyed() { return keyed_.emplace(this->scope().keyed()); }

  std::optional<key_context> keyed_;
};

} // namespace weir
