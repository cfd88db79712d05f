#include <weir/tests/simulation/sample_jobs.hpp>

#include <weir/actors/operators/joins/interval_join.hpp>
#include <weir/runtime/lowering/sinks.hpp>

#include <fmt/core.h>

namespace weir::test {
namespace {

using std::chrono::seconds;

constexpr std::int64_t sample_delay = 3;

struct sample_event {
  std::string id;
  std::string key;
  std::int64_t time = 0;
  bool late = false;
  bool matched = false;
};

stream_id add_sample_source(plan& job, const std::string& name, std::size_t rows,
                            simulation::random_source& random, std::vector<sample_event>& events) {
  std::vector<simulation::input_partition> partitions(random.between(1, 3));
  std::vector<std::int64_t> newest(partitions.size());
  for (std::size_t index = 0; index < rows; ++index) {
    const std::size_t partition = random.below(partitions.size());
    sample_event next{.id = name + std::to_string(index),
                      .key = std::to_string(random.below(4)),
                      .time = static_cast<std::int64_t>(2 * index + random.below(9))};
    next.late = next.time < newest[partition] - sample_delay;
    newest[partition] = std::max(newest[partition], next.time);
    partitions[partition].entries.emplace_back(
        simulation::text_row(timestamp{seconds{next.time}}, {next.key, next.id}));
    events.push_back(std::move(next));
  }
  return add_source(job, {.name = name, .columns = {{"key"}, {name}}},
                    {.connector = simulation::memory_source(std::move(partitions)),
                     .time = {.max_delay = seconds{sample_delay}}});
}

} // namespace

sample_join make_sample_join(std::uint64_t number, std::size_t rows_per_side) {
  simulation::random_source random{number};
  sample_join made;
  std::vector<sample_event> lefts;
  std::vector<sample_event> rights;
  const stream_id left = add_sample_source(made.job, "a", rows_per_side, random, lefts);
  const stream_id right = add_sample_source(made.job, "b", rows_per_side, random, rights);
  const join_kind how =
      std::array{join_kind::full, join_kind::inner, join_kind::left, join_kind::right}[number % 4];
  const std::int64_t lower = static_cast<std::int64_t>(random.below(10)) - 8;
  const std::int64_t upper = lower + static_cast<std::int64_t>(random.between(2, 12));
  const stream_id joined = add_interval_join(
      made.job, "join",
      {.left = left, .right = right, .left_on = {"key"}, .right_on = {"key"}, .how = how},
      seconds{lower}, seconds{upper});
  add_sink(made.job, "pairs", joined, {.connector = simulation::recorder()});
  add_sink(made.job, "late", {left.stage, source_spec::late_port},
           {.connector = simulation::recorder()});

  std::vector<std::string>& pairs = made.options.expected["pairs"];
  std::vector<std::string>& late = made.options.expected["late"];
  for (sample_event& one : lefts) {
    if (one.late) late.push_back(one.key + "," + one.id);
    for (sample_event& other : rights) {
      if (one.late || other.late || one.key != other.key || other.time < one.time + lower ||
          other.time > one.time + upper)
        continue;
      one.matched = other.matched = true;
      pairs.push_back(fmt::format("{},{},{}", one.key, one.id, other.id));
    }
    if (!one.late && !one.matched && (how == join_kind::left || how == join_kind::full))
      pairs.push_back(fmt::format("{},{},", one.key, one.id));
  }
  for (const sample_event& other : rights) {
    if (!other.late && !other.matched && (how == join_kind::right || how == join_kind::full))
      pairs.push_back(fmt::format("{},,{}", other.key, other.id));
  }
  return made;
}

} // namespace weir::test
