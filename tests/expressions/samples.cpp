#include <weir/tests/expressions/samples.hpp>

#include <fmt/core.h>

#include <array>

namespace weir::test {

const std::vector<data_type>& sample_types() {
  static const auto types = [] {
    using enum column_type;
    std::vector<data_type> all{boolean,   int2,        int4,     integer, float4, real,
                               numeric,   text,        varchar,  uuid,    bytea,  date,
                               timestamp, timestamptz, interval, jsonb};
    for (const data_type element : {int4, text, numeric, boolean, timestamptz})
      all.push_back(element.array());
    for (data_type limited : {numeric, varchar, timestamp}) {
      limited.precision = limited.id == numeric ? 6 : 3;
      limited.scale = limited.id == numeric ? 2 : 0;
      all.push_back(limited);
    }
    return all;
  }();
  return types;
}

std::string sampler::pick(std::string_view choices) {
  constexpr std::string_view bar = "¦";
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; (end = choices.find(bar)) != std::string_view::npos;
       choices.remove_prefix(end + bar.size()))
    parts.push_back(choices.substr(0, end));
  parts.push_back(choices);
  return std::string{one_of(parts)};
}

std::string sampler::digits(std::size_t most) {
  std::string text(1 + below(most), '0');
  for (char& digit : text) digit = static_cast<char>('0' + below(10));
  return text;
}

std::string sampler::value_of(const data_type& type) {
  if (type.is_array) {
    std::string items;
    for (std::size_t count = below(5); count > 0; --count) {
      std::string item = "\"";
      for (const char byte : value_of(type.element()))
        item.append(byte == '"' || byte == '\\' ? 1 : 0, '\\') += byte;
      items.append(below(6) == 0 ? " NULL" : item + '"').append(count > 1 ? "," : "");
    }
    return "{" + items + "}";
  }
  const bool is_usual = below(3) > 0;
  const std::string sign = below(4) == 0 ? "-" : "";
  const auto number = [&](std::size_t whole, std::size_t fraction) {
    const std::string first = sign + digits(whole);
    return below(4) == 0 ? first : first + "." + digits(fraction);
  };
  switch (type.id) {
  case column_type::boolean: return pick("t¦f¦TRUE¦no¦on¦off¦1¦ 0 ");
  case column_type::int2: return is_usual ? sign + digits(1) : pick("32767¦-32768¦100¦+17");
  case column_type::int4:
    return is_usual ? sign + digits(1) : pick("2147483647¦-2147483648¦2024¦12¦31¦ 45");
  case column_type::integer:
    return is_usual ? sign + digits(2)
                    : pick("9223372036854775807¦-9223372036854775808¦4294967296¦-1");
  case column_type::float4:
  case column_type::real:
    return is_usual ? number(3, 3)
                    : pick("0¦-0¦NaN¦Infinity¦-inf¦1¦0.5¦2.5¦1e-4¦1e-5¦1e6¦3e38¦1e-30¦1e15¦1e23¦-"
                           "33554450");
  case column_type::numeric:
    if (below(8) == 0) return number(45, 25);
    return is_usual ? number(3, 4)
                    : pick("0¦0.00¦1¦1.0¦1.00¦NaN¦Infinity¦-Infinity¦2.5¦-0.5¦1e3¦1.5e-7¦9999."
                           "995¦1.0001¦10¦9223372036854775807");
  case column_type::uuid:
    return pick("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11¦{A0EEBC999C0B4EF8BB6D6BB9BD380A11}¦0000-0000-"
                "0000-0000-0000-0000-0000-00ff");
  case column_type::bytea: return pick(R"(¦\x00¦\x0001¦\xDEADbeef¦abc¦a\\b\001¦\xc3a4¦b)");
  case column_type::date:
  case column_type::timestamp:
  case column_type::timestamptz:
    if (is_usual) {
      const std::array fields{1960 + below(80), 1 + below(12), 1 + below(28), below(24), below(60)};
      return fmt::format("{}-{:02}-{:02} {:02}:{:02}:{}", fields[0], fields[1], fields[2],
                         fields[3], fields[4], pick("00¦07.5¦59.999999¦30Z¦01.1234565+02¦15-0530"));
    }
    return pick("infinity¦-infinity¦epoch¦2024-02-29¦2024-01-31T23:59:60¦2024-03-10 "
                "02:30¦2024-11-03 01:30¦2024-11-03 05:30Z¦0044-03-15 BC¦"
                "0001-01-01¦12345-06-07¦Jan 5, 2024 3:04 PM¦5 March "
                "99¦1/2/2023¦20241230T101112¦2021-01-03 24:00¦"
                "Tue, 06 Aug 2024 10:00 PST¦06-Aug-2024¦2000-06-01 12:00 Europe/Berlin¦2024/12/31");
  case column_type::interval:
    if (is_usual) return number(2, 2) + pick(" years¦ mon¦ weeks¦ days¦h¦ min¦ s¦ ms");
    return pick("0¦1 day¦24 hours¦1 month¦30 days¦1 year 2 mons -3 days 04:05:06.7¦-1-2¦3 "
                "4:05¦-00:00:01.5¦P1Y2M3DT4H5M6.5S¦"
                "@ 2 days 3 hours ago¦15 min¦-1 mon 40 days -30 hours¦2 centuries");
  case column_type::jsonb:
    return pick(
        R"(null¦true¦1¦1.0¦-0.0¦1e2¦"a"¦"\u00e4\n\ud83d\ude00"¦[]¦{}¦[1, "a", null]¦[[1,2],{"a":1}]¦["a","b"]¦{"a":1}¦)"
        R"({"b":{"a":[1,2.50,{"b":null}]},"a":"x, y","aa":null,"a":"z"}¦{"a":1.00,"":[]}¦[1]¦{"b":{"a":[1]}})");
  default:
    return pick(
        R"(¦a¦b¦,¦abc¦a,b,,c¦ Hello, wORLD ¦Käse ß Ünï¦0¦1¦-1¦12.5¦t¦a_b%c\d¦it's¦aaa¦ä¦x=12&y=345¦null¦two)"
        "\nlines");
  }
}

std::string sampler::argument_of(const std::string& function, std::size_t index,
                                 const std::vector<data_type>& types) {
  const data_type& type = types[index];
  const auto has = [&](std::string_view part) { return function.find(part) != std::string::npos; };
  const bool is_regex = has("regexp") || has("~") || function == "substring";
  if ((type.is(column_type::int4) || type.is(column_type::int2)) &&
      (has("pad") || has("repeat") || has("regexp") || has("series")))
    return pick("0¦1¦1¦1¦2¦3¦7¦-2");
  if (function == "width_bucket" && index < 3) return pick("0¦1¦2.5¦-7¦100¦NaN¦Infinity");
  // PostgreSQL overflows on the least integer here.
  if (function == "right" && index == 1) return pick("0¦2¦-2¦99¦-99");
  if (has("series") && index < 2)
    return type.id >= column_type::date ? pick("2024-01-31¦2024-03-09 12:00¦2024-04-01")
                                        : pick("1¦-3¦10¦4");
  if (has("series"))
    return type.id == column_type::interval ? pick("1 mon¦5 days¦-100 h¦0") : pick("1¦-2¦3¦0");
  if (function == "factorial" || (has("make_") && type.is(column_type::int4)))
    return pick("1¦2¦12¦5¦28¦0¦-1¦3");
  if (type.id == column_type::interval && function == "timezone") return pick("2 h¦-05:30¦1 day");
  // PostgreSQL 15 takes an infinity for a date here.
  if (function == "age")
    return pick("2024-03-31 01:00¦2024-02-29¦2023-01-31 23:00:00.5¦0010-12-01 BC¦2024-11-03 12:00");
  if (type.id != column_type::text) return value_of(type);
  if (type.is_array)
    return types[0].is(column_type::jsonb)
               ? pick("{}¦{a}¦{b,a}¦{b,a,1}¦{b,a,-1,b}¦{0}¦{1,a}¦{7}¦{a,NULL}¦{c}")
               : value_of(type);
  if (index == 1 && (has("~~") || has("like_") || function == "like"))
    return pick(R"(%¦¦a%¦%c¦_¦%b%¦a_c¦%\%%¦_ä%¦%,_%c¦%_¦%hello%¦k%_ß%¦%a%a%a)");
  if (index == 1 && is_regex) {
    return pick(
        R"(a¦¦b*¦^a¦c$¦(\w+)¦\s+¦(.)=(\d+)¦[^,]+¦a|ab|abc¦(x)?(b)¦y=([^&]*)¦.+?,¦[[:upper:]]¦(?i)hello¦o.l¦^l¦a{2}¦[]a-c-]¦\W¦[\s\S]¦(¦\.)");
  }
  if (is_regex && index > 1)
    return function == "regexp_replace" && index == 2 ? pick(R"(¦X¦<\1>¦\&\&¦\\¦\x)")
                                                      : pick("¦¦i¦g¦n¦gi");
  if (function == "similar_to_escape")
    return index == 0 ? pick("a%¦(a|b)_.¦[a%]+¦a#%") : pick("#¦");
  if (function == "timezone" || (index > 1 && (has("date_trunc") || has("make_"))))
    return pick("UTC¦America/New_York¦asia/kolkata¦Australia/Lord_Howe¦PST¦CET¦UTC+3¦+02¦Nowhere");
  if (function == "extract" || has("date_")) {
    return pick("microseconds¦milliseconds¦second¦minute¦HOUR¦day¦week¦month¦quarter¦year¦decade¦ce"
                "ntury¦millennium¦dow¦"
                "isodow¦doy¦isoyear¦epoch¦julian¦timezone¦timezone_hour¦timezone_minute");
  }
  if (function == "to_char" && types[0].id < column_type::date)
    return pick(
        R"(999¦0000¦9,999.99¦FM9,990.00¦FM999.999¦S999.9¦999.9S¦999MI¦999PR¦FM00¦9.9¦$999D0"x"¦SG999¦FM999.099)");
  if (function == "to_char") {
    if (types[0].id == column_type::interval) return pick("HH24:MI:SS¦DD HH12 MS¦YYYY MM");
    return pick(
        R"(YYYY-MM-DD"T"HH24:MI:SS.US¦Dy, DD Mon YY HH:MI am¦FMDay FMMonth FMDDth¦DAY month MON¦IYYY-IW-ID IDDD¦DDD D W WW Q CC J¦TZ tz OF TZH:TZM¦Y,YYY BC RM SSSS FF2 MS¦)");
  }
  if (function == "to_timestamp" || function == "to_date") {
    return index == 0 ? pick("2024-03-10 02:30:15.25¦20240229¦05 Dec 2000¦3/4/24 11:05 "
                             "PM¦2023-02-30¦2024-06-01 10 -03¦2024 60")
                      : pick("YYYY-MM-DD HH24:MI:SS.MS¦YYYYMMDD¦DD Mon YYYY¦MM/DD/YY HH12:MI "
                             "AM¦YYYY-MM-DD¦YYYY-MM-DD HH24 TZH¦YYYY DDD");
  }
  if (index == 1 && has("code")) return pick("hex¦base64¦escape");
  if (index == 0 && function == "decode") return pick("YWJj¦YQ==¦00ff¦¦a\\000");
  if (index == 1 && has("convert")) return "UTF8";
  if (index == 0 && function == "format") return pick("%s and %s¦%L%%¦%2$s %1$-6s|¦%5s¦none");
  return value_of(type);
}

} // namespace weir::test
