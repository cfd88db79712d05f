#include <weir/serialization/calendar/zone_rules.hpp>

#include <weir/serialization/base/ascii.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/calendar/calendar_text.hpp>

#include <cctz/time_zone.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>

namespace weir {
namespace {

/// Minutes east of Greenwich. Where a name has several meanings, PostgreSQL's.
const std::map<std::string_view, int>& zone_abbreviations() {
  static const std::map<std::string_view, int> known{
      {"z", 0},      {"zulu", 0},   {"ut", 0},     {"utc", 0},     {"uct", 0},     {"gmt", 0},
      {"wet", 0},    {"bst", 60},   {"cet", 60},   {"met", 60},    {"mez", 60},    {"wat", 60},
      {"cest", 120}, {"mest", 120}, {"mesz", 120}, {"eet", 120},   {"ist", 120},   {"sast", 120},
      {"eest", 180}, {"eat", 180},  {"pkt", 300},  {"ict", 420},   {"hkt", 480},   {"awst", 480},
      {"jst", 540},  {"kst", 540},  {"acst", 570}, {"aest", 600},  {"acdt", 630},  {"aedt", 660},
      {"nzst", 720}, {"nzdt", 780}, {"ndt", -150}, {"adt", -180},  {"brt", -180},  {"nst", -210},
      {"ast", -240}, {"edt", -240}, {"est", -300}, {"cdt", -300},  {"cst", -360},  {"mdt", -360},
      {"mst", -420}, {"pdt", -420}, {"pst", -480}, {"akdt", -480}, {"akst", -540}, {"hst", -600}};
  return known;
}

/// The installed zones by their names in lower case. A name from a row never becomes a path.
const std::map<std::string, std::string>& installed_zones() {
  static const auto names = [] {
    namespace fs = std::filesystem;
    const char* chosen = std::getenv("TZDIR");
    const fs::path root = chosen != nullptr && *chosen != 0 ? chosen : "/usr/share/zoneinfo";
    std::map<std::string, std::string> found;
    std::error_code failure;
    for (const fs::directory_entry& file : fs::recursive_directory_iterator{root, failure}) {
      const std::string name = file.path().lexically_relative(root).string();
      if (!is_ascii_lower(name.front())) found.emplace(ascii_lowered(name), name);
    }
    return found;
  }();
  return names;
}

cctz::time_point<cctz::seconds> second_at(std::int64_t micros) {
  return cctz::time_point<cctz::seconds>{cctz::seconds{floor_div(micros, micros_per_second)}};
}

} // namespace

struct zone_rules::rules {
  cctz::time_zone zone;
};

std::optional<zone_rules> zone_rules::find_iana(std::string_view name) {
  const std::string lowered = ascii_lowered(name);
  if (lowered == "utc" || lowered == "etc/utc") return zone_rules{};
  const auto known = installed_zones().find(lowered);
  rules loaded;
  if (known == installed_zones().end() || !cctz::load_time_zone(known->second, &loaded.zone))
    return std::nullopt;
  zone_rules result;
  result.rules_ = std::make_shared<const rules>(loaded);
  return result;
}

std::optional<zone_rules> zone_rules::find(std::string_view name) {
  const auto known = zone_abbreviations().find(ascii_lowered(name));
  if (known != zone_abbreviations().end()) return zone_rules{known->second * 60};
  if (auto zone = find_iana(name)) return zone;

  std::string_view offset{std::find_if_not(name.begin(), name.end(), is_ascii_letter), name.end()};
  const bool is_east = offset.starts_with('-');
  if (is_east || offset.starts_with('+')) offset.remove_prefix(1);
  const auto seconds =
      offset.substr(0, offset.find(':')).size() <= 2 ? take_zone_offset(offset) : std::nullopt;
  if (!seconds || !offset.empty()) return std::nullopt;
  return zone_rules{is_east ? *seconds : -*seconds};
}

zone_rules zone_rules::named(std::string_view name) {
  if (auto zone = find(name)) return std::move(*zone);
  throw error{errc::bad_input, fmt::format("time zone \"{}\" not recognized", name)};
}

std::int32_t zone_rules::look_up_utc(std::int64_t utc) const {
  return rules_->zone.lookup(second_at(utc)).offset;
}

std::int32_t zone_rules::look_up_local(std::int64_t local) const {
  const std::int64_t seconds = floor_div(local, micros_per_second);
  const auto found = rules_->zone.lookup(cctz::civil_second{1970, 1, 1, 0, 0, 0} + seconds);
  return static_cast<std::int32_t>(seconds -
                                   std::max(found.pre, found.post).time_since_epoch().count());
}

std::string zone_rules::abbreviation_at(std::int64_t utc) const {
  if (rules_) return rules_->zone.lookup(second_at(utc)).abbr;
  if (fixed_ == 0) return "UTC";
  byte_buffer text;
  append_zone_offset(fixed_, text);
  return std::string{text.view()};
}

std::int64_t zone_rules::add(std::int64_t utc, const time_interval& by) const {
  if (by.months != 0) utc = to_utc(add_interval(to_local(utc), {.months = by.months}));
  if (by.days != 0) utc = to_utc(add_interval(to_local(utc), {.days = by.days}));
  return is_finite_time(utc) ? checked_time(__int128{utc} + by.micros) : utc;
}

} // namespace weir
