#include <weir/actors/operators/changes/error_hold.hpp>

#include <weir/actors/operators/error_rows.hpp>

namespace weir {
namespace {

struct held_row {
  std::int64_t count = 0;
  std::int64_t time = 0;
};

void add_count(const record& change, keyed_store& to) {
  const state_key key{0, change.row().bytes()};
  char* stored = to.edit(key, sizeof(held_row)).data();
  const held_row sum{load<held_row>(stored).count + change.count, to_nanos(change.time)};
  store(stored, sum);
  if (sum.count == 0) to.erase(key);
}

} // namespace

error_hold::error_hold(operator_context& context)
    : context_{context}, errors_{context.blocks(), "errors", keyed_options_for(context)},
      changes_{std::in_place, context.blocks(), "held", keyed_options_for(context)} {}

void error_hold::count_error(const record& failure) {
  add_count(failure, errors_);
  errors_changed_ = true;
}

void error_hold::review() {
  if (!std::exchange(errors_changed_, false)) return;
  keyed_store::cursor all = errors_.scan();
  const auto first = all.next();
  standing_ = first ? error_text(row_view{first->key}) : "";
}

void error_hold::hold(const record& change) { add_count(change, changes_.value()); }

step error_hold::release() {
  if (errors_.size() > 0 || !holds()) co_return;
  for (int sign = -1; sign <= 1; sign += 2) {
    keyed_store::cursor rows = changes_.value().scan();
    while (const auto next = rows.next()) {
      const auto held = load<held_row>(next->value.data());
      if (held.count * sign < 0) continue;
      context_.out().row().cells(row_view{next->key});
      context_.out().finish_row(from_nanos(held.time), made_rank, held.count);
      if (context_.full()) co_await context_.room();
    }
  }
  changes_.emplace(context_.blocks(), "held", keyed_options_for(context_));
}

void error_hold::save(snapshot& to) {
  errors_.save(to);
  changes_.value().save(to);
}

void error_hold::restore(const restored_state& from) {
  errors_.restore(keyed_restore_for(context_, from));
  changes_.value().restore(keyed_restore_for(context_, from));
}

} // namespace weir
