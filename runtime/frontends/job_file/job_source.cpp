#include <weir/runtime/frontends/job_file/job_source.hpp>

#include <weir/runtime/frontends/job_file/input_notes.hpp>
#include <weir/serialization/base/suggest.hpp>
#include <weir/serialization/text/strings.hpp>
#include <weir/serialization/text/time_text.hpp>
#include <weir/serialization/types/type_names.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

bool lists(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

} // namespace

job_source::job_source(job_table& table, const job_surroundings& around,
                       std::vector<std::string>& warnings, source_note note)
    : name_{table.name()}, place_{table.place()}, warnings_{&warnings}, time_{table.name_of(
                                                                            "time")},
      key_{table.names("key")}, deleted_{table.name_of("deleted")}, chosen_{
                                                                        table.names("columns")} {
  read_time(table);
  read_types(table);
  spec_.skip_bad_rows = table.choice("on_error", {"fail", "skip"}) == 1U;
  label_ = table.text("label").value_or("");
  spec_.rate = table.positive_number("rate");
  input_ = around.notes->input_of(table, around);
  if (input_.catalog) use_catalog(around, std::move(note));
  look_at_input();

  if (input_.change_events) {
    if (key_.empty()) place_.fail("change events need 'key', the table's primary key");
    if (!deleted_) deleted_ = mention{"__deleted", place_};
  }
  if (deleted_ && key_.empty()) {
    deleted_->place.fail("'deleted' needs 'key', the columns that say what is deleted");
  }
  for (const char* key : {"time_unit", "time_format", "timezone", "max_delay", "max_jump"}) {
    if (!time_ && !input_.brings_time && table.has(key)) {
      warnings.push_back(fmt::format("{}: '{}' has no effect without 'time', the event-time column",
                                     table.place(key).text, key));
    }
  }
  if (offered_.empty() && chosen_.empty()) {
    warnings.push_back(place_.text + ": its input is empty for now, so only the columns that the "
                                     "job names are read; list others under 'columns'");
  }

  for (const mention& each : chosen_) want_own(each, input_.open_ended && !input_.has_field);
  if (time_) want_own(*time_, false);
  for (const mention& each : key_) want_own(each, false);
  if (deleted_) want_own(*deleted_, input_.open_ended || input_.change_events);
  for (const mention& each : typed_) want_own(each, input_.open_ended && !input_.has_field);
}

void job_source::read_time(job_table& table) {
  const std::vector<std::string> units{"s", "ms", "us", "ns"};
  if (const auto unit = table.choice("time_unit", units)) {
    times_.unit = parse_duration('1' + units[*unit]);
  }
  times_.pattern = table.text("time_format").value_or("");
  times_.timezone = table.text("timezone").value_or("");
  if (times_.unit && !times_.pattern.empty()) {
    table.place("time_format")
        .fail("keep 'time_unit' if times are epoch numbers, and otherwise 'time_format'");
  }
  spec_.time = {.max_delay = table.span("max_delay"),
                .max_jump = table.span("max_jump"),
                .idle_after = table.span("idle_after"),
                .wall_clock_lag = table.span("wall_clock_lag"),
                .fail_on_late = table.choice("on_late", {"divert", "fail"}) == 1U};
}

void job_source::read_types(job_table& table) {
  std::optional<job_table> types = table.table("types");
  if (!types) return;
  for (const std::string& name : types->keys()) {
    const std::string text = types->text(name).value();
    typed_.push_back({name, types->place(name)});
    types_.push_back({name, typed_.back().place.blame([&] { return parse_data_type(text); })});
  }
}

void job_source::use_catalog(const job_surroundings& around, source_note note) {
  catalog_ =
      std::make_shared<source_catalog>(name_, input_.catalog, std::move(note), *around.notes);
  if (!chosen_.empty() && (!key_.empty() || !input_.change_events)) {
    // If the job gives the types too, it can start while the server is down.
    input_.columns = [names = names_of(chosen_)](std::span<const std::string> /*named*/) {
      return names;
    };
    return;
  }
  for (const mention& each : chosen_) catalog_->find(each.name);
  input_.columns = [catalog = catalog_](std::span<const std::string> named) {
    return catalog->names(named);
  };
  if (!key_.empty() || !input_.change_events) return;
  for (const std::string& part : catalog_->entry().key) {
    const auto spelled = std::ranges::find_if(
        chosen_, [&](const mention& each) { return folded(each.name) == folded(part); });
    key_.push_back({spelled == chosen_.end() ? part : spelled->name, place_});
  }
  if (key_.empty()) {
    place_.fail("its table has no primary key; add one, or set its REPLICA IDENTITY to FULL and "
                "give as 'key' the columns that tell its rows apart");
  }
}

column job_source::described(std::string name) const {
  if (const auto typed = find_column(types_, name)) return types_[*typed];
  if (!catalog_ || (deleted_ && name == deleted_->name)) return {std::move(name)};
  const std::optional<column> listed = catalog_->find(name);
  return {std::move(name), listed ? listed->type : data_type{}};
}

void job_source::look_at_input() {
  // Names help to find a header below a title, but an empty input would only echo them.
  std::vector<std::string> own = names_of(chosen_);
  if (time_) own.push_back(time_->name);
  for (const mention& part : key_) own.push_back(part.name);
  offered_ = input_.columns(own);
  if (offered_ == own && input_.columns({}).empty()) offered_.clear();
}

column_presence job_source::presence_of(const std::string& name) {
  if (lists(named_, name)) return column_presence::kept;
  const auto known = presences_.find(name);
  return known != presences_.end() ? known->second : presences_[name] = find(name);
}

column_presence job_source::find(const std::string& name) {
  const auto at_top = chosen_.empty() ? column_presence::kept : column_presence::offered;
  if (offered_.empty()) return column_presence::possible;
  if (lists(offered_, name)) return at_top;

  const bool respelled = std::ranges::any_of(
      offered_, [&](const std::string& other) { return folded(other) == folded(name); });
  if (respelled || name.find('.') != std::string::npos) {
    // Looking with the other names too keeps this one from taking a column that is theirs.
    std::vector<std::string> named = named_;
    named.push_back(name);
    if (lists(input_.columns(named), name)) return respelled ? at_top : column_presence::offered;
  }
  return input_.open_ended ? column_presence::possible : column_presence::absent;
}

void job_source::look_below_title(const std::string& name) {
  // A header that has a name of the job is the right one, and another row would have this as a
  // value.
  if (input_.open_ended || !named_.empty()) return;
  std::vector<std::string> names = input_.columns(std::span{&name, 1});
  if (!lists(names, name)) return;
  offered_ = std::move(names);
  presences_.clear();
}

void job_source::search_for(const std::string& name) {
  if (catalog_ && presence_of(name) == column_presence::absent) {
    if (!catalog_->find(name)) return;
    if (chosen_.empty()) offered_.push_back(name);
    presences_[name] = column_presence::offered;
  }
  if (presence_of(name) == column_presence::absent) return look_below_title(name);
  if (presence_of(name) != column_presence::possible || offered_.empty()) return;
  const auto resembles = [&](const std::string& other) { return is_near_miss(name, other); };
  const std::optional<bool> found = input_.has_field ? input_.has_field(name) : std::nullopt;
  if (found) {
    presences_[name] = *found ? column_presence::offered : column_presence::absent;
  } else if (std::ranges::any_of(offered_, resembles)) {
    presences_[name] = column_presence::absent;
  }
}

void job_source::want(const mention& wanted) {
  search_for(wanted.name);
  const column_presence presence = presence_of(wanted.name);
  if (presence == column_presence::absent) return;
  if (presence == column_presence::possible && !offered_.empty()) {
    warnings_->push_back(fmt::format("{}: the first rows of source '{}' have no field '{}'; it is "
                                     "read from any later row that has it",
                                     wanted.place.text, name_, wanted.name));
  }
  if (!lists(named_, wanted.name)) named_.push_back(wanted.name);
  column_use& use = uses_[wanted.name];
  use = {use.needed || wanted.use.needed, use.number || wanted.use.number,
         use.boolean || wanted.use.boolean, use.ordered || wanted.use.ordered};
}

void job_source::want_own(const mention& wanted, bool may_be_missing) {
  if (!may_be_missing) {
    want(wanted);
  } else if (!lists(named_, wanted.name)) {
    named_.push_back(wanted.name);
  }
  if (!lists(named_, wanted.name)) {
    wanted.place.fail(fmt::format("the {} has no column '{}'{}",
                                  input_.open_ended || catalog_ ? "input" : "input's header",
                                  wanted.name, suggest_or_list(wanted.name, offered_)));
  }
}

std::vector<std::string> job_source::column_names() const {
  if (!chosen_.empty()) return named_;
  const auto is_offered = [this](const std::string& name) { return lists(offered_, name); };
  std::vector<std::string> names =
      std::ranges::all_of(named_, is_offered) ? offered_ : input_.columns(named_);
  for (const std::string& name : named_) {
    if (!lists(names, name)) names.push_back(name);
  }
  return names;
}

logical::relation job_source::make(const schema& declared) const {
  row_format rows{.times = times_, .inferred = chosen_.empty() && writes_all_};
  for (std::string& name : column_names()) {
    const auto use = uses_.find(name);
    rows.uses.push_back(use == uses_.end() ? column_use{} : use->second);
    if (const auto known = find_column(declared, name)) {
      rows.uses.back().needed = !deleted_ || name != deleted_->name;
      rows.columns.push_back(declared[*known]);
    } else {
      rows.columns.push_back(described(std::move(name)));
    }
  }
  const auto index_of = [&](const mention& own) {
    return find_column(rows.columns, own.name).value();
  };
  if (time_) rows.time_column = index_of(*time_);
  for (const mention& part : key_) rows.key.push_back(index_of(part));
  if (deleted_) rows.deleted = index_of(*deleted_);
  rows.is_log = input_.is_log;

  source_spec spec = spec_;
  spec.connector = place_.blame([&] { return input_.connector(rows); });
  // Rows without a time cannot trail, so a table that keeps growing has no delay to state.
  if (!time_ && (!input_.brings_time || input_.time_rises) && spec.connector->endless()) {
    spec.time.max_delay = duration::zero();
  }
  return logical::make(logical::source{std::move(rows), std::move(spec), input_.brings_time}, {},
                       name_, {.origin = place_.text, .label = label_});
}

} // namespace weir
