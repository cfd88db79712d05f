#pragma once

#include <weir/runtime/connectors/keyed/keyed_sink.hpp>

namespace weir {

/// Makes records of rows that have `change_layout::columns`, on one thread. Each result lasts until
/// the next call of the same function. Both throw `bad_input` for a row that they cannot encode,
/// which rejects it, and may throw `unavailable`.
class kafka_encoder {
public:
  virtual ~kafka_encoder() = default;

  /// Before a run, altering nothing: throws `invalid_job` if no row could be written.
  virtual void verify() {}

  /// Nothing for a record without a key. Equal keys must have equal bytes.
  virtual std::optional<std::string_view> key(row_view row) = 0;
  virtual std::string_view value(row_view row) = 0;

  /// A quick promise that `value` takes the row and makes no more bytes of it than that.
  [[nodiscard]] virtual bool surely_fits(row_view /*row*/, std::size_t /*bytes*/) const {
    return false;
  }
};

using kafka_encoding = std::function<std::unique_ptr<kafka_encoder>(const change_layout&)>;

/// A value is an object. A key is the text of its one column, or else an object of texts.
std::unique_ptr<kafka_encoder> make_json_record_encoder(const change_layout& layout);

} // namespace weir
