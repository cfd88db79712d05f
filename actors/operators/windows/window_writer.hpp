#pragma once

#include <weir/actors/contracts/stream_operator.hpp>
#include <weir/actors/operators/windows/aggregation.hpp>
#include <weir/actors/operators/windows/window_grid.hpp>
#include <weir/serialization/rows/key.hpp>
#include <weir/serialization/rows/schema.hpp>

namespace weir {

/// What every kind of window needs to know about its rows and results.
struct window_layout {
  key_columns key;

  /// These are as in `window_request`.
  std::optional<schema> typed_key;
  data_type bounds;
  bool reports_errors = false;

  std::optional<duration> time_unit;
  aggregation_factory aggregate;
};

/// Writes the results of windows.
class window_writer {
public:
  window_writer(window_layout layout, aggregation& aggregate)
      : layout_{std::move(layout)}, aggregate_{&aggregate} {}

  /// Appends the key and the bounds.
  void write_label(std::string_view key, const window_span& span, std::string_view accumulator,
                   byte_buffer& to);

  /// Emits a whole result or its error, at the window's last instant.
  void emit(std::string_view key, const window_span& span, std::string_view accumulator,
            std::span<const std::uint64_t> distinct, operator_context& context);

private:
  void write_bounds(const window_span& span, byte_buffer& to) const;

  window_layout layout_;
  aggregation* aggregate_;

  /// All keys of a fixed window close together, so bounds that come twice are kept.
  std::optional<window_span> latest_;
  byte_buffer bounds_;
};

} // namespace weir
