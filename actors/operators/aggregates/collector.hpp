#pragma once

#include <weir/actors/operators/aggregates/accumulator.hpp>
#include <weir/serialization/calendar/zone_rules.hpp>
#include <weir/serialization/jsonb/jsonb.hpp>

namespace weir {

/// Builds the result of `string_agg`, `array_agg`, `jsonb_agg` or `jsonb_object_agg` from inputs in
/// their order. Throws `bad_input` in PostgreSQL's words.
class collector {
public:
  /// A state entry must hold the result, and what it is computed from.
  static constexpr std::size_t most_bytes = std::size_t{128} << 20;

  explicit collector(const aggregate_call& call);

  /// Whether an input with this first argument makes no difference.
  [[nodiscard]] bool ignores(cell value) const { return makes_ == kind::string && value.is_null(); }

  void clear();
  void add(const call_input& input);
  void write_result(byte_buffer& to);

private:
  enum class kind : std::uint8_t { string, array, jsonb_array, jsonb_object };

  void add_one(cell value, cell second);
  void add_member(cell key, cell value);

  kind makes_;
  bool of_bytes_;
  zone_rules zone_;

  bool empty_ = true;
  /// For an object, a row of keys and values.
  byte_buffer items_;
  byte_buffer text_;
  std::vector<jsonb_item> members_;
};

} // namespace weir
