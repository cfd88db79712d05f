#include <weir/runtime/frontends/sql/jobs/embedded_query.hpp>

#include <weir/runtime/frontends/sql/syntax/parser.hpp>

#include <algorithm>
#include <utility>

namespace weir::sql {
namespace {

/// Finds the tables of a query without knowing their columns.
class table_finder {
public:
  std::vector<identifier> found;

  void visit(const query& whole) {
    const std::size_t outer = common_.size();
    for (const common_table& each : whole.with) {
      visit(*each.definition);
      common_.push_back(each.alias.name);
    }
    std::visit([this](const auto& body) { visit(body); }, whole.body);
    for (const sort_term& each : whole.order) visit(each.value);
    common_.resize(outer);
  }

private:
  void visit(const select_body& select) {
    for (const from_item& each : select.from) visit(each);
    for (const target& each : select.targets) visit(each.value);
    for (const term& each : select.distinct_on) visit(each);
    for (const group_item& each : select.group_by) visit(each);
    if (select.where) visit(*select.where);
    if (select.having) visit(*select.having);
    for (const window_definition& window : select.windows) {
      for (const term& each : window.partition) visit(each);
      for (const sort_term& each : window.order) visit(each.value);
    }
  }

  void visit(const values_body& values) {
    for (const std::vector<term>& row : values.rows) {
      for (const term& each : row) visit(each);
    }
  }

  void visit(const set_operation& operation) {
    visit(*operation.left);
    visit(*operation.right);
  }

  void visit(const group_item& item) {
    for (const term& each : item.terms) visit(each);
    for (const group_item& part : item.parts) visit(part);
  }

  void visit(const from_item& item) {
    if (item.what == from_item::kind::table) add({item.name, item.at});
    if (takes_table(item)) {
      const std::vector<term>& arguments = item.functions.front().arguments;
      if (!arguments.empty() && arguments[0].what == term::kind::column) {
        add(table_named_by(arguments[0]));
      }
    }
    if (item.subquery) visit(*item.subquery);
    if (item.condition) visit(*item.condition);
    for (const term& each : item.functions) visit(each);
    for (const from_item& side : item.sides) visit(side);
  }

  void visit(const term& whole) {
    if (whole.subquery) visit(*whole.subquery);
    for_each_part(whole, [this](const term& part) { visit(part); });
  }

  void add(identifier name) {
    if (!logical::has(common_, name.name) && !logical::has(found, name)) {
      found.push_back(std::move(name));
    }
  }

  std::vector<std::string> common_;
};

} // namespace

embedded_query::embedded_query(std::string label, std::string_view text)
    : source_{std::move(label), text}, query_{parse_query(source_)} {}

std::vector<identifier> embedded_query::tables() const {
  table_finder finder;
  finder.visit(query_);
  return std::move(finder.found);
}

logical::relation embedded_query::bind(const std::map<std::string, table>& streams,
                                       function_scope functions) const {
  catalog tables{.functions = std::move(functions)};
  tables.find = [&](const identifier& name) -> std::optional<table> {
    const auto found = streams.find(name.name);
    if (found == streams.end()) return std::nullopt;
    table stream = found->second;
    stream.any_case = true;
    if (stream.rows->changes == logical::change_mode::upserts) {
      const key_columns& key = stream.rows->keys.at(0);
      if (std::ranges::max(key) < stream.width) stream.primary_key = key;
    }
    return stream;
  };
  tables.names = [&] {
    std::vector<std::string> names;
    names.reserve(streams.size());
    for (const auto& each : streams) names.push_back(each.first);
    return names;
  };
  return visible_rows(binder{source_, std::move(tables)}.bind_view(query_));
}

} // namespace weir::sql
