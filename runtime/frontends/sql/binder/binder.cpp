#include <weir/runtime/frontends/sql/binder/binder.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace weir::sql {
namespace {

std::size_t size_of(const expression& formula) {
  std::size_t size = 1 + formula.text.size() / 64;
  for (const expression& each : formula.arguments) size += size_of(each);
  return size;
}

} // namespace

bound_query binder::bind_ordered(const query& written) {
  work_ = 0;
  return bind_query(written, {});
}

logical::relation visible_rows(const table& from) {
  return logical::picked(from.rows,
                         logical::column_range(0, std::min(from.width, from.rows.width())));
}

table binder::bind_view(const query& written, const std::vector<std::string>& names) {
  const bound_query bound =
      source_->blame(written.at, [&] { return renamed(bind_ordered(written), names, written.at); });
  std::set<std::string> seen;
  for (const column& each : std::span{bound.rows->columns}.first(bound.width)) {
    if (seen.insert(each.name).second) continue;
    fail(written.at,
         fmt::format("column \"{}\" specified more than once; rename one with AS", each.name));
  }
  return {.rows = bound.rows, .width = bound.width, .order = bound.order};
}

void binder::charge(std::size_t work) {
  constexpr std::size_t most_work = 1'000'000;
  work_ += work;
  if (work_ > most_work) {
    throw error{errc::invalid_job, "this query is too large to plan; split it into views"};
  }
}

expression binder::copy_of(const expression& value) {
  charge(size_of(value));
  return value;
}

logical::relation binder::add(logical::operation op, std::vector<relation> inputs) {
  std::size_t length = 1;
  for (const relation& input : inputs) length = std::max(length, path_lengths_[input.from] + 1);
  if (length > longest_path) {
    throw error{errc::invalid_job,
                fmt::format("rows would pass through more than {} steps", longest_path)};
  }
  relation made = logical::make(std::move(op), std::move(inputs));
  path_lengths_[made.from] = length;
  charge(100 + made.width());
  return made;
}

logical::relation binder::project(const relation& rows, std::vector<expression> results,
                                  std::vector<std::string> names) {
  constexpr std::size_t longest_name = 40;
  const schema& columns = rows->columns;
  bool is_identity = results.size() == columns.size();
  names.resize(results.size());
  for (std::size_t index = 0; index < results.size(); ++index) {
    const expression& result = results[index];
    std::string& name = names[index];
    if (name.empty() && result.is_column()) name = columns.at(result.index).name;
    if (name.empty()) {
      name = to_string(result, columns);
      // Cut at a space, which is never within a character.
      if (name.size() > longest_name) {
        const std::size_t space = name.rfind(' ', longest_name);
        name = space == std::string::npos ? "?column?" : name.substr(0, space) + " ...";
      }
    }
    is_identity = is_identity && result == column_of(rows, index) && name == columns[index].name;
  }
  return is_identity ? rows : add(logical::project{std::move(results), std::move(names)}, {rows});
}

logical::relation binder::result_of(const bound_query& bound) {
  return project(bound.rows, first_columns(bound.rows, bound.width));
}

logical::relation binder::single_row() {
  return add(logical::values{.rows = std::vector<std::string>(1)}, {});
}

key_columns binder::materialize(std::vector<expression> values, scope& in) {
  std::vector<expression> results = first_columns(in.rows, in.rows.width());
  key_columns places;
  places.reserve(values.size());
  for (expression& each : values) places.push_back(place_in(results, with_type(std::move(each))));
  in.rows = project(in.rows, std::move(results));
  return places;
}

expression binder::apply(std::string_view name, std::vector<expression> arguments) const {
  return call(name, std::move(arguments), catalog_.functions);
}

expression binder::convert(expression value, const data_type& type, coercion how) const {
  return cast_to(std::move(value), type, how, catalog_.functions);
}

expression binder::with_type(expression value) const {
  if (!value.type.is(column_type::unknown)) return value;
  return convert(std::move(value), column_type::text);
}

} // namespace weir::sql
