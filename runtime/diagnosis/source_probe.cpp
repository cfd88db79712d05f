#include <weir/runtime/diagnosis/pretended_date.hpp>
#include <weir/runtime/diagnosis/probes.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace weir::diagnostics {
namespace {

/// Some rows of a partition, in order.
struct stretch {
  std::vector<std::string> rows;
  std::vector<row_rank> ranks;
  bool ended = false;
};

/// One partition, read as the runtime would.
class benched_partition {
public:
  benched_partition(const stage& source, connector_context context, partition which)
      : source_{source}, context_{std::move(context)}, which_{std::move(which)} {
    context_.instance = which_.ordinal % context_.instances;
    open(std::nullopt);
  }

  void open(const std::optional<std::string>& position) {
    partition_.reset();
    reader_.reset();
    std::vector<partition_position> stored;
    if (position) stored.push_back({which_.name, *position});
    ++context_.attempt;
    reader_ = std::get<source_spec>(source_.spec).connector->open(context_, stored);
    reader_->partitions();
    partition_ = reader_->open(which_, position);
  }

  std::string position() { return partition_->position(); }

  /// Stops early at the end, or if the partition waits.
  stretch read(std::size_t rows) {
    stretch found;
    for (int idle = 0; found.rows.size() < rows && !found.ended && idle < 16;) {
      read_result result;
      found.ended = partition_->read(result, rows - found.rows.size()) == read_status::ended;
      idle = result.rows.empty() && result.bad.empty() ? idle + 1 : 0;
      const batch some = result.rows.take();
      for (const record& each : some.records) {
        found.rows.emplace_back(payload_of(source_.outputs[0], each.row()).bytes());
        found.ranks.push_back(each.rank);
      }
    }
    return found;
  }

private:
  const stage& source_;
  connector_context context_;
  partition which_;
  std::unique_ptr<source_reader> reader_;
  std::unique_ptr<partition_reader> partition_;
};

std::vector<partition> first_partitions(const stage& source, const connector_context& context) {
  constexpr std::size_t most = 16;
  auto all = std::get<source_spec>(source.spec).connector->open(context, {})->partitions();
  std::ranges::sort(all, {}, &partition::ordinal);
  all.resize(std::min(all.size(), most));
  return all;
}

exhibit show_stretch(std::string label, const stretch& some, bool with_ranks = false) {
  exhibit shown{.label = std::move(label)};
  for (std::size_t index = 0; index < some.rows.size(); ++index) {
    shown.lines.push_back(simulation::readable(row_view{some.rows[index]}));
    if (with_ranks) shown.lines.back() += fmt::format("  (rank {})", some.ranks[index]);
  }
  if (some.ended) shown.lines.emplace_back("(the end)");
  return shown;
}

/// Whether one can be the start of the other.
template <class T>
bool agree(const std::vector<T>& one, bool one_ended, const std::vector<T>& other,
           bool other_ended) {
  const auto [in_one, in_other] = std::ranges::mismatch(one, other);
  if (in_one == one.end()) return in_other == other.end() || !one_ended;
  return in_other == other.end() && !other_ended;
}

finding wrong_resume(const stage& source, const partition& which, const std::string& position,
                     const stretch& before, const stretch& wanted, const stretch& resumed) {
  const bool only_ranks = agree(wanted.rows, wanted.ended, resumed.rows, resumed.ended);
  finding found{.kind = cause::source_does_not_resume, .stage = source.name};
  found.sentences.push_back(fmt::format(
      "Read alone and opened again at the position that it gave, it goes on with other {}.",
      only_ranks ? "ranks, which break ties in event time" : "rows"));
  if (only_ranks) found.remedy = "a row's rank must be its line or offset, whenever it is read.";
  found.exhibits.push_back({"partition", {which.name}});
  if (std::ranges::all_of(position, [](char each) { return each >= ' ' && each <= '~'; }))
    found.exhibits.push_back({"position", {"'" + position + "'"}});
  found.exhibits.push_back({"last row read", {}});
  if (!before.rows.empty())
    found.exhibits.back().lines = {simulation::readable(row_view{before.rows.back()})};
  found.exhibits.push_back(show_stretch("read on", wanted, only_ranks));
  found.exhibits.push_back(show_stretch("opened again", resumed, only_ranks));
  return found;
}

/// Each position but the first comes from a reader that has itself resumed.
void check_partition(const stage& source, const connector_context& context, const partition& which,
                     std::size_t most_positions, bool with_ranks, resume_check& into) {
  constexpr std::size_t compared = 2;
  benched_partition reader{source, context, which};
  stretch before;
  for (std::size_t count = 0; count < most_positions && !into.wrong; ++count) {
    const std::string position = reader.position();
    const stretch wanted = reader.read(compared);
    reader.open(position);
    const stretch resumed = reader.read(compared);
    if (!agree(wanted.rows, wanted.ended, resumed.rows, resumed.ended) ||
        (with_ranks && !agree(wanted.ranks, false, resumed.ranks, false))) {
      into.wrong = wrong_resume(source, which, position, before, wanted, resumed);
    }
    into.conclusive = into.conclusive || into.wrong || (count > 0 && !resumed.rows.empty());
    if (resumed.ended || resumed.rows.empty()) return;
    // Uneven strides, so that positions fall anywhere in a page that the source may fetch.
    before = reader.read(count % 3 + count / 4 * (count / 8));
    if (before.ended) return;
    if (before.rows.empty()) before = resumed;
  }
}

/// A spout that is acked may repeat any tuple, but must skip none.
std::optional<finding> check_for_loss(const stage& source, const connector_context& context,
                                      const partition& which) {
  benched_partition reader{source, context, which};
  const stretch before = reader.read(1);
  const std::string position = reader.position();
  const stretch wanted = reader.read(1);
  reader.open(position);
  // What was pending comes first, and then perhaps everything from the start.
  const std::size_t enough = 2 * before.rows.size() + 1;
  const stretch resumed = reader.read(enough);
  if (wanted.rows.empty() || resumed.rows.size() < enough ||
      std::ranges::count(resumed.rows, wanted.rows.front()) > 0)
    return std::nullopt;
  return wrong_resume(source, which, position, before, wanted, resumed);
}

/// The first rows of each partition, one after the other.
stretch read_from_start(const stage& source, const connector_context& context, std::size_t rows) {
  stretch all;
  for (const partition& each : first_partitions(source, context)) {
    stretch some = benched_partition{source, context, each}.read(rows);
    std::ranges::move(some.rows, std::back_inserter(all.rows));
  }
  return all;
}

finding other_rows_read(const stage& source, const char* condition, const stretch& one,
                        const stretch& other) {
  const auto [in_one, in_other] = std::ranges::mismatch(one.rows, other.rows);
  const auto first_of = [](auto at, const stretch& all) {
    return at == all.rows.end() ? stretch{.ended = true} : stretch{.rows = {*at}};
  };
  return {
      .kind = cause::impure_code,
      .stage = source.name,
      .sentences = {fmt::format("Read alone from its start, it gives other rows {}.", condition)},
      .exhibits = {show_stretch("one time", first_of(in_one, one)),
                   show_stretch("another time", first_of(in_other, other))},
      .remedy = "every run must read the same input. Keep the cursor in the reader and not in "
                "the connector, build a source that is used up anew in each scenario, and take "
                "no value from a clock or a random number."};
}

} // namespace

connector_context bench_context(const plan& job, const stage& which, file_system& files,
                                timestamp now) {
  return {.name = which.name,
          .columns =
              (which.inputs.empty() ? which.outputs[0] : job.stream(which.inputs[0].from)).columns,
          .job_id = "chaos",
          .instances = which.inputs.empty() ? which.parallelism.value_or(1) : 1,
          .files = &files,
          .now = [now] { return now; },
          .wake = [] {},
          .warn = [](const std::string& /*text*/) {},
          .uptime = [] { return duration{0}; }};
}

std::optional<finding> probe_source(const probe_order& order) {
  const auto with_source = [&](timestamp date, const auto& work) {
    const simulation::subject job = order.make();
    const stage& source = job.job.stages()[order.suspect.stage];
    const pretended_date pretended{date};
    memory_file_system no_files;
    return work(source, bench_context(job.job, source, job.files ? *job.files : no_files, date));
  };
  const auto read_on = [&](timestamp date) {
    return with_source(date, [](const stage& source, const connector_context& context) {
      return read_from_start(source, context, 10'000);
    });
  };
  const plan job = order.make().job;
  const stage& suspect = job.stages()[order.suspect.stage];
  try {
    const stretch first = read_on(other_dates[0]);
    if (const stretch again = read_on(other_dates[0]); again.rows != first.rows) {
      finding found = other_rows_read(suspect, "from one time to the next", first, again);
      found.is_erratic = true;
      return found;
    }
    if (const stretch later = read_on(other_dates[1]); later.rows != first.rows)
      return other_rows_read(suspect, "on another date, so it reads the wall clock", first, later);
    if (order.seen != symptom::seed) return std::nullopt;
    return with_source(other_dates[0], [](const stage& source, const connector_context& context) {
      resume_check check;
      for (const partition& each : first_partitions(source, context)) {
        if (!source.takes_feedback) check_partition(source, context, each, 128, true, check);
        if (source.takes_feedback && !check.wrong)
          check.wrong = check_for_loss(source, context, each);
      }
      return check.wrong;
    });
  } catch (const std::exception&) {
    // The bench does not retry, as the runtime would, so this shows nothing.
    return std::nullopt;
  }
}

resume_check check_resuming(const stage& source, file_system& files) {
  const connector_context context =
      bench_context({}, source, files, std::chrono::system_clock::now());
  try {
    // Of a source whose rows are new each time, no position can be checked.
    const stretch first = read_from_start(source, context, 4);
    if (first.rows.empty() || read_from_start(source, context, 4).rows != first.rows) return {};
    resume_check check;
    for (const partition& each : first_partitions(source, context))
      check_partition(source, context, each, 16, false, check);
    return check;
  } catch (const std::exception&) {
    return {};
  }
}

} // namespace weir::diagnostics
