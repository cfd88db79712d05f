#pragma once

#include <weir/actors/operators/aggregates/packed_values.hpp>
#include <weir/state/keyed/keyed_store.hpp>

namespace weir {

/// For each key, values by number, each an entry of its own. The caller knows which numbers exist.
class numbered_values {
public:
  numbered_values(block_manager& manager, std::string name, const keyed_options& options)
      : store_{manager, std::move(name), options} {}

  std::optional<std::string_view> get(const state_key& key, std::int64_t number) {
    return store_.get(name_of(key, number));
  }

  void put(const state_key& key, std::int64_t number, std::string_view value) {
    store_.put(name_of(key, number), value);
  }

  void erase(const state_key& key, std::int64_t number) { store_.erase(name_of(key, number)); }

  keyed_store& store() { return store_; }
  [[nodiscard]] std::size_t size() const { return store_.size(); }

private:
  state_key name_of(const state_key& key, std::int64_t number) {
    name_.clear();
    name_.append(key.bytes());
    append_value(name_, number);
    return {key.hash(), name_.view()};
  }

  keyed_store store_;
  byte_buffer name_;
};

} // namespace weir
