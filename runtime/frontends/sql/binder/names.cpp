#include <weir/runtime/frontends/sql/binder/binder.hpp>

#include <weir/serialization/base/suggest.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace weir::sql {
namespace {

std::string spelled(const term& name) {
  return name.qualifier.empty() ? fmt::format("\"{}\"", name.text)
                                : fmt::format("{}.{}", name.qualifier, name.text);
}

void add_names(const std::vector<scope_column>& columns, std::vector<std::string>& names) {
  for (const scope_column& each : columns) names.push_back(each.name);
}

} // namespace

bool binder::is_called(const std::string& name, const std::string& written) const {
  const auto folded = [](char letter) { return std::tolower(static_cast<unsigned char>(letter)); };
  return name == written ||
         (std::ranges::equal(name, written, {}, folded, folded) && any_case_names_.contains(name));
}

void binder::refuse_ambiguous(const term& name) const {
  fail(name.at, fmt::format("column reference {} is ambiguous{}", spelled(name),
                            name.qualifier.empty() ? "; put its table's name in front" : ""));
}

const scope_column* binder::find_among(const std::vector<scope_column>& columns,
                                       const term& name) const {
  if (name.place) return &columns.at(name.place.value());
  const bool has_exact = std::ranges::count(columns, name.text, &scope_column::name) > 0;
  const scope_column* found = nullptr;
  for (const scope_column& each : columns) {
    if (has_exact ? each.name != name.text : !is_called(each.name, name.text)) continue;
    if (found != nullptr) refuse_ambiguous(name);
    found = &each;
  }
  return found;
}

std::pair<scope*, const scope_table*> binder::find_table(const term& name, scope& in) const {
  for (scope* owner = &in; owner != nullptr; owner = owner->parent) {
    for (const scope_table& each : owner->names.tables) {
      if (each.name == name.qualifier) return {owner, &each};
    }
  }
  std::vector<std::string> known;
  for (const scope* owner = &in; owner != nullptr; owner = owner->parent) {
    for (const scope_table& each : owner->names.tables) known.push_back(each.name);
  }
  fail(name.at, fmt::format("missing FROM-clause entry for table \"{}\"{}", name.qualifier,
                            suggest(name.qualifier, known)));
}

binder::found_column binder::find_column(const term& name, scope& in) const {
  std::vector<std::string> known;
  if (!name.qualifier.empty()) {
    const auto [owner, named] = find_table(name, in);
    if (const scope_column* found = find_among(named->columns, name)) return {owner, found};
    add_names(named->columns, known);
  } else {
    for (scope* owner = &in; owner != nullptr; owner = owner->parent) {
      const scope_column* found = find_among(owner->names.columns, name);
      if (found == nullptr) continue;
      for (const scope* other = owner; other->has_siblings; other = other->parent) {
        if (find_among(other->parent->names.columns, name) != nullptr) refuse_ambiguous(name);
      }
      return {owner, found};
    }
    for (scope* owner = &in; owner != nullptr; owner = owner->parent) {
      add_names(owner->names.columns, known);
      for (const scope_table& each : owner->names.tables) {
        if (each.name != name.text) continue;
        if (each.is_scalar) return {owner, &each.columns.front()};
        fail(name.at, "a whole row as a value is not supported; name its columns");
      }
    }
  }
  fail(name.at,
       fmt::format("column {} does not exist{}", spelled(name), suggest(name.text, known)));
}

expression binder::bind_column(const term& name, scope& in) {
  const found_column found = find_column(name, in);
  if (found.owner->is_forbidden) {
    fail(name.at, "the combining JOIN type must be INNER or LEFT for a LATERAL reference");
  }
  return reference(found.owner->groups ? grouped_column(name, found, in) : found.column->index,
                   found.column->type, found.owner->level - (found.column->is_outer ? 1 : 0), in);
}

std::size_t binder::grouped_column(const term& name, const found_column& found,
                                   const scope& in) const {
  const grouping& groups = found.owner->groups.value();
  const std::size_t index = found.column->index;
  if (groups.columns.contains(index)) return groups.columns.at(index);

  const auto is_always_a_key = [&](std::size_t part) {
    return groups.columns.contains(part) &&
           std::ranges::all_of(groups.sets, [&](const key_columns& set) {
             return std::ranges::count(set, groups.columns.at(part)) > 0;
           });
  };
  for (const scope_table& each : found.owner->names.tables) {
    if (!each.primary_key.empty() && std::ranges::all_of(each.primary_key, is_always_a_key) &&
        std::ranges::count(each.columns, index, &scope_column::index) > 0) {
      found.owner->needs->columns.push_back(index);
      throw regroup{found.owner->needs};
    }
  }
  fail(name.at, fmt::format("column {}{} must appear in the GROUP BY clause or be used in an "
                            "aggregate function",
                            spelled(name), found.owner == &in ? "" : " of the outer query"));
}

expression binder::reference(std::size_t index, data_type type, std::size_t level,
                             const scope& in) {
  reach_ = std::min(reach_, level);
  return level == in.level ? column_ref(index, type) : outer_ref(in.level - level - 1, index, type);
}

std::vector<target> binder::expand_targets(const select_body& select, scope& in) const {
  std::vector<target> targets;
  for (const target& each : select.targets) {
    const term& value = each.value;
    if (value.what == term::kind::star) {
      if (value.qualifier.empty() && select.from.empty()) {
        fail(value.at, "SELECT * with no tables specified is not valid");
      }
      std::size_t place = 0;
      for (const scope_column& shown :
           value.qualifier.empty() ? in.names.columns : find_table(value, in).second->columns) {
        targets.push_back({{.what = term::kind::column,
                            .at = value.at,
                            .text = shown.name,
                            .qualifier = value.qualifier,
                            .place = place++},
                           shown.name});
      }
    } else if (!each.name.empty()) {
      targets.push_back(each);
    } else {
      std::string name = result_name(value);
      // A file's column keeps the file's spelling.
      if (value.what == term::kind::column) {
        const std::string& own = find_column(value, in).column->name;
        if (is_called(own, name)) name = own;
      }
      targets.push_back({value, std::move(name)});
    }
    if (targets.size() > most_columns) {
      fail(value.at, fmt::format("a query can have at most {} columns", most_columns));
    }
  }
  return targets;
}

} // namespace weir::sql
