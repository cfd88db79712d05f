#include <weir/runtime/connectors/kafka/kafka_encoding.hpp>

#include <weir/serialization/json/json_encoder.hpp>
#include <weir/serialization/text/cell_text.hpp>

namespace weir {
namespace {

schema key_schema(const change_layout& layout) {
  schema columns;
  for (const std::size_t index : layout.key) columns.push_back(layout.columns[index]);
  return columns;
}

class json_record_encoder final : public kafka_encoder {
public:
  explicit json_record_encoder(const change_layout& layout)
      : layout_{layout}, values_{layout.columns}, keys_{key_schema(layout)} {
    for (const column& each : layout.columns) label_bytes_ += each.name.size();
  }

  std::optional<std::string_view> key(row_view row) override {
    if (layout_.key.empty()) return std::nullopt;
    key_.clear();
    // A changelog's null is a key like any other, and only an object can say so.
    const cell first = row[layout_.key.front()];
    if (layout_.key.size() == 1 && !(first.is_null() && layout_.changes)) {
      if (first.is_null()) return std::nullopt;
      append_text(first, key_);
    } else {
      // Equal keys must have equal bytes, whether they were read as JSON numbers or as text.
      parts_.clear();
      write_key(row, layout_.key, row_writer{parts_});
      keys_.encode(row_view{parts_.view()}, key_);
    }
    return key_.view();
  }

  std::string_view value(row_view row) override {
    value_.clear();
    values_.encode(row, value_);
    return value_.view();
  }

  [[nodiscard]] bool surely_fits(row_view row, std::size_t bytes) const override {
    // Well above an escaped byte or a null. What grows more is still found at the commit.
    constexpr std::size_t most_growth = 32;
    return (row.bytes().size() + label_bytes_) * most_growth <= bytes;
  }

private:
  change_layout layout_;
  json_encoder values_;
  json_encoder keys_;
  std::size_t label_bytes_ = 0;
  byte_buffer parts_;
  byte_buffer key_;
  byte_buffer value_;
};

} // namespace

std::unique_ptr<kafka_encoder> make_json_record_encoder(const change_layout& layout) {
  return std::make_unique<json_record_encoder>(layout);
}

} // namespace weir
