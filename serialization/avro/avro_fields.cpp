#include <weir/serialization/avro/avro_fields.hpp>

#include <weir/serialization/base/ascii.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/row_converter.hpp>
#include <weir/serialization/text/strings.hpp>

#include <algorithm>
#include <map>
#include <set>

namespace weir {
namespace {

/// The names that the fields of one record have had, in all its versions. They are in lower case.
class field_history {
public:
  using names = std::set<std::string>;

  void add(const avro_type& record) {
    for (const avro_field& field : record.fields) {
      for (const std::string& alias : field.aliases) {
        earlier_[ascii_lowered(field.name)].insert(ascii_lowered(alias));
        later_[ascii_lowered(alias)].insert(ascii_lowered(field.name));
      }
    }
  }

  /// Each starts with the name itself, and goes on with the nearest.
  [[nodiscard]] std::vector<std::string> earlier(const std::string& name) const {
    return reached(name, earlier_);
  }
  [[nodiscard]] std::vector<std::string> later(const std::string& name) const {
    return reached(name, later_);
  }

private:
  static std::vector<std::string> reached(const std::string& name,
                                          const std::map<std::string, names>& links) {
    std::vector<std::string> all{ascii_lowered(name)};
    names seen{all.front()};
    for (std::size_t next = 0; next < all.size(); ++next) {
      const auto found = links.find(all[next]);
      if (found == links.end()) continue;
      for (const std::string& each : found->second) {
        if (seen.insert(each).second) all.push_back(each);
      }
    }
    return all;
  }

  std::map<std::string, names> earlier_;
  std::map<std::string, names> later_;
};

/// Finds a record's fields by name.
class field_index {
public:
  explicit field_index(const avro_type& record) {
    for (const avro_field& field : record.fields)
      fields_.emplace(ascii_lowered(field.name), &field);
  }

  /// The field called `name`, or else the first that is called one of the `others`.
  [[nodiscard]] const avro_field* find(const std::string& name,
                                       std::span<const std::string> others) const {
    for (auto [at, end] = fields_.equal_range(ascii_lowered(name)); at != end; ++at) {
      if (at->second->name == name) return at->second;
    }
    for (const std::string& each : others) {
      const auto found = fields_.lower_bound(each);
      if (found != fields_.end() && found->first == each) return found->second;
    }
    return nullptr;
  }

private:
  std::multimap<std::string, const avro_field*> fields_;
};

} // namespace

struct avro_fields::plan {
  struct step {
    const avro_field* field = nullptr;
    std::vector<node*> readers = {};
    bool is_new = false;
  };

  /// One for each of the writer's fields.
  std::vector<step> steps;

  /// The wanted fields that it lacks, each with the field whose default it takes.
  std::vector<std::pair<node*, const avro_field*>> defaults;
};

/// A field that is wanted, or that leads to wanted ones.
struct avro_fields::node {
  struct version {
    std::size_t number;
    const avro_type* record;

    /// It is one of a union's records, and so says nothing about the others.
    bool has_rivals;
  };

  std::optional<avro_path> slot;
  std::map<std::string, node> fields;

  /// The records that stand here in the subject's versions, oldest first.
  std::vector<version> versions;
  field_history history;
  std::map<const avro_type*, plan> plans;

  node& at(std::string_view path) {
    const std::size_t dot = path.find('.');
    node& next = fields[std::string{path.substr(0, dot)}];
    return dot == std::string_view::npos ? next : next.at(path.substr(dot + 1));
  }

  void note(std::size_t number, const avro_type& type, std::set<const avro_type*>& seen) {
    const std::vector<const avro_type*> all = type.alternatives();
    for (const avro_type* each : all) {
      if (!each->has_columns() || !seen.insert(each).second) continue;
      versions.push_back({number, each, all.size() > 1});
      history.add(*each);
    }
  }

  /// Tells the nodes below which records stand there.
  void hand_down() {
    std::map<const node*, std::set<const avro_type*>> seen;
    for (const version& each : versions) {
      const field_index index{*each.record};
      for (auto& [name, inner] : fields) {
        if (inner.fields.empty()) continue;
        const avro_field* field = index.find(name, history.earlier(name));
        if (field == nullptr) field = index.find(name, history.later(name));
        if (field != nullptr) inner.note(each.number, *field->type, seen[&inner]);
      }
    }
    for (auto& each : fields) each.second.hand_down();
  }
};

avro_fields::avro_fields(avro_lineage lineage, std::span<const avro_path> paths,
                         const std::string& bare, const std::optional<std::string>& watched)
    : lineage_{std::move(lineage)}, root_{std::make_unique<node>()} {
  for (const avro_path& path : paths) {
    values_.resize(std::max(values_.size(), path.slot + 1));
    root_->at(path.name).slot = path;
    if (path.name == bare) bare_ = &root_->at(bare);
  }
  if (watched) watched_ = watched->empty() ? root_.get() : &root_->at(*watched);
  std::set<const avro_type*> seen;
  for (std::size_t number = 0; number < lineage_.versions.size(); ++number)
    root_->note(number, lineage_.versions[number]->root(), seen);
  root_->hand_down();
}

avro_fields::~avro_fields() = default;

const avro_fields::plan& avro_fields::plan_for(node& wanted, const avro_type& record) {
  const auto [place, is_new] = wanted.plans.try_emplace(&record);
  plan& made = place->second;
  if (!is_new) return made;
  wanted.history.add(record);
  made.steps.reserve(record.fields.size());
  for (const avro_field& field : record.fields) made.steps.push_back({&field});
  const auto step_of = [&](const avro_field* field) -> plan::step& {
    return made.steps[static_cast<std::size_t>(field - record.fields.data())];
  };

  const field_index written{record};
  std::map<std::string, node*> missing;
  for (auto& [name, inner] : wanted.fields) {
    const avro_field* field = written.find(name, wanted.history.earlier(name));
    if (field != nullptr) step_of(field).readers.push_back(&inner);
    if (field == nullptr) missing.emplace(name, &inner);
  }
  std::erase_if(missing, [&](const auto& each) {
    const avro_field* field = written.find(each.first, wanted.history.later(each.first));
    if (field == nullptr || !step_of(field).readers.empty()) return false;
    step_of(field).readers.push_back(each.second);
    return true;
  });

  std::vector<node::version> nearest = wanted.versions;
  const auto is_later = [this](const node::version& each) { return each.number >= lineage_.older; };
  std::reverse(std::stable_partition(nearest.begin(), nearest.end(), is_later), nearest.end());
  for (const node::version& version : nearest) {
    if (version.has_rivals && version.record->name != record.name) continue;
    const field_index index{*version.record};
    std::erase_if(missing, [&](const auto& each) {
      const avro_field* field = index.find(each.first, wanted.history.earlier(each.first));
      if (field == nullptr || !field->fallback) return false;
      made.defaults.emplace_back(each.second, field);
      return true;
    });
    if (&wanted != watched_ || version.number + 1 != lineage_.versions.size()) continue;
    for (plan::step& step : made.steps) {
      if (step.readers.empty() && index.find(step.field->name, {}) != nullptr) step.is_new = true;
    }
  }
  return made;
}

std::span<cell> avro_fields::read(std::string_view datum) {
  text_.clear();
  picked_.clear();
  new_field_ = reading_ = nullptr;
  avro_input from{datum};
  try {
    const avro_type* type = &lineage_.writer->root();
    if (type->kind == avro_kind::choice)
      type = type->branches[from.read_index(type->branches.size())];
    read_value(type->has_columns() || bare_ == nullptr ? *root_ : *bare_, *type, 0, from);
  } catch (const error& failure) {
    if (reading_ == nullptr || failure.code() != errc::bad_input) throw;
    throw error{errc::bad_input, "field " + excerpt(*reading_) + ": " + failure.what()};
  }
  if (!from.rest().empty()) avro_input::fail("more bytes follow the last field");
  text_.room(text_padding);
  std::ranges::fill(values_, cell{});
  for (const picked& each : picked_)
    values_[each.slot] = {each.kind, {text_.data() + each.start, each.end - each.start}};
  return values_;
}

void avro_fields::read_value(node& wanted, const avro_type& written, std::size_t depth,
                             avro_input& from) {
  const avro_type& type = written.kind == avro_kind::choice
                              ? *written.branches[from.read_index(written.branches.size())]
                              : written;
  const bool enters = !wanted.fields.empty() && type.has_columns();
  if (wanted.slot) {
    avro_input whole = from;
    const std::size_t start = text_.size();
    const cell_kind kind = read_avro_value(type, wanted.slot->type, depth, whole, text_);
    if (text_.size() > longest_row) avro_input::fail("the row is longer than 16 MiB");
    if (kind != cell_kind::null) picked_.push_back({wanted.slot->slot, kind, start, text_.size()});
    if (!enters) from = whole;
  } else if (!enters) {
    skip_avro_value(type, depth, from);
  }
  if (enters) read_record(plan_for(wanted, type), depth + 1, from);
}

void avro_fields::read_record(const plan& how, std::size_t depth, avro_input& from) {
  for (const plan::step& step : how.steps) {
    const avro_type& type = *step.field->type;
    const avro_input start = from;
    reading_ = &step.field->name;
    if (step.readers.empty()) skip_avro_value(type, depth, from);
    for (node* reader : step.readers) {
      from = start;
      read_value(*reader, type, depth, from);
    }
    if (step.is_new && new_field_ == nullptr) {
      const avro_type& found =
          type.kind == avro_kind::choice
              ? *type.branches[avro_input{start}.read_index(type.branches.size())]
              : type;
      if (found.kind != avro_kind::null) new_field_ = &step.field->name;
    }
  }
  for (const auto& [reader, field] : how.defaults) {
    avro_input fallback{field->fallback.value()};
    reading_ = &field->name;
    read_value(*reader, *field->type, depth, fallback);
  }
}

} // namespace weir
