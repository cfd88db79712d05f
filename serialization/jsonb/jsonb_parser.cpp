// Numbers must keep every digit, which JSON libraries do not promise.

#include <weir/serialization/base/ascii.hpp>
#include <weir/serialization/jsonb/jsonb.hpp>
#include <weir/serialization/numbers/decimal.hpp>

namespace weir {
namespace {

class jsonb_parser {
public:
  jsonb_parser(std::string_view text, byte_buffer& to) : rest_{text}, to_{to} {}

  std::optional<std::string_view> parse() {
    const std::size_t start = to_.size();
    spare_ends.clear();
    const bool has_value = read_value(0);
    skip_space();
    if (has_value && rest_.empty()) return std::nullopt;
    to_.truncate(start);
    return reason_;
  }

private:
  void skip_space() {
    take_while(rest_, [](char byte) {
      return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r';
    });
  }

  bool take(char byte) {
    skip_space();
    return take_byte(rest_, byte);
  }

  bool fail(std::string_view reason) {
    reason_ = reason;
    return false;
  }

  bool read_value(int depth) {
    if (depth > deepest_jsonb) return fail("jsonb is nested more than 500 levels deep");
    if (take('{')) return read_object(depth);
    if (take_byte(rest_, '[')) return read_array(depth);
    if (take_byte(rest_, '"')) return read_string();
    const std::string_view word = take_while(rest_, is_ascii_letter);
    if (word.empty()) return read_number();
    to_.append(word);
    return word == "true" || word == "false" || word == "null";
  }

  bool read_number() {
    const char* start = rest_.data();
    const bool negative = take_byte(rest_, '-');
    const std::string_view whole = take_while(rest_, is_ascii_digit);
    if (whole.empty() || (whole.size() > 1 && whole.front() == '0')) return false;
    if (take_byte(rest_, '.') && take_while(rest_, is_ascii_digit).empty()) return false;
    const bool has_exponent = take_byte(rest_, 'e') || take_byte(rest_, 'E');
    if (has_exponent) {
      if (!take_byte(rest_, '-')) take_byte(rest_, '+');
      if (take_while(rest_, is_ascii_digit).empty()) return false;
    }
    const std::string_view text{start, rest_.data()};
    if (!has_exponent && !(negative && whole == "0") && text.size() < decimal::most_scale) {
      to_.append(text);
      return true;
    }
    const std::optional<decimal> number = decimal::restore(text);
    if (!number) return fail("value overflows numeric format");
    number->append_to(to_);
    return true;
  }

  /// Takes `uXXXX`; negative if that is not there.
  int take_code_unit() {
    if (rest_.size() < 5 || !take_byte(rest_, 'u')) return -1;
    int unit = 0;
    for (const char digit : rest_.substr(0, 4)) {
      if (hex_value(digit) < 0) return -1;
      unit = unit * 16 + hex_value(digit);
    }
    rest_.remove_prefix(4);
    return unit;
  }

  bool read_escape() {
    constexpr std::string_view letters = "\"\\/bfnrt";
    const std::size_t place = rest_.empty() ? std::string_view::npos : letters.find(rest_.front());
    if (place != std::string_view::npos) {
      rest_.remove_prefix(1);
      spare_text.push_back("\"\\/\b\f\n\r\t"[place]);
      return true;
    }
    int code = take_code_unit();
    if (code == 0) return fail("unsupported Unicode escape sequence");
    if (code < 0 || code >> 10 == 0xDC00 >> 10) return false;
    if (code >> 10 == 0xD800 >> 10) {
      const int low = take_byte(rest_, '\\') ? take_code_unit() : -1;
      if (low >> 10 != 0xDC00 >> 10) return false;
      code = 0x10000 + ((code & 0x3FF) << 10) + (low & 0x3FF);
    }
    const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    spare_text.push_back(static_cast<char>((more == 0 ? 0 : 0xFF80 >> more) | code >> 6 * more));
    for (int shift = 6 * (more - 1); shift >= 0; shift -= 6)
      spare_text.push_back(static_cast<char>(0x80 | (code >> shift & 0x3F)));
    return true;
  }

  bool read_string() {
    const auto take_plain = [this] {
      return take_while(rest_, [](char byte) {
        return static_cast<unsigned char>(byte) >= ' ' && byte != '"' && byte != '\\';
      });
    };
    const std::string_view plain = take_plain();
    if (take_byte(rest_, '"')) {
      to_.append({plain.data() - 1, plain.size() + 2});
      return true;
    }
    spare_text.clear();
    for (spare_text.append(plain); take_byte(rest_, '\\'); spare_text.append(take_plain())) {
      if (!read_escape()) return false;
    }
    quote_jsonb(spare_text.view(), to_);
    return take_byte(rest_, '"');
  }

  bool read_array(int depth) {
    to_.push_back('[');
    if (!take(']')) {
      for (;; to_.append(", ")) {
        if (!read_value(depth + 1)) return false;
        if (!take(',')) break;
      }
      if (!take(']')) return false;
    }
    to_.push_back(']');
    return true;
  }

  /// Writes keys and values as they come, and then again in order.
  bool read_object(int depth) {
    const std::size_t start = to_.size();
    const std::size_t first_end = spare_ends.size();
    if (!take('}')) {
      do {
        if (!take('"') || !read_string()) return false;
        spare_ends.push_back(to_.size() - start);
        if (!take(':') || !read_value(depth + 1)) return false;
        spare_ends.push_back(to_.size() - start);
      } while (take(','));
      if (!take('}')) return false;
    }
    spare_text.clear();
    spare_text.append(to_.view().substr(start));
    spare_members.clear();
    std::size_t from = 0;
    for (std::size_t index = first_end; index < spare_ends.size(); index += 2) {
      spare_members.push_back(
          {spare_text.view().substr(from, spare_ends[index] - from),
           spare_text.view().substr(spare_ends[index], spare_ends[index + 1] - spare_ends[index])});
      from = spare_ends[index + 1];
    }
    spare_ends.resize(first_end);
    to_.truncate(start);
    append_jsonb_object(spare_members, to_);
    return true;
  }

  std::string_view rest_;
  byte_buffer& to_;
  std::string_view reason_ = "invalid input syntax for type json";
  // Kept between values, so that a row allocates nothing.
  static inline thread_local byte_buffer spare_text;
  static inline thread_local std::vector<jsonb_item> spare_members;
  static inline thread_local std::vector<std::size_t> spare_ends;
};

} // namespace

std::optional<std::string_view> parse_jsonb(std::string_view text, byte_buffer& to) {
  return jsonb_parser{text, to}.parse();
}

} // namespace weir
