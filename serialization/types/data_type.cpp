#include <weir/serialization/types/data_type.hpp>

#include <array>

namespace weir {

std::string to_string(const data_type& type) {
  constexpr std::array names{"any",      "text",    "bigint",    "double precision",
                             "boolean",  "time",    "smallint",  "integer",
                             "real",     "numeric", "varchar",   "uuid",
                             "bytea",    "date",    "timestamp", "timestamptz",
                             "interval", "jsonb",   "unknown"};
  std::string text = names.at(static_cast<std::size_t>(type.id));
  if (type.precision >= 0) {
    text += "(" + std::to_string(type.precision);
    if (type.id == column_type::numeric) text += "," + std::to_string(type.scale);
    text += ")";
  }
  return type.is_array ? text + "[]" : text;
}

} // namespace weir
