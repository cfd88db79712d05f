#include <weir/tests/groups/table_story.hpp>

#include <weir/serialization/text/cell_text.hpp>
#include <weir/serialization/text/value_parser.hpp>

#include <fmt/format.h>

namespace weir {
namespace {

void append_parsed(const data_type& type, const std::string& text, byte_buffer& to) {
  std::string reason;
  if (text.empty() || type.is(column_type::any)) {
    row_writer{to}.add(text.empty() ? cell{} : cell{cell_kind::text, text});
  } else if (!parse_value(text, type, {}, to, reason)) {
    throw std::invalid_argument{reason};
  }
}

class barrier_gate final : public stream_operator {
public:
  barrier_gate(std::unique_ptr<stream_operator> inner, std::shared_ptr<bool> open)
      : inner_{std::move(inner)}, open_{std::move(open)} {}

  step restore(restored_state& from) override { return inner_->restore(from); }
  step on_batch(std::size_t input, const batch& rows) override {
    return inner_->on_batch(input, rows);
  }
  step on_frontier(std::span<const frontier> inputs) override {
    return inner_->on_frontier(inputs);
  }
  step on_barrier() override { return *open_ ? inner_->on_barrier() : step{}; }
  void save(snapshot& to) override { inner_->save(to); }
  [[nodiscard]] std::size_t state_rows() const override { return inner_->state_rows(); }

private:
  std::unique_ptr<stream_operator> inner_;
  std::shared_ptr<bool> open_;
};

class key_watch final : public stream_operator {
public:
  using key_counts = std::map<std::string, std::int64_t>;

  key_watch(key_columns key, key_counts& counts) : key_{std::move(key)}, counts_{counts} {}

  step on_batch(std::size_t /*input*/, const batch& rows) override {
    for (const record& each : rows.records) {
      byte_buffer key;
      write_key(each.row(), key_, row_writer{key});
      const std::int64_t count = counts_[std::string{key.view()}] += each.count;
      if (count != 0 && count != 1)
        throw std::logic_error{"out of order: " + to_string(each.row())};
    }
    return {};
  }

private:
  key_columns key_;
  key_counts& counts_;
};

} // namespace

table_story::table_story(schema input_columns, bool retracts)
    : columns{std::move(input_columns)}, retracts_{retracts} {
  input = harness.input("t", {}, retracts ? std::optional{changelog_info{}} : std::nullopt);
  harness.job().at(input.stage).outputs[0].columns = columns;
}

std::string table_story::encoded(const text_row& cells) const {
  byte_buffer row;
  for (std::size_t index = 0; index < columns.size(); ++index)
    append_parsed(columns[index].type, cells.at(index), row);
  return std::string{row.view()};
}

aggregate_call table_story::call(const std::string& function,
                                 std::vector<std::size_t> arguments) const {
  std::vector<data_type> types;
  if (function.starts_with("percentile")) types.emplace_back(column_type::real);
  for (const std::size_t each : arguments) types.push_back(columns.at(each).type);
  if (function == "ntile" || function == "nth_value") types.emplace_back(column_type::int4);
  aggregate_call made{.function = function,
                      .arguments = std::move(arguments),
                      .result = {function, resolve_aggregate(function, types).result}};
  if (function.starts_with("percentile"))
    made.constants = {typed_constant(column_type::real, "0.3")};
  if (function.starts_with("percentile") || function == "mode") made.order = {{made.arguments[0]}};
  return made;
}

void table_story::watch(stream_id output, const std::optional<key_columns>& key) {
  auto& make = std::get<operator_spec>(harness.job().at(output.stage).spec).make;
  make = [inner = make, open = barriers_come_](operator_context& context) {
    return std::make_unique<barrier_gate>(inner(context), open);
  };
  if (!key) return;
  // The harness's two worlds differ in the size of their batches.
  const auto worlds = std::make_shared<std::map<std::size_t, key_watch::key_counts>>();
  harness.job().add(
      {.name = "watch",
       .type = "watch",
       .inputs = {{.from = output, .route = routing::global}},
       .spec = operator_spec{.make = [columns = *key, worlds](operator_context& context) {
         return std::make_unique<key_watch>(columns, (*worlds)[context.limits().batch_rows]);
       }}});
}

void table_story::give(const std::vector<given_row>& rows) {
  batch_builder builder;
  for (const given_row& each : rows) {
    builder.bytes().append(encoded(each.cells));
    builder.finish_row(timestamp{each.time.value_or(watermark_)}, made_rank, each.count);
    for (std::int64_t copy = 0; copy < each.count; ++copy) table.push_back(each.cells);
    for (std::int64_t copy = 0; copy > each.count; --copy)
      table.erase(std::ranges::find(table, each.cells));
  }
  harness.rows(input, builder.take());
}

void table_story::watermark(duration time) { harness.watermark(input, watermark_ = time); }

void table_story::change(std::mt19937_64& random, const std::function<text_row()>& make) {
  text_rows left = table;
  std::vector<given_row> rows;
  for (std::size_t count = 1 + random() % 6; count > 0; --count) {
    if (retracts_ && !left.empty() && random() % 5 < 2) {
      std::swap(left[random() % left.size()], left.back());
      rows.push_back({left.back(), -1});
      left.pop_back();
    } else {
      rows.push_back({make(), retracts_ && random() % 6 == 0 ? 3 : 1});
      left.insert(left.end(), static_cast<std::size_t>(rows.back().count), rows.back().cells);
    }
  }
  give(rows);
}

operator_harness::lines table_story::standing(stream_id output) {
  std::multiset<std::string>& rows = outputs_[{output.stage, output.port}];
  std::set<std::string> added;
  // They are sorted, so all that were added come first.
  for (const std::string& line : harness.emitted(output)) {
    if (!harness.job().stream(output).changelog) {
      rows.insert(line);
      continue;
    }
    const std::string cells = line.substr(2, line.rfind(" @") - 2);
    if (line.front() == '+') {
      rows.insert(*added.insert(cells).first);
    } else if (added.contains(cells) || !rows.contains(cells)) {
      throw std::logic_error{"no net change: " + line};
    } else {
      rows.erase(rows.find(cells));
    }
  }
  return {rows.begin(), rows.end()};
}

expression typed_constant(const data_type& type, const std::string& text) {
  byte_buffer row;
  append_parsed(type, text, row);
  return constant(type, row_view{row.view()}[0]);
}

std::string line_of(const text_row& cells) { return fmt::format("{}", fmt::join(cells, ",")); }

std::string number_or_null(std::mt19937_64& random, unsigned bound) {
  return random() % 8 == 0 ? "" : std::to_string(random() % bound);
}

std::map<std::string, text_rows> sorted_partitions(const table_story& story,
                                                   const std::vector<sort_column>& order) {
  const auto comes_first = [&](const text_row& one, const text_row& other) {
    for (const auto& [index, descending, nulls_first] : order) {
      if (one[index] == other[index]) continue;
      if (one[index].empty() || other[index].empty()) return one[index].empty() == nulls_first;
      return (std::stoi(one[index]) < std::stoi(other[index])) != descending;
    }
    return story.encoded(one) < story.encoded(other);
  };
  std::map<std::string, text_rows> partitions;
  for (const text_row& row : story.table) partitions[row[0]].push_back(row);
  for (auto& each : partitions) std::sort(each.second.begin(), each.second.end(), comes_first);
  return partitions;
}

bool are_peers(const text_row& one, const text_row& other, const std::vector<sort_column>& order) {
  return std::ranges::all_of(
      order, [&](const sort_column& by) { return one[by.index] == other[by.index]; });
}

} // namespace weir
