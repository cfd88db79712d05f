// Graphs of two to five operators, each of which reads the one before and any other stream, so that
// diamonds and self-joins are common. Beside each real operator its naive model is applied to the
// modelled rows of its inputs.

#include <weir/actors/operators/process/dedup.hpp>
#include <weir/runtime/frontends/job_file/row_filter.hpp>
#include <weir/runtime/lowering/sinks.hpp>
#include <weir/tests/support/dedup_model.hpp>
#include <weir/tests/support/join_model.hpp>
#include <weir/tests/support/simulate.hpp>

#include <boost/test/unit_test.hpp>

namespace weir::test {
namespace {

using std::chrono::seconds;

enum class stream_shape : std::uint8_t { events, table, view };

/// Every stream has a key `k` and a whole number `v`, either of which may be null.
struct modelled_stream {
  stream_id id;
  stream_shape shape = stream_shape::events;
  std::vector<window_model_row> rows;

  /// `rows` are in the order that breaks ties in time.
  bool ranked = true;

  /// If not, `rows` are only one possible result, and runs are held to the one without faults.
  bool exact = true;
};

class random_graph {
public:
  explicit random_graph(std::uint64_t number) : random_{number} {
    // Half of the graphs have times on both sides of 1970.
    origin_ = chance(2) ? -15 : 1'700'000'000;
    streams_.push_back(add_input(chance(4) ? stream_shape::table : stream_shape::events));
    for (std::size_t left = 2 + below(4); left > 0;) left -= grow() ? 1U : 0U;
    add_recorder(streams_.back());
  }

  simulation::simulator simulator() const { return simulation::simulator{job_, options_}; }
  [[nodiscard]] const plan& job() const { return job_; }

private:
  std::size_t below(std::size_t bound) { return random_() % bound; }
  bool chance(std::size_t one_in) { return below(one_in) == 0; }
  std::string number_or_null(std::size_t bound) {
    return chance(8) ? "" : std::to_string(below(bound));
  }
  [[nodiscard]] std::string next_name(const std::string& kind) const {
    return kind + std::to_string(job_.stages().size());
  }

  [[nodiscard]] schema model_columns(const modelled_stream& of) const {
    schema columns = job_.stream(of.id).columns;
    if (of.shape == stream_shape::view) columns.erase(columns.begin());
    return columns;
  }

  void add_recorder(const modelled_stream& from) {
    if (from.shape == stream_shape::table) return;
    const std::string name = next_name("sink");
    add_sink(job_, name, from.id, {.connector = simulation::recorder()});
    if (!from.exact) return;
    std::vector<std::string>& expected = options_.expected[name];
    for (const window_model_row& row : from.rows) expected.push_back(to_string(row));
  }

  modelled_stream add_input(stream_shape shape, bool is_static = false) {
    const bool is_table = shape == stream_shape::table;
    stream_info info{next_name("source"), {{"k"}, {"v"}, {"id"}}, seconds{1}};
    const bool keyed_by_k = is_table && chance(2);
    if (is_table) {
      info.columns.push_back({"gone"});
      info.changelog = {.key = {keyed_by_k ? 0U : 2U}, .deleted = 3};
    }
    const seconds max_delay{below(5)};
    modelled_stream made{.shape = shape};
    modelled_stream late;
    std::vector<simulation::input_partition> partitions(1 + below(3));
    for (simulation::input_partition& partition : partitions) {
      timestamp newest = start_of_time;
      const std::size_t count = chance(12) ? 0 : 18 / partitions.size();
      for (std::size_t index = 0; index < count; ++index) {
        const seconds offset{index * 30 / count + below(7)};
        window_model_row row{is_static ? start_of_time : timestamp{seconds{origin_} + offset},
                             {keyed_by_k ? std::to_string(below(3)) : number_or_null(3),
                              number_or_null(10), std::to_string(below(6))}};
        if (is_table) row.cells.emplace_back(chance(5) ? "true" : "");
        partition.entries.emplace_back(simulation::text_row(row.time, row.cells));
        const bool is_late = row.time + max_delay < newest;
        newest = std::max(newest, row.time);
        (is_late ? late : made).rows.push_back(std::move(row));
      }
    }
    source_spec spec{.connector = simulation::memory_source(std::move(partitions))};
    if (!is_static) spec.time.max_delay = max_delay;
    made.id = add_source(job_, info, spec);
    late.id = {made.id.stage, source_spec::late_port};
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
    const plan job_before = job_;
    const simulation::simulation_options options_before = options_;
    const modelled_stream last = streams_.back();
    modelled_stream next =
        last.shape == stream_shape::events ? after_events(last) : after_table(last);
    if (next.rows.size() > 60 || (next.rows.empty() && !chance(10))) {
      job_ = job_before;
      options_ = options_before;
      return false;
    }
    if (chance(3)) add_recorder(last);
    streams_.push_back(std::move(next));
    return true;
  }

  modelled_stream after_events(const modelled_stream& last) {
    switch (below(9)) {
    case 0: return either_way(join_type::interval, last, partner(stream_shape::events));
    case 1: return either_way(join_type::window, last, partner(stream_shape::events));
    case 2: return join(join_type::temporal, last, lookup_table());
    case 3: return join(join_type::stream_table, last, lookup_table());
    case 4: return either_way(join_type::temporal, last, partner(stream_shape::events));
    case 5: return window(last);
    case 6: return dedup(last);
    case 7: return filter(last);
    default: return unite(last, partner(stream_shape::events));
    }
  }

  modelled_stream after_table(const modelled_stream& last) {
    if (chance(4)) return filter(last);
    if (last.shape == stream_shape::table && chance(4)) {
      const join_type type = chance(2) ? join_type::temporal : join_type::stream_table;
      return join(type, any(stream_shape::events), last);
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

  modelled_stream join(join_type type, const modelled_stream& left, const modelled_stream& right) {
    const join_model model = random_join_model(random_, type, {"k"});
    const bool looks_up = type == join_type::temporal || type == join_type::stream_table;
    modelled_stream made{
        .shape = type == join_type::table ? stream_shape::view : stream_shape::events,
        .rows =
            model.results({job_.stream(left.id), left.rows}, {job_.stream(right.id), right.rows}),
        .exact = left.exact && right.exact && (!looks_up || right.ranked)};
    made.id = model.add_to(job_, next_name("join"), as_join_input(job_, left.id),
                           as_join_input(job_, right.id));
    rank_by_content(made.rows);
    return made;
  }

  modelled_stream window(const modelled_stream& from) {
    window_model model = random_window_model(random_, {"k"}, "v");
    // Count windows that are cut short have the last time there is, which the models cannot add to.
    if (std::holds_alternative<count_windows>(model.windows)) model.windows = sessions(seconds{2});
    model.formulas.resize(2 + below(model.formulas.size() - 1));
    model.formulas.push_back(aggregate_formula::parse("v", chance(2) ? "max(v)" : "count"));
    modelled_stream made{.rows = model.results(model_columns(from), from.rows),
                         .exact = from.exact};
    made.id = model.add_to(job_, next_name("window"), from.id);
    rank_by_content(made.rows);
    return made;
  }

  modelled_stream dedup(modelled_stream stream) {
    const seconds within{below(6)};
    const auto key_of = [](const window_model_row& row) { return row.cells[0]; };
    stream.rows = naive_dedup(stream.rows, key_of, within);
    stream.exact = stream.exact && stream.ranked;
    stream.id = add_dedup(job_, next_name("dedup"), stream.id, {.on = {"k"}, .within = within});
    return stream;
  }

  modelled_stream filter(modelled_stream stream) {
    const auto least = static_cast<std::int64_t>(below(5));
    const std::size_t column = find_column(model_columns(stream), "v").value();
    const auto fails = [&](const window_model_row& row) {
      return row.cells[column].empty() || std::stoll(row.cells[column]) < least;
    };
    if (stream.shape == stream_shape::table) {
      for (window_model_row& change : stream.rows) {
        if (fails(change)) change.cells.back() = "true";
      }
    } else {
      std::erase_if(stream.rows, fails);
    }
    stream.id = add_row_filter(job_, next_name("filter"), stream.id,
                               {{"v", comparison::at_least, {decimal{least}}}});
    return stream;
  }

  modelled_stream unite(const modelled_stream& one, const modelled_stream& other) {
    modelled_stream made{.id = add_union(job_, next_name("union"), {one.id, other.id}),
                         .ranked = false,
                         .exact = one.exact && other.exact};
    for (const modelled_stream* part : {&one, &other}) {
      const schema columns = model_columns(*part);
      for (const window_model_row& row : part->rows) {
        made.rows.push_back({row.time});
        for (const column& each : job_.stream(made.id).columns) {
          const auto found = find_column(columns, each.name);
          made.rows.back().cells.push_back(found ? row.cells[*found] : "");
        }
      }
    }
    return made;
  }

  std::mt19937_64 random_;
  std::int64_t origin_ = 0;
  plan job_;
  simulation::simulation_options options_;
  std::vector<modelled_stream> streams_;
};

} // namespace

BOOST_AUTO_TEST_SUITE(random_graphs)

BOOST_AUTO_TEST_CASE(every_type_of_operator_occurs) {
  std::set<std::string> types;
  for (std::uint64_t number = 0; number < 30; ++number) {
    const random_graph made{number};
    for (const stage& each : made.job().stages()) types.insert(each.type);
  }
  for (const char* type : {"interval_join", "window_join", "temporal_join", "stream_table_join",
                           "table_join", "window", "dedup", "filter", "union"}) {
    BOOST_TEST(types.contains(type), type << " never occurs");
  }
}

BOOST_AUTO_TEST_CASE(many_give_the_models_rows_without_faults) {
  for (std::uint64_t number = 0; number < 150; ++number) {
    simulation::simulator job = random_graph{number}.simulator();
    BOOST_TEST(job.fault_free().passed(), "graph " << number << ": " << job.fault_free().problem);
  }
}

BOOST_AUTO_TEST_CASE(they_give_the_same_rows_whatever_fails) {
  check_seeds([](std::uint64_t number) { return random_graph{number}.simulator(); }, 300);
}

BOOST_AUTO_TEST_CASE(a_broadcast_table_outlives_a_rescale_from_instances_at_unequal_watermarks) {
  simulation::simulator job = random_graph{69}.simulator();
  const simulation::campaign_result result = job.campaign(680, 30);
  BOOST_TEST(result.passed(), to_string(result, ""));
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir::test
