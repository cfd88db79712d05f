#pragma once

#include <weir/actors/operators/keyed_state.hpp>
#include <weir/state/keyed/keyed_store.hpp>

namespace weir {

/// The errors that stand in a view, and the net changes that it holds back until none does. A view
/// with a failed row has no true answer, but a later change may take that row back.
class error_hold {
public:
  explicit error_hold(operator_context& context);

  void count_error(const record& failure);

  /// One that stands, in words; empty if none does. It is up to date after `review`.
  [[nodiscard]] const std::string& standing() const { return standing_; }
  void review();

  /// Whether changes must go through `hold`.
  [[nodiscard]] bool holds() const { return size() > 0; }
  void hold(const record& change);

  /// Unless an error stands, emits what is held: first all that leaves, and then all that comes.
  step release();

  bool compact() { return errors_.compact() || changes_.value().compact(); }
  void save(snapshot& to);
  void restore(const restored_state& from);
  [[nodiscard]] std::size_t size() const { return errors_.size() + changes_.value().size(); }

private:
  operator_context& context_;
  /// In both, a key is a row and its value has the count and the time.
  keyed_store errors_;
  std::optional<keyed_store> changes_;
  std::string standing_;
  bool errors_changed_ = true;
};

} // namespace weir
