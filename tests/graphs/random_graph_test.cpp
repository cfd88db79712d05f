// Job files of two to five operators, each of which reads the one before and any other stream, so
// that diamonds and self-joins are common. Beside each real operator its naive model is applied to
// the modelled rows of its inputs. Only the connectors are replaced once the file is loaded.

#include <weir/runtime/frontends/job_file/job_file.hpp>
#include <weir/tests/support/dedup_model.hpp>
#include <weir/tests/support/join_model.hpp>
#include <weir/tests/support/simulate.hpp>

#include <boost/test/unit_test.hpp>
#include <fmt/format.h>

namespace weir::test {
namespace {

using std::chrono::seconds;

/// A `view` is modelled by the rows that remain, even if it is sent as upserts.
enum class stream_shape : std::uint8_t { events, table, view };

/// Every stream has a key `k` and a whole number `v`, either of which may be null.
struct modelled_stream {
  stream_info info;
  stream_shape shape = stream_shape::events;
  std::vector<window_model_row> rows;

  /// `rows` are in the order that breaks ties in time.
  bool ranked = true;

  /// If not, `rows` are only one possible result, and runs are held to the one without faults.
  bool exact = true;

  /// Its rows still have the ranks of their source.
  bool read = false;
};

std::string quoted_span(duration span) { return fmt::format("'{}s'", span / seconds{1}); }

std::string keys_of(const fixed_windows& windows) {
  return fmt::format("size = {}, slide = {}", quoted_span(windows.size),
                     quoted_span(windows.slide.value_or(windows.size)));
}

std::string keys_of(const join_model& join) {
  switch (join.type) {
  case join_type::interval:
    return fmt::format("type = 'interval_join', lower = {}, upper = {}", quoted_span(join.lower),
                       quoted_span(join.upper));
  case join_type::window: return "type = 'window_join', " + keys_of(join.windows);
  case join_type::temporal:
    return "type = 'temporal_join'" +
           (join.max_age ? ", max_age = " + quoted_span(*join.max_age) : "");
  case join_type::stream_table:
    return fmt::format("type = 'stream_table_join', broadcast = {}", join.broadcast);
  case join_type::table: break;
  }
  return "type = 'table_join'";
}

class random_graph {
public:
  explicit random_graph(std::uint64_t number) : random_{number} {
    // Half of the graphs have times on both sides of 1970.
    origin_ = chance(2) ? -15 : 1'700'000'000;
    streams_.push_back(add_input(chance(3) ? stream_shape::table : stream_shape::events));
    for (std::size_t left = 2 + below(4); left > 0;) left -= grow() ? 1U : 0U;
    if (streams_.back().info.changes() == change_mode::upserts)
      streams_.push_back(join(join_type::table, streams_.back(), add_input(stream_shape::table)));
    add_recorder(streams_.back());
  }

  [[nodiscard]] plan job() const {
    plan made = load(text_);
    for (std::size_t index = 0; index < made.stages().size(); ++index) {
      stage& each = made.at(index);
      if (auto* source = std::get_if<source_spec>(&each.spec))
        source->connector = inputs_.at(each.name);
      if (auto* sink = std::get_if<sink_spec>(&each.spec)) sink->connector = simulation::recorder();
    }
    return made;
  }

  [[nodiscard]] simulation::simulator simulator() const {
    return simulation::simulator{job(), options_};
  }

  void add_standbys(bool workers) {
    options_.standbys = true;
    options_.cluster = workers;
  }
  [[nodiscard]] const std::string& text() const { return text_; }

private:
  std::size_t below(std::size_t bound) { return random_() % bound; }
  bool chance(std::size_t one_in) { return below(one_in) == 0; }
  std::string number_or_null(std::size_t bound) {
    return chance(8) ? "" : std::to_string(below(bound));
  }

  static plan load(const std::string& text) {
    memory_file_system files;
    files.put("/events.csv", "k,v,id,t\n");
    files.put("/table.csv", "k,v,id,t,gone\n");
    for (const char* name : {"/a.log", "/b.log"})
      files.put(name, R"({"op":"c","after":{"k":1,"v":1,"id":1,"t":1,"gone":false}})"
                      "\n");
    return load_job({text, "/job.toml"}, files).graph;
  }

  /// Adds a table to the file, and returns the stream that it makes.
  stream_info add(const char* section, const std::string& keys) {
    const std::string name = fmt::format("s{:02}", ++names_);
    text_ += fmt::format("{}.{} = {{ {} }}\n", section, name, keys);
    const plan made =
        load(text_ + fmt::format("sink.probe = {{ from = '{}', path = 'probe' }}", name));
    return made.stream(made.find_stream(name).value());
  }

  stream_info add_operator(const modelled_stream& from, const std::string& keys) {
    return add("op", fmt::format("from = '{}', {}", from.info.name, keys));
  }

  void add_recorder(const modelled_stream& from) {
    if (from.info.changes() == change_mode::upserts) return;
    const std::string name = fmt::format("out{}", ++names_);
    text_ += fmt::format("sink.{0} = {{ from = '{1}', path = '{0}' }}\n", name, from.info.name);
    if (!from.exact) return;
    std::vector<std::string>& expected = options_.expected[name];
    for (const window_model_row& row : from.rows) expected.push_back(to_string(row));
  }

  modelled_stream add_input(stream_shape shape, bool is_static = false) {
    const bool is_table = shape == stream_shape::table;
    const bool is_log = is_table && chance(3);
    const bool keyed_by_k = is_table && chance(2);
    const seconds max_delay{below(5)};
    modelled_stream made{.shape = shape, .read = true};
    modelled_stream late;
    std::vector<simulation::input_partition> partitions(1 + below(3));
    for (simulation::input_partition& partition : partitions) {
      timestamp newest = start_of_time;
      const std::size_t count = chance(12) ? 0 : 18 / partitions.size();
      for (std::size_t index = 0; index < count; ++index) {
        const seconds offset{index * 30 / count + below(is_log ? 2 : 7)};
        window_model_row row{is_static ? start_of_time : timestamp{seconds{origin_} + offset},
                             {keyed_by_k ? std::to_string(below(3)) : number_or_null(3),
                              number_or_null(10), std::to_string(below(6)),
                              std::to_string(origin_ + offset.count())}};
        if (is_table) row.cells.emplace_back(chance(5) ? "true" : "");
        partition.entries.emplace_back(simulation::text_row(row.time, row.cells));
        const bool is_late = row.time + max_delay < newest;
        newest = std::max(newest, row.time);
        (is_late ? late : made).rows.push_back(std::move(row));
      }
    }
    std::string keys = is_table ? "path = 'table.csv'" : "path = 'events.csv'";
    if (is_log) keys = "path = '*.log', format = 'debezium'";
    keys += fmt::format(", columns = ['k', 'v', 'id', 't'{}]", is_table ? ", 'gone'" : "");
    if (is_table) keys += fmt::format(", key = '{}', deleted = 'gone'", keyed_by_k ? "k" : "id");
    if (!is_static) keys += ", time = 't', time_unit = 's', max_delay = " + quoted_span(max_delay);
    made.info = add("source", keys);
    inputs_[made.info.name] = simulation::memory_source(std::move(partitions));
    late.info.name = made.info.name + ".late";
    if (chance(4)) add_recorder(late);
    return made;
  }

  /// An earlier stream of this shape, or a new source.
  modelled_stream any(stream_shape shape) {
    modelled_stream earlier = streams_[below(streams_.size())];
    if (earlier.shape == shape) return earlier;
    return shape == stream_shape::view ? any(stream_shape::table) : add_input(shape);
  }

  modelled_stream partner(stream_shape shape) {
    return shape != stream_shape::view && chance(3) ? add_input(shape) : any(shape);
  }

  /// Returns false, and changes nothing, if the operator would have too many or too few rows.
  bool grow() {
    const std::string text_before = text_;
    const simulation::simulation_options options_before = options_;
    const modelled_stream last = streams_.back();
    modelled_stream next =
        last.shape == stream_shape::events ? after_events(last) : after_changes(last);
    if (next.rows.size() > 60 || (next.rows.empty() && !chance(10))) {
      text_ = text_before;
      options_ = options_before;
      return false;
    }
    if (chance(3)) add_recorder(last);
    streams_.push_back(std::move(next));
    return true;
  }

  modelled_stream after_events(const modelled_stream& last) {
    switch (below(10)) {
    case 0: return either_way(join_type::interval, last, partner(stream_shape::events));
    case 1: return either_way(join_type::window, last, partner(stream_shape::events));
    case 2: return join(join_type::temporal, last, lookup_table());
    case 3: return join(join_type::stream_table, last, lookup_table());
    case 4: return either_way(join_type::temporal, last, partner(stream_shape::events));
    case 5: return window(last);
    case 6: return dedup(last);
    case 7: return filter(last);
    case 8: return table_of_events(last);
    default: return unite(last, partner(stream_shape::events));
    }
  }

  modelled_stream after_changes(const modelled_stream& last) {
    if (chance(4)) return filter(last);
    if (last.shape == stream_shape::table && chance(3)) {
      const join_type type = chance(2) ? join_type::temporal : join_type::stream_table;
      return join(type, any(stream_shape::events), last);
    }
    if (chance(5)) return distinct_rows(last);
    if (chance(4)) return chance(2) ? totals(last) : leaders(last);
    if (chance(4)) {
      const bool is_view = last.info.changes() == change_mode::retracts;
      return unite(last,
                   partner(is_view && chance(2) ? stream_shape::table : stream_shape::events));
    }
    return either_way(join_type::table, last,
                      partner(chance(3) ? stream_shape::view : stream_shape::table));
  }

  modelled_stream lookup_table() {
    if (chance(4)) return add_input(stream_shape::events, true);
    return partner(chance(2) ? stream_shape::table : stream_shape::events);
  }

  modelled_stream either_way(join_type type, const modelled_stream& one,
                             const modelled_stream& other) {
    return chance(2) ? join(type, one, other) : join(type, other, one);
  }

  /// Rows that an operator has made are ranked by their cells, each led by its length.
  static void rank_by_content(std::vector<window_model_row>& rows) {
    std::ranges::sort(rows, {}, [](const window_model_row& row) {
      std::vector<std::pair<std::size_t, std::string>> cells;
      for (const std::string& cell : row.cells) cells.emplace_back(cell.size(), cell);
      return cells;
    });
  }

  /// In a table without a flag, the model marks a deletion in a cell after the last.
  static model_input modelled(const modelled_stream& from) {
    model_input input{from.info, from.rows};
    if (from.shape == stream_shape::view) input.stream.changelog = changelog_info{};
    if (from.shape == stream_shape::table && !from.info.changelog.value().deleted)
      input.stream.changelog.value().deleted = from.info.columns.size();
    return input;
  }

  modelled_stream join(join_type type, const modelled_stream& left, const modelled_stream& right) {
    constexpr std::array kinds{"inner", "left", "right", "full"};
    const join_model model = random_join_model(random_, type, {"k"});
    const bool looks_up = type == join_type::temporal || type == join_type::stream_table;
    modelled_stream made{.shape =
                             type == join_type::table ? stream_shape::view : stream_shape::events,
                         .rows = model.results(modelled(left), modelled(right)),
                         .exact = left.exact && right.exact && (!looks_up || right.ranked)};
    made.info = add("op", fmt::format("{}, left = '{}', right = '{}', on = 'k', how = '{}'",
                                      keys_of(model), left.info.name, right.info.name,
                                      kinds.at(static_cast<std::size_t>(model.how))));
    rank_by_content(made.rows);
    return made;
  }

  modelled_stream window(const modelled_stream& from) {
    window_model model = random_window_model(random_, {"k"}, "v");
    // Job files have no count windows.
    if (std::holds_alternative<count_windows>(model.windows)) model.windows = sessions(seconds{2});
    std::vector<std::string> texts{"count",  "count(v)", "sum(v)",
                                   "min(v)", "avg(v)",   "count_distinct(v)"};
    texts.resize(2 + below(texts.size() - 1));
    texts.emplace_back(chance(2) ? "max(v)" : "count");
    model.formulas = numbered_formulas(texts);
    model.formulas.back().name = "v";
    for (std::size_t index = 0; index < texts.size(); ++index)
      texts[index] = fmt::format("{} = '{}'", model.formulas[index].name, texts[index]);
    const auto* fixed = std::get_if<fixed_windows>(&model.windows);
    modelled_stream made{.rows = model.results(from.info.columns, from.rows), .exact = from.exact};
    made.info = add_operator(
        from,
        fmt::format("type = 'window', by = 'k', {}, aggregates = {{ {} }}",
                    fixed != nullptr
                        ? keys_of(*fixed)
                        : "gap = " + quoted_span(std::get<session_windows>(model.windows).gap),
                    fmt::join(texts, ", ")));
    rank_by_content(made.rows);
    return made;
  }

  modelled_stream dedup(modelled_stream stream) {
    const seconds within{below(6)};
    const auto key_of = [](const window_model_row& row) { return row.cells[0]; };
    stream.rows = naive_dedup(stream.rows, key_of, within);
    stream.exact = stream.exact && stream.ranked;
    stream.info = add_operator(stream, "type = 'dedup', on = 'k', within = " + quoted_span(within));
    return stream;
  }

  modelled_stream filter(modelled_stream stream) {
    const auto least = static_cast<std::int64_t>(below(5));
    const std::size_t column = find_column(stream.info.columns, "v").value();
    const auto fails = [&](const window_model_row& row) {
      return row.cells[column].empty() || std::stoll(row.cells[column]) < least;
    };
    if (stream.shape == stream_shape::table) {
      const std::size_t flag = modelled(stream).stream.changelog.value().deleted.value();
      for (window_model_row& change : stream.rows) {
        if (!fails(change)) continue;
        change.cells.resize(std::max(change.cells.size(), flag + 1));
        change.cells[flag] = "true";
      }
    } else {
      std::erase_if(stream.rows, fails);
    }
    stream.info =
        add_operator(stream, fmt::format("type = 'filter', where = [['v', '>=', {}]]", least));
    return stream;
  }

  modelled_stream table_of_events(modelled_stream stream) {
    stream.shape = stream_shape::table;
    stream.exact = stream.exact && stream.ranked && stream.read;
    stream.info =
        add_operator(stream, fmt::format("type = 'table', key = '{}'", chance(2) ? "k" : "v"));
    return stream;
  }

  /// A table whose key is all the columns.
  modelled_stream distinct_rows(const modelled_stream& from) {
    modelled_stream made{.shape = stream_shape::view, .exact = from.exact};
    std::set<std::vector<std::string>> seen;
    for (const window_model_row& row : final_rows(modelled(from))) {
      if (seen.insert(row.cells).second) made.rows.push_back(row);
    }
    std::vector<std::string> names;
    names.reserve(from.info.columns.size());
    for (const column& each : from.info.columns) names.push_back(each.name);
    made.info =
        add_operator(from, fmt::format("type = 'table', key = ['{}']", fmt::join(names, "', '")));
    return made;
  }

  modelled_stream totals(const modelled_stream& from) {
    const std::size_t key = find_column(from.info.columns, "k").value();
    std::map<std::string, int> counts;
    for (const window_model_row& row : final_rows(modelled(from))) ++counts[row.cells[key]];
    modelled_stream made{.shape = stream_shape::view, .exact = from.exact};
    for (const auto& [group, count] : counts)
      made.rows.push_back({start_of_time, {group, std::to_string(count)}});
    made.info = add_operator(from, "type = 'aggregate', by = 'k', aggregates = { v = 'count' }");
    return made;
  }

  /// The model knows only which rows may lead.
  modelled_stream leaders(const modelled_stream& from) {
    return {.info = add_operator(from, "type = 'top', by = 'k', highest = 'v', limit = 2"),
            .shape = stream_shape::view,
            .rows = final_rows(modelled(from)),
            .exact = false};
  }

  modelled_stream unite(const modelled_stream& one, const modelled_stream& other) {
    modelled_stream made{.info = add("op", fmt::format("type = 'union', from = ['{}', '{}']",
                                                       one.info.name, other.info.name)),
                         .shape = one.shape == stream_shape::events ? stream_shape::events
                                                                    : stream_shape::view,
                         .ranked = false,
                         .exact = one.exact && other.exact};
    for (const modelled_stream* part : {&one, &other}) {
      for (const window_model_row& row : final_rows(modelled(*part))) {
        made.rows.push_back({row.time});
        for (const column& each : made.info.columns) {
          const auto found = find_column(part->info.columns, each.name);
          made.rows.back().cells.push_back(found ? row.cells[*found] : "");
        }
      }
    }
    return made;
  }

  std::mt19937_64 random_;
  std::int64_t origin_ = 0;
  int names_ = 0;
  std::string text_;
  std::map<std::string, std::shared_ptr<const source_connector>> inputs_;
  simulation::simulation_options options_;
  std::vector<modelled_stream> streams_;
};

} // namespace

BOOST_AUTO_TEST_SUITE(random_graphs)

BOOST_AUTO_TEST_CASE(every_type_of_stage_occurs) {
  std::set<std::string> types;
  for (std::uint64_t number = 0; number < 40; ++number) {
    const plan made = random_graph{number}.job();
    for (const stage& each : made.stages()) types.insert(each.type);
  }
  for (const char* type : {"interval_join", "window_join", "temporal_join", "stream_table_join",
                           "table_join", "window", "dedup", "filter", "union", "table", "view_key",
                           "normalize", "log", "net_changes"}) {
    BOOST_TEST(types.contains(type), type << " never occurs");
  }
}

BOOST_AUTO_TEST_CASE(many_give_the_models_rows_without_faults) {
  for (std::uint64_t number = 0; number < 150; ++number) {
    const random_graph made{number};
    simulation::simulator job = made.simulator();
    BOOST_TEST(job.fault_free().passed(), "graph " << number << ":\n"
                                                   << made.text() << job.fault_free().problem);
  }
}

BOOST_AUTO_TEST_CASE(they_give_the_same_rows_whatever_fails) {
  check_seeds([](std::uint64_t number) { return random_graph{number}.simulator(); }, 300);
}

BOOST_AUTO_TEST_CASE(they_give_the_same_rows_whichever_coordinator_fails) {
  const auto make = [](std::uint64_t number) {
    random_graph made{number};
    made.add_standbys(number % 3 != 0);
    return made.simulator();
  };
  check_seeds(make, 150);
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir::test
