#include <weir/runtime/logical/formulas.hpp>
#include <weir/runtime/logical/relational_properties.hpp>
#include <weir/serialization/text/cell_text.hpp>
#include <weir/serialization/text/time_text.hpp>

#include <fmt/format.h>

#include <array>

namespace weir::logical {
namespace {

/// A name that several columns have gets the column's place, so that the text is never ambiguous.
schema distinctly_named(const schema& columns) {
  schema named = columns;
  for (std::size_t index = 0; index < named.size(); ++index) {
    if (std::ranges::count(columns, columns[index].name, &column::name) > 1)
      named[index].name += fmt::format("#{}", index);
  }
  return named;
}

/// The items as texts after `prefix`, or nothing if there are none.
template <class Item, class Text>
std::string clause(std::string_view prefix, const std::vector<Item>& items, Text text_of,
                   std::string_view separator = ", ") {
  std::string text;
  for (std::size_t index = 0; index < items.size(); ++index)
    text.append(index == 0 ? prefix : separator).append(text_of(items[index]));
  return text;
}

/// Writes the parts of an operation with the names of its inputs' columns.
class clauses {
public:
  explicit clauses(inputs_of inputs) {
    for (const relation& each : inputs) columns_ = concatenated(columns_, each->columns);
    columns_ = distinctly_named(columns_);
  }

  [[nodiscard]] const std::string& name(std::size_t index) const { return columns_.at(index).name; }

  [[nodiscard]] std::string names(std::string_view prefix, const key_columns& key) const {
    return clause(prefix, key, [&](std::size_t index) { return name(index); });
  }

  template <class Item>
  [[nodiscard]] std::string list(std::string_view prefix, const std::vector<Item>& items,
                                 std::string_view separator = ", ") const {
    return clause(
        prefix, items, [&](const Item& each) { return to_string(each, columns_); }, separator);
  }

  [[nodiscard]] std::string results(const project& op) const {
    return clause(" ", column_range(0, op.results.size()), [&](std::size_t index) {
      const std::string text = to_string(op.results[index], columns_);
      return text == op.names[index] ? text : fmt::format("{} as {}", text, op.names[index]);
    });
  }

  [[nodiscard]] std::string ranking(const key_columns& partition,
                                    const std::vector<sort_column>& order, timing when) const {
    constexpr std::array timings{"", ", once for each window", ", in event-time order"};
    const auto text_of = [&](const sort_column& each) {
      return name(each.index) + (each.descending ? " desc" : "") +
             (each.nulls_first == each.descending ? ""
              : each.nulls_first                  ? " nulls first"
                                                  : " nulls last");
    };
    return names(" partition by ", partition) + clause(" order by ", order, text_of) +
           timings.at(static_cast<std::size_t>(when));
  }

private:
  schema columns_;
};

std::string windows_text(const std::variant<fixed_windows, session_windows>& windows) {
  const auto* fixed = std::get_if<fixed_windows>(&windows);
  if (fixed == nullptr)
    return "sessions with a gap of " + format_duration(std::get<session_windows>(windows).gap);
  std::string text = "windows of " + (fixed->months > 0 ? fmt::format("{} months", fixed->months)
                                                        : format_duration(fixed->size));
  if (fixed->slide) text += " every " + format_duration(*fixed->slide);
  if (fixed->offset.count() != 0) text += " offset " + format_duration(fixed->offset);
  return fixed->timezone.empty() ? text : text + " in " + fixed->timezone;
}

} // namespace

std::string describe(const values& op, inputs_of /*inputs*/) {
  const auto row_text = [&](const std::string& row) {
    return fmt::format("({})",
                       clause("", column_range(0, op.columns.size()), [&](std::size_t index) {
                         return to_string(constant(op.columns[index].type, row_view{row}[index]));
                       }));
  };
  return "values" + clause(" ", op.rows, row_text);
}

std::string describe(const filter& op, inputs_of inputs) {
  return clauses{inputs}.list("filter ", op.conditions, " and ");
}

std::string describe(const project& op, inputs_of inputs) {
  return "select" + clauses{inputs}.results(op);
}

std::string describe(const calc& op, inputs_of inputs) {
  return describe(op.made, inputs) + clauses{inputs}.list(" where ", op.kept.conditions, " and ");
}

std::string describe(const unnest& op, inputs_of inputs) {
  std::vector<expression> sets;
  sets.reserve(op.sets.size());
  for (const set_call& each : op.sets) sets.push_back(each.formula);
  return clauses{inputs}.list("unnest ", sets) + (op.ordinality ? " with ordinality" : "") +
         (op.keeps_empty ? ", or nulls" : "");
}

std::string describe(const union_all& /*op*/, inputs_of /*inputs*/) { return "union all"; }

std::string describe(const join& op, inputs_of inputs) {
  constexpr std::array kinds{"inner", "left", "right", "full", "semi", "anti", "mark"};
  const clauses text{inputs};
  const auto equality = [&](std::size_t part) {
    return fmt::format("{} = {}", text.name(op.left_key[part]),
                       text.name(inputs[0].width() + op.right_key[part]));
  };
  return fmt::format("{} join{}{}", kinds.at(static_cast<std::size_t>(op.how)),
                     clause(" on ", column_range(0, op.left_key.size()), equality, " and "),
                     text.list(" where ", op.conditions, " and "));
}

std::string describe(const static_join& op, inputs_of inputs) {
  return "static " + describe(op.on, inputs);
}

std::string describe(const dependent_join& op, inputs_of inputs) {
  return "dependent " + describe(join{.how = op.how, .conditions = op.conditions}, inputs);
}

std::string describe(const aggregate& op, inputs_of inputs) {
  const clauses text{inputs};
  return "aggregate" + text.list(" ", op.calls) + text.names(" by ", op.key);
}

std::string describe(const top_n& op, inputs_of inputs) {
  constexpr std::array rankings{"", " by rank", " by dense rank"};
  return fmt::format("top {}{}{}{}{}", op.limit ? std::to_string(*op.limit) : "all",
                     op.offset > 0 ? fmt::format(" after {}", op.offset) : "",
                     rankings.at(static_cast<std::size_t>(op.places)),
                     op.place_column ? " with places" : "",
                     clauses{inputs}.ranking(op.partition, op.order, op.when));
}

std::string describe(const over& op, inputs_of inputs) {
  const clauses text{inputs};
  return text.list("over ", op.calls) + text.ranking(op.partition, op.order, op.when);
}

std::string describe(const assign_windows& op, inputs_of inputs) {
  const clauses text{inputs};
  return fmt::format("assign {} by {}{}", windows_text(op.windows), text.name(op.time),
                     text.names(" for each ", op.key));
}

std::string describe(const window_aggregate& op, inputs_of inputs) {
  const clauses text{inputs};
  return "window aggregate" + text.list(" ", op.calls) + text.names(" by ", op.key) + " in " +
         windows_text(op.windows);
}

std::string describe(const retime& op, inputs_of inputs) {
  return "retime to " + clauses{inputs}.name(op.time) +
         (op.shift.count() != 0 ? " + " + format_duration(op.shift) : "");
}

std::string describe(const versions& /*op*/, inputs_of /*inputs*/) { return "versions"; }

std::string describe(const view_output& op, inputs_of /*inputs*/) {
  return op.skips_errors ? "view, skipping errors" : "view";
}

} // namespace weir::logical
