#include <weir/runtime/frontends/job_file/job_wiring.hpp>

#include <weir/runtime/logical/input_rules.hpp>
#include <weir/runtime/lowering/rejected_source.hpp>
#include <weir/serialization/base/suggest.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace weir {
namespace {

constexpr std::string_view renamed_suffix = "_right";

} // namespace

void job_wiring::add(const job_table& table, job_source source) {
  sources_.emplace(table.name(), std::move(source));
}

void job_wiring::add(const job_table& table, job_operator logic) {
  if (sources_.contains(table.name())) {
    table.place().fail("a source has this name too; rename one of them");
  }
  operators_.emplace(table.name(), placed_operator{table.place(), std::move(logic)});
}

void job_wiring::add(mention from, job_sink sink) {
  job_input input{std::move(from), sink.columns};
  sinks_.push_back({std::move(input), std::move(sink)});
}

logical::job job_wiring::build() {
  std::vector<std::string> path;
  for (const auto& entry : operators_) put_in_order(entry.first, path);
  for (const fed_sink& sink : sinks_) check_stream_exists(sink.input.stream);

  for (const std::string& name : order_) {
    for (const job_input& input : operators_[name].logic.inputs) {
      for (mention named : input.columns) {
        named.use.needed = true;
        trace_column(input.stream.name, named);
      }
    }
  }
  for (auto& entry : sources_) entry.second.set_writes_all(false);
  std::set<std::string> written_whole;
  for (const fed_sink& sink : sinks_) {
    for (const mention& named : sink.input.columns) {
      if (named.name != deleted_column) trace_column(sink.input.stream.name, named);
    }
    if (sink.input.columns.empty()) keep_all_behind(sink.input.stream.name, written_whole);
  }
  for (const std::string& name : order_) {
    const placed_operator& next = operators_[name];
    if (next.logic.origin == column_origin::every_input && next.logic.inputs.size() > 1)
      match_spellings(next);
  }
  return make_nodes();
}

logical::job job_wiring::make_nodes() const {
  logical::job job;
  std::map<std::string, logical::relation> streams;
  const auto add_node = [&](logical::relation rows) {
    job.roots.push_back(rows);
    for (; rows.port < rows.from->outputs.size(); ++rows.port) streams.emplace(name_of(rows), rows);
  };
  std::map<std::string, logical::relation> rejected;
  const auto resolve = [&](const job_input& input) {
    if (const auto sink = sink_behind(input.stream.name)) {
      if (!rejected.contains(*sink)) rejected[*sink] = rejected_rows_of(*sink);
      streams[input.stream.name] = rejected[*sink];
    }
    const logical::relation& rows = streams.at(input.stream.name);
    for (const mention& named : input.columns) {
      if (logical::names_mark(rows, named.name)) continue;
      named.place.blame([&] { return columns_named(rows, std::span{&named.name, 1}); });
    }
    return rows;
  };

  for (const auto& entry : sources_) add_node(entry.second.make());
  for (const std::string& name : order_) {
    const placed_operator& next = operators_.at(name);
    std::vector<logical::relation> from;
    from.reserve(next.logic.inputs.size());
    for (const job_input& input : next.logic.inputs) from.push_back(resolve(input));
    if (next.logic.expand) from = {next.place.blame([&] { return next.logic.expand(from); })};
    add_node(make(next.place.blame([&] { return next.logic.operation(from); }), from, name,
                  next.logic.options));
  }
  for (const fed_sink& each : sinks_) job.roots.push_back(each.sink.writing(resolve(each.input)));
  return job;
}

std::optional<std::string> job_wiring::sink_behind(const std::string& stream) const {
  for (const fed_sink& each : sinks_) {
    const std::string& name = each.sink.name;
    const auto namesake = operators_.find(name);
    const bool is_taken =
        sources_.contains(name) || (namesake != operators_.end() && namesake->second.logic.expand);
    if (stream == "sink." + name + ".bad" || (!is_taken && stream == name + ".bad")) return name;
  }
  return std::nullopt;
}

void job_wiring::check_stream_exists(const mention& stream) const {
  if (sink_behind(stream.name)) return;
  std::vector<std::string> known;
  known.reserve(sinks_.size());
  for (const fed_sink& each : sinks_) known.push_back(each.sink.name + ".bad");
  for (const auto& entry : operators_) {
    known.push_back(entry.first);
    if (entry.second.logic.expand) known.push_back(entry.first + ".bad");
  }
  for (const auto& entry : sources_) {
    for (const char* suffix : {"", ".late", ".bad"}) known.push_back(entry.first + suffix);
  }
  if (std::ranges::find(known, stream.name) == known.end()) {
    stream.place.fail(
        fmt::format("unknown stream '{}'{}", stream.name, suggest(stream.name, known)));
  }
}

void job_wiring::put_in_order(const std::string& name, std::vector<std::string>& path) {
  const auto found = operators_.find(name);
  if (found == operators_.end() || std::ranges::find(order_, name) != order_.end()) return;
  if (const auto start = std::ranges::find(path, name); start != path.end()) {
    found->second.place.fail(fmt::format("operators cannot form a cycle, but {} reads {}",
                                         fmt::join(start, path.end(), " reads "), name));
  }
  path.push_back(name);
  for (const job_input& input : found->second.logic.inputs) {
    check_stream_exists(input.stream);
    put_in_order(input.stream.name.substr(0, input.stream.name.find('.')), path);
  }
  path.pop_back();
  order_.push_back(name);
}

job_source* job_wiring::source_behind(const std::string& stream) {
  const auto found =
      sources_.find(stream.ends_with(".late") ? stream.substr(0, stream.rfind('.')) : stream);
  return found == sources_.end() ? nullptr : &found->second;
}

column_presence job_wiring::presence_in(const std::string& stream, const std::string& name) {
  if (job_source* source = source_behind(stream)) return source->presence_of(name);
  const auto found = operators_.find(stream);
  if (found == operators_.end()) return column_presence::absent;
  if (const auto known = presences_.find({stream, name}); known != presences_.end()) {
    return known->second;
  }

  const job_operator& logic = found->second.logic;
  auto best = column_presence::absent;
  if (std::ranges::find(logic.makes, name) != logic.makes.end()) best = column_presence::kept;
  if (logic.origin != column_origin::itself) {
    for (const job_input& input : logic.inputs) {
      best = std::max(best, presence_in(input.stream.name, name));
    }
    if (logic.origin == column_origin::first_input && logic.inputs.size() == 2 &&
        name.ends_with(renamed_suffix)) {
      const std::string plain = name.substr(0, name.size() - renamed_suffix.size());
      best = std::max(best, std::min(presence_in(logic.inputs[left_side].stream.name, plain),
                                     presence_in(logic.inputs[right_side].stream.name, plain)));
    }
  }
  return presences_[{stream, name}] = best;
}

void job_wiring::search_behind(const std::string& stream, const std::string& name,
                               std::set<std::string>& visited) {
  if (!visited.insert(stream).second) return;
  if (job_source* source = source_behind(stream)) return source->search_for(name);
  const auto found = operators_.find(stream);
  if (found == operators_.end() || found->second.logic.origin == column_origin::itself) return;
  for (const job_input& input : found->second.logic.inputs) {
    search_behind(input.stream.name, name, visited);
  }
}

void job_wiring::keep_all_behind(const std::string& stream, std::set<std::string>& visited) {
  if (!visited.insert(stream).second) return;
  if (job_source* source = source_behind(stream)) return source->set_writes_all(true);
  const auto found = operators_.find(stream);
  if (found == operators_.end() || found->second.logic.origin == column_origin::itself) return;
  for (const job_input& input : found->second.logic.inputs) {
    keep_all_behind(input.stream.name, visited);
  }
}

/// Headers that differ only in letter case must not make two half-empty columns in a union.
void job_wiring::match_spellings(const placed_operator& merger) {
  for (const job_input& model : merger.logic.inputs) {
    const job_source* source = source_behind(model.stream.name);
    if (source == nullptr) continue;
    for (const std::string& name : source->column_names()) {
      for (const job_input& other : merger.logic.inputs) {
        if (presence_in(other.stream.name, name) != column_presence::kept) continue;
        want(other.stream.name, {name, merger.place});
      }
    }
  }
}

void job_wiring::trace_column(const std::string& stream, const mention& named) {
  if (presence_in(stream, named.name) <= column_presence::possible) {
    std::set<std::string> visited;
    search_behind(stream, named.name, visited);
    presences_.clear();
  }
  want(stream, named);
}

void job_wiring::want(const std::string& stream, const mention& wanted) {
  // A column that nobody has is reported once the plan knows the names to suggest.
  if (presence_in(stream, wanted.name) == column_presence::absent) return;
  if (job_source* source = source_behind(stream)) {
    source->want(wanted);
    presences_.clear();
    return;
  }
  const job_operator& logic = operators_.at(stream).logic;
  const bool is_made = std::ranges::count(logic.makes, wanted.name) > 0 &&
                       std::ranges::count(logic.groups, wanted.name) == 0;
  if (is_made || !wanted_.emplace(stream_column{stream, wanted.name}, wanted.use).second) return;
  if (logic.origin == column_origin::first_input) return want_from_first(logic, wanted);
  for (const job_input& input : logic.inputs) want(input.stream.name, wanted);
}

void job_wiring::want_from_first(const job_operator& logic, const mention& wanted) {
  const auto input = [&](std::size_t side) { return logic.inputs[side].stream.name; };
  if (logic.inputs.size() == 1) return want(input(0), wanted);

  const column_presence left = presence_in(input(left_side), wanted.name);
  const column_presence right = presence_in(input(right_side), wanted.name);
  if (std::max(left, right) < column_presence::offered && wanted.name.ends_with(renamed_suffix)) {
    // The right column gets the suffix only if the left input has its name too.
    const mention plain{wanted.name.substr(0, wanted.name.size() - renamed_suffix.size()),
                        wanted.place};
    want(input(left_side), plain);
    want(input(right_side), {plain.name, plain.place, wanted.use});
  } else if (left == column_presence::possible && right == left &&
             input(left_side) != input(right_side)) {
    wanted.place.fail(fmt::format("neither '{}' nor '{}' has shown a column '{}' so far; list it "
                                  "under 'columns' in the source that will have it",
                                  input(left_side), input(right_side), wanted.name));
  } else {
    want(input(right > left ? right_side : left_side), wanted);
  }
}

} // namespace weir
