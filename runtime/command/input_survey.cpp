#include <weir/runtime/command/input_survey.hpp>

#include <weir/runtime/frontends/job_file/input_scan.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/row_converter.hpp>
#include <weir/serialization/text/strings.hpp>
#include <weir/serialization/text/time_parser.hpp>

#include <algorithm>

namespace weir {
namespace {

constexpr std::size_t sampled_rows = 1000;
constexpr std::size_t surveyed_rows = 20'000'000;

time_format format_for_unit(const std::string& unit) {
  return unit.empty() ? time_format{} : time_format{.unit = parse_duration('1' + unit)};
}

bool sounds_like_time(const std::string& column_name) {
  const std::string name = folded(column_name);
  return name == "t" || name == "ts" || name == "at" || name.ends_with("_at") ||
         name.ends_with("_ts") || name.find("time") != std::string::npos ||
         name.find("date") != std::string::npos;
}

/// The share of `values` that are plausible times in that unit, and the share that are in order.
std::pair<double, double> judge_as_times(const std::vector<std::string>& values,
                                         const std::string& unit) {
  using std::chrono::years;
  const time_parser parser{format_for_unit(unit)};
  double readable = 0;
  double ordered = 0;
  timestamp previous = start_of_time;
  for (const std::string& value : values) {
    const std::string padded = value + std::string(text_padding, '\0');
    timestamp time;
    if (!parser.parse({padded.data(), value.size()}, time)) continue;
    const duration age = time.time_since_epoch();
    if (!unit.empty() && (age < years{30} || age > years{130})) continue;
    ++readable;
    if (std::exchange(previous, time) <= time) ++ordered;
  }
  const auto count = static_cast<double>(std::max<std::size_t>(values.size(), 1));
  return {readable / count, ordered / count};
}

void choose_time_column(const std::vector<std::vector<std::string>>& samples, input_survey& into) {
  double best = 0;
  const auto offer = [&](double score, std::size_t index, const std::string& unit, bool readable) {
    if (score <= best) return;
    best = score;
    into.time = into.columns[index];
    const auto example = std::ranges::find_if_not(
        samples[index], [](const std::string& text) { return text.empty(); });
    into.time_example = example == samples[index].end() ? "" : *example;
    into.time_unit = unit;
    into.time_is_readable = readable;
  };
  for (std::size_t index = 0; index < samples.size(); ++index) {
    const bool by_name = sounds_like_time(into.columns[index]);
    if (by_name && !samples[index].empty()) offer(1, index, "", false);
    for (const std::string unit : {"", "s", "ms", "us", "ns"}) {
      const auto [readable, ordered] = judge_as_times(samples[index], unit);
      // Long ids look like epoch numbers too, so a number counts for less unless its name helps.
      const bool convincing = unit.empty() || by_name;
      if (readable > 0.5) offer((convincing ? 3 : 0) + readable + ordered, index, unit, true);
    }
  }
}

/// The columns of the table, if `fields` are those of Debezium's events; otherwise none.
std::vector<std::string> changed_columns(const std::vector<std::string>& fields,
                                         const std::string& path, file_system& files) {
  const auto has = [&](const char* name) { return std::ranges::count(fields, name) > 0; };
  if (!(has("op") && has("after")) && !has("payload")) return {};
  return file_input{path, {}, {.format = file_format::debezium}, files}.columns({});
}

} // namespace

input_survey survey_input(const std::string& path, file_system& files) {
  const file_input input{path, {}, {}, files};
  input_survey survey{.columns = input.columns({})};
  if (survey.columns.empty()) {
    throw error{errc::bad_input,
                path + " has no row to go by; it must be CSV with a header, or JSON objects"};
  }
  if (input.format() == file_format::jsonl) {
    std::vector<std::string> changed = changed_columns(survey.columns, path, files);
    if (!changed.empty()) return {.columns = std::move(changed), .change_events = true};
  }
  row_format format;
  for (const std::string& name : survey.columns) format.columns.push_back({name});

  std::vector<std::vector<std::string>> samples(survey.columns.size());
  scan_input(input, format, files, sampled_rows,
             [&](const partition&, const batch& rows, std::span<const bad_row>) {
               for (const record& each : rows.records) {
                 cell_reader cells = each.row().cells();
                 for (auto& sample : samples) sample.emplace_back(cells.next().bytes);
               }
               return true;
             });
  choose_time_column(samples, survey);
  if (!survey.time_is_readable) return survey;

  format.time_column = find_column(format.columns, survey.time);
  format.times = format_for_unit(survey.time_unit);
  std::map<std::uint32_t, timestamp> newest;
  const auto measure = [&](const partition& from, const batch& rows, std::span<const bad_row> bad) {
    timestamp& latest = newest.try_emplace(from.ordinal, start_of_time).first->second;
    for (const record& each : rows.records) {
      latest = std::max(latest, each.time);
      survey.delays.add(shifted(latest, -each.time.time_since_epoch()).time_since_epoch());
    }
    survey.rows += rows.records.size() + bad.size();
    survey.bad_rows += bad.size();
    return true;
  };
  survey.cut_short = !scan_input(input, format, files, surveyed_rows, measure);
  return survey;
}

} // namespace weir
