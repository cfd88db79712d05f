#pragma once

#include <weir/actors/plan/layout.hpp>

#include <compare>
#include <cstdint>
#include <type_traits>

namespace weir {

enum class role : std::uint8_t { coordinator, store, committer, node, aligner, task, link };

/// Names an actor. Tasks and aligners live for one attempt, and their addresses say which, so
/// nothing from an earlier attempt can reach a later one. Sending takes a `typed_address`.
struct address {
  role kind = role::coordinator;

  /// A task's id, or the stage that a committer or an aligner serves.
  std::uint32_t index = 0;
  std::uint32_t attempt = 0;
  node_id node = 0;

  auto operator<=>(const address&) const = default;
};

template <class Message>
class handler {
public:
  virtual void on(Message received) = 0;

protected:
  ~handler() = default;
};

template <class Logic, class... Mailboxes>
concept has_one_of = (std::is_base_of_v<Mailboxes, Logic> || ...);

/// The address of an actor that has one of these mailboxes. It takes what all of them handle.
template <class... Mailboxes>
struct typed_address : address {
  typed_address() = default;

  /// The caller vouches for the actor's kind, as when the plan says what a task is.
  constexpr explicit typed_address(address at) : address{at} {}

  template <has_one_of<Mailboxes...>... Known>
  constexpr typed_address(typed_address<Known...> at) : address{static_cast<address>(at)} {}
};

/// The address of any actor that handles this message.
template <class Message>
using recipient = typed_address<handler<Message>>;

} // namespace weir
