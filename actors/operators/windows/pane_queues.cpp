#include <weir/actors/operators/windows/pane_queues.hpp>

namespace weir {
namespace {

/// Followed by the two tops and the total of the newer panes.
struct queue_header {
  std::uint32_t older_pages = 0;
  std::uint32_t newer_pages = 0;
  std::uint32_t older_bytes = 0;
  std::uint32_t newer_bytes = 0;
};

void refill(byte_buffer& buffer, std::string_view bytes) {
  buffer.clear();
  buffer.append(bytes);
}

} // namespace

pane_queues::pane_queues(block_manager& manager, const keyed_options& options,
                         aggregation& aggregate, std::string name)
    : store_{manager, std::move(name), options}, aggregate_{&aggregate},
      page_bytes_{std::min<std::size_t>(options.sealed_at() / 4, 256)} {}

[[gnu::flatten]] void pane_queues::open(const state_key& key) {
  key_ = key;
  const std::optional<std::string_view> stored = store_.get(key);
  const auto [head, rest] =
      stored ? packed_value<queue_header>::read(*stored) : packed_value<queue_header>{};
  older_.pages = head.older_pages;
  newer_.pages = head.newer_pages;
  refill(older_.top, rest.substr(0, head.older_bytes));
  refill(newer_.top, rest.substr(head.older_bytes, head.newer_bytes));
  refill(newer_total_, rest.substr(head.older_bytes + head.newer_bytes));
}

void pane_queues::close() {
  if (empty()) {
    store_.erase(key_.value());
    return;
  }
  const queue_header head{older_.pages, newer_.pages, static_cast<std::uint32_t>(older_.top.size()),
                          static_cast<std::uint32_t>(newer_.top.size())};
  const std::size_t size =
      sizeof head + older_.top.size() + newer_.top.size() + newer_total_.size();
  char* to = store_.edit(key_.value(), size).data();
  weir::store(to, head);
  to += sizeof head;
  for (const byte_buffer* part : {&older_.top, &newer_.top, &newer_total_}) {
    to = copy_short(part->view(), to);
  }
}

void pane_queues::push(const pane& added) {
  push_on(newer_, added);
  keep_as_total(aggregate_->merge(newer_total_.view(), added.rest));
}

pane_queues::pane pane_queues::total() {
  for (bool more = true; more;) more = turn_some_over();
  const pane oldest = older_.last();
  return {oldest.head, aggregate_->merge(oldest.rest, newer_total_.view())};
}

void pane_queues::drop_through(std::int64_t window) {
  for (bool more = true; more;) more = drop_some_through(window);
}

bool pane_queues::drop_some_through(std::int64_t window) {
  while (!empty()) {
    if (turn_some_over()) return true;
    if (older_.last().head.last_window > window) break;
    pop(older_);
  }
  return false;
}

bool pane_queues::turn_some_over() {
  if (!turning_) {
    if (!older_.top.empty()) return false;
    newer_total_.clear();
  }
  while (!newer_.top.empty()) {
    const pane next = newer_.last();
    keep_as_total(aggregate_->merge(next.rest, newer_total_.view()));
    push_on(older_, {next.head, newer_total_.view()});
    pop(newer_);
    turning_ = store_.overdue();
    if (turning_) return true;
  }
  newer_total_.clear();
  turning_ = false;
  return false;
}

void pane_queues::keep_as_total(std::string_view accumulator) {
  if (accumulator.data() != newer_total_.data()) refill(newer_total_, accumulator);
}

[[gnu::flatten]] void pane_queues::push_on(stack& onto, const pane& added) {
  if (onto.top.size() > page_bytes_) {
    store_.put(page_of(onto, onto.pages++), onto.top.view());
    onto.top.clear();
  }
  append_value(onto.top, added.head);
  onto.top.append(added.rest);
  append_value(onto.top, static_cast<std::uint32_t>(sizeof added.head + added.rest.size()));
}

void pane_queues::pop(stack& from) {
  from.top.truncate(from.last_start());
  if (!from.top.empty() || from.pages == 0) return;
  const state_key page = page_of(from, --from.pages);
  from.top.append(store_.get(page).value());
  store_.erase(page);
}

/// All keys have the same number of cells, so none is another with a suffix.
state_key pane_queues::page_of(const stack& which, std::uint32_t number) {
  refill(page_name_, key_.value().bytes());
  page_name_.push_back(which.name);
  append_value(page_name_, number);
  return {key_.value().hash(), page_name_.view()};
}

std::size_t pane_queues::stack::last_start() const {
  const std::size_t end = top.size() - sizeof(std::uint32_t);
  return end - load<std::uint32_t>(top.data() + end);
}

pane_queues::pane pane_queues::stack::last() const {
  return pane::read(top.view().substr(0, top.size() - sizeof(std::uint32_t)).substr(last_start()));
}

} // namespace weir
