#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

enum class avro_kind : std::uint8_t {
  null,
  boolean,
  int32,
  int64,
  float32,
  float64,
  bytes,
  string,
  record,
  enumeration,
  array,
  map,
  fixed,
  choice, ///< A union.
};

/// What a value stands for, by its `logicalType`, or by the `connect.name` that Debezium gives it.
enum class avro_logical : std::uint8_t {
  none,
  decimal,
  scaled_decimal, ///< A record of a scale and a decimal's bytes.
  uuid,
  date,
  time, ///< A count since midnight, or any other span.
  instant,
  local_time,
  duration,
  instant_text,
  json_text,
};

struct avro_type;

struct avro_field {
  std::string name;
  std::vector<std::string> aliases = {};
  const avro_type* type = nullptr;

  /// Its default, in the binary encoding.
  std::optional<std::string> fallback = {};
};

struct avro_type {
  avro_kind kind = avro_kind::null;
  avro_logical logical = avro_logical::none;

  /// Of a record, enum or fixed, without its namespace.
  std::string name = {};

  /// A decimal's digits, negative if they have no limit.
  int precision = -1;

  /// A decimal's digits after the point, or those of a second in a count.
  int scale = 0;

  /// Of a `fixed`.
  std::size_t size = 0;

  std::vector<avro_field> fields = {};
  std::vector<std::string> symbols = {};

  /// Of a union, of which none is a union. An array or map has one, for its items.
  std::vector<const avro_type*> branches = {};

  /// Whether it is a record, and stands for nothing else.
  [[nodiscard]] bool has_columns() const {
    return kind == avro_kind::record && logical == avro_logical::none;
  }

  /// Itself, or the branches of a union but for null.
  [[nodiscard]] std::vector<const avro_type*> alternatives() const;
};

/// Owns its types, which may point to each other in cycles.
class avro_schema {
public:
  /// `references` define names that it uses, each after those that it needs itself. Throws
  /// `bad_input`.
  explicit avro_schema(std::string_view json, std::span<const std::string> references = {});
  avro_schema(const avro_schema&) = delete;
  avro_schema& operator=(const avro_schema&) = delete;

  [[nodiscard]] const avro_type& root() const { return *root_; }

private:
  std::deque<avro_type> types_;
  const avro_type* root_ = nullptr;
};

} // namespace weir
