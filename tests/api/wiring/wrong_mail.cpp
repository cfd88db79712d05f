// Only `deliver` may compile. Each other case gives the message in the comment above it.

#include <weir/actors/messaging/dispatcher.hpp>

void deliver(weir::dispatcher& actors, weir::consumer_address consumer) {
  actors.send(weir::coordinator_address, weir::stop_wanted{});
  actors.send(consumer, weir::frame{});
  actors.wake_after({}, consumer, {});
}

void misdeliver(weir::dispatcher& actors, weir::consumer_address consumer) {
  // weir: this actor does not handle this message
  actors.send(weir::coordinator_address, weir::frame{});

  // An operator takes credit, but the consumer may be a sink.
  // weir: this actor does not handle this message
  actors.send(consumer, weir::credit{});

  // weir: this address is for another kind of actor
  actors.spawn(weir::link_address, std::unique_ptr<weir::node_mailbox>{}, weir::threading::own);
}

static_assert(!std::is_convertible_v<weir::address, weir::source_address>);
static_assert(!std::is_convertible_v<weir::consumer_address, weir::recipient<weir::credit>>);
