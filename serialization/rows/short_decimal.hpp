#pragma once

#include <weir/serialization/rows/row.hpp>

#include <optional>

namespace weir {

/// A `numeric` that fits a word, in the cell that `decimal` would make of it but at less cost.
struct short_decimal {
  static constexpr std::uint32_t most_scale = 18;

  std::int64_t coefficient = 0;
  std::uint32_t scale = 0;

  /// Nothing if the payload of a `numeric` cell holds more.
  [[gnu::always_inline]] static std::optional<short_decimal> decode(std::string_view payload) {
    const auto first = static_cast<unsigned char>(payload.front());
    if (first > most_scale || payload.size() > 1 + sizeof(std::int64_t)) return std::nullopt;
    payload.remove_prefix(1);
    return short_decimal{cell{cell_kind::integer, payload}.integer(), first};
  }

  void write(byte_buffer& to) const {
    const auto magnitude = static_cast<std::uint64_t>(coefficient < 0 ? ~coefficient : coefficient);
    const std::size_t size = 1 + (72U - static_cast<unsigned>(std::countl_zero(magnitude))) / 8;
    char* payload =
        detail::put_cell_header(to.room(2 + sizeof magnitude), cell_kind::numeric, size);
    *payload = static_cast<char>(scale);
    store(payload + 1, coefficient);
    to.grow_to(payload + size);
  }
};

} // namespace weir
