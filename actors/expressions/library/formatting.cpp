#include <weir/actors/expressions/kernels/row_kernel.hpp>
#include <weir/actors/expressions/library/characters.hpp>
#include <weir/actors/expressions/library/library.hpp>
#include <weir/actors/expressions/library/time_format.hpp>
#include <weir/serialization/base/ascii.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace weir::library {
namespace {

/// A template of `to_char` for numbers, such as `FM999,990.00`.
class number_template {
public:
  explicit number_template(text written) {
    while (!written.empty()) read_piece(written);
    whole_ = std::min(whole_, digits_.size());
  }

  [[nodiscard]] int scale() const { return static_cast<int>(digits_.size() - whole_); }

  /// `shown` is the number at the template's scale.
  void write(text shown, byte_buffer& to) const {
    const bool is_negative = take_byte(shown, '-');
    const std::string digits = laid_out(shown);
    std::size_t next = 0;
    bool has_begun = false;
    const auto pad = [&](char byte) {
      if (byte != ' ' || !is_tight_) to.push_back(byte);
    };
    const auto begin = [&] {
      if (std::exchange(has_begun, true)) return;
      if (sign_ == sign_style::plain) pad(is_negative ? '-' : ' ');
      if (sign_ == sign_style::leading) pad(is_negative ? '-' : '+');
      if (sign_ == sign_style::brackets) pad(is_negative ? '<' : ' ');
    };
    for (const piece& each : pieces_) {
      if (each.role == '9' || each.role == '.') {

        const char digit = each.role == '.' ? '.' : digits[next++];
        if (digit != ' ') begin();
        pad(digit);
        if (each.role != '9' || next < digits.size()) continue;
        // The template ends with the digits of NaN, or of a float that has too few.
        const bool is_cut = next < digits_.size();
        if (is_cut && digits.ends_with("NaN")) return;
        if (is_cut && digits.ends_with('#') && next == whole_) to.push_back('.');
        if (sign_ == sign_style::trailing) pad(is_negative ? '-' : '+');
        if (sign_ == sign_style::brackets) pad(is_negative ? '>' : ' ');
        if (is_cut) return;
      } else if (each.role == ',') {
        pad(has_begun ? ',' : ' ');
      } else if (each.role == '-') {
        pad(each.literal[is_negative ? 1 : 0]);
      } else {
        to.append(each.literal);
      }
    }
  }

private:
  enum class sign_style : std::uint8_t { plain, leading, trailing, brackets, placed };

  /// A digit `9`, the point, a comma, a sign `-` with its two forms, or a literal.
  struct piece {
    char role = 0;
    std::string literal = {};
  };

  void read_piece(text& rest) {
    const auto take = [&rest](text keyword) {
      const bool is_found = equal_ignoring_case(rest.substr(0, keyword.size()), keyword);
      if (is_found) rest.remove_prefix(keyword.size());
      return is_found;
    };
    const char first = rest.front();
    if (take("9") || take("0")) {
      digits_ += first;
      pieces_.push_back({'9'});
    } else if (take(".") || take("D")) {
      if (std::exchange(whole_, digits_.size()) != text::npos) fail_row("multiple decimal points");
      pieces_.push_back({'.'});
    } else if (take(",") || take("G")) {
      pieces_.push_back({','});
    } else if (take("FM")) {
      is_tight_ = true;
    } else if (take("MI") || take("SG")) {
      pieces_.push_back({'-', ascii_upper(first) == 'M' ? " -" : "+-"});
      sign_ = sign_style::placed;
    } else if (take("S")) {
      sign_ = digits_.empty() ? sign_style::leading : sign_style::trailing;
    } else if (take("PR")) {
      sign_ = sign_style::brackets;
    } else if (take("PL") || take("RN") || take("TH") || take("EEEE") || take("V") || take("L") ||
               take("B") || take("C")) {
      fail_row("to_char of a number takes only 9 0 . , D G FM S MI SG and PR; put other letters in "
               "double quotes");
    } else if (take("\"")) {
      pieces_.push_back({0, std::string{take_while(rest, [](char byte) { return byte != '"'; })}});
      take("\"");
    } else {
      pieces_.push_back({0, std::string{take_character(rest)}});
    }
  }

  /// For each place of the template its digit, or a space.
  [[nodiscard]] std::string laid_out(text shown) const {
    text whole = take_while(shown, [](char byte) { return byte != '.'; });
    take_byte(shown, '.');
    if (whole == "0" && scale() > 0) whole = "";
    if (whole.size() > whole_ || whole == "Infinity")
      return std::string(whole_ + shown.size(), '#');
    std::string places = fmt::format("{:>{}}{}", whole, whole_, shown);
    for (std::size_t place = digits_.find('0'); place < whole_ - whole.size(); ++place)
      places[place] = '0';
    if (!is_tight_) return places;
    const std::size_t kept = std::max(whole_, digits_.rfind('0') + 1);
    for (std::size_t end = places.size(); end > kept && places[end - 1] == '0'; --end)
      places[end - 1] = ' ';
    if (whole_ > 0 && places.find_first_not_of(' ') == text::npos) places[whole_ - 1] = '0';
    return places;
  }

  std::vector<piece> pieces_;
  /// The `9` or `0` of each place, and how many of them are before the point.
  std::string digits_;
  std::size_t whole_ = text::npos;
  bool is_tight_ = false;
  sign_style sign_ = sign_style::plain;
};

/// NaN or an infinity. The latter overflows as many places as a number at `scale` would.
std::string spelled_out(const decimal& special, int scale) {
  return special.is_nan() ? "NaN" : fmt::format("{}.{:0>{}}", special.to_string(), "", scale);
}

/// Shows no fraction beyond `Digits` significant digits.
template <int Digits>
kernel float_as_text() {
  return total([](frame& call, double value, const number_template& format) {
    const auto whole =
        static_cast<int>(std::isinf(value) ? 8 : fmt::format("{:.0f}", std::abs(value)).size());
    const int scale = std::clamp(Digits - whole, 0, format.scale());
    format.write(std::isfinite(value) ? fmt::format("{:.{}f}", value, scale)
                                      : spelled_out(decimal::from_double(value), scale),
                 call.start());
    return call.keep();
  });
}

/// The text of the last time, and the times that share it. Rows tend to come in order.
struct last_time_text {
  explicit last_time_text(const frame& /*call*/) {}

  word first = 0;
  word end = 0;
  std::int32_t offset = 0;
  byte_buffer shown;
};

/// Infinite times and empty templates give null.
datum time_as_text(frame& call, word at, const time_template& format, const zone_rules* zone) {
  if (!is_finite_time(at) || call.at(1).size == 0) return {};
  auto& last = call.state<last_time_text>();
  const std::int32_t offset = zone != nullptr ? zone->offset_at(at) : 0;
  const word local = at + offset * micros_per_second;
  if (local < last.first || local >= last.end || offset != last.offset) {
    last.end = last.first;
    last.shown.clear();
    format.write(at, zone, last.shown);
    check_value_size(last.shown.size());
    const word span = call.arguments[1].values.is_constant() ? format.resolution() : 0;
    last.first = span > 0 ? floor_div(local, span) * span : 0;
    last.end = last.first + span;
    last.offset = offset;
  }
  return datum::of(call.memory->keep(last.shown.view()));
}

} // namespace

table formatting_functions() {
  using layout = const time_template&;
  const kernel exact = total([](frame& f, const decimal& value, const number_template& format) {
    if (value.is_finite()) {
      value.rounded(format.scale()).append_to(f.start());
    } else {
      f.start().append(spelled_out(value, format.scale()));
    }
    const text shown = f.keep();
    format.write(shown, f.start());
    return f.keep();
  });
  return {
      {"to_char(timestamp, text) text", total([](frame& f, word at, layout format) {
         return time_as_text(f, at, format, nullptr);
       })},
      {"to_char(timestamptz, text, zone) text",
       total([](frame& f, word at, layout format, const session_zone& zone) {
         return time_as_text(f, at, format, &zone);
       })},
      {"to_char(interval, text) text",
       partial([](frame& f, const time_interval& value, layout format) {
         format.write(value, f.start());
         return f.at(1).size == 0 ? datum{} : datum::of(f.keep());
       })},
      {"to_char(numeric, text) text", exact},
      // An integer's datum is also that of the same `numeric`.
      {"to_char(int4, text) text", exact},
      {"to_char(int8, text) text", exact},
      {"to_char(float4, text) text", float_as_text<6>()},
      {"to_char(float8, text) text", float_as_text<15>()},
      {"to_timestamp(text, text, zone) timestamptz",
       partial([](text input, layout format, const session_zone& usual) {
         std::optional<zone_rules> own;
         const word local = format.read(input, own);
         return checked_time(own ? own->to_utc(local) : usual.to_utc(local));
       })},
      {"to_date(text, text) date", partial([](text input, layout format) {
         std::optional<zone_rules> ignored;
         return date_at(format.read(input, ignored));
       })},
  };
}

} // namespace weir::library
