#include <weir/tests/support/operator_harness.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/cell_text.hpp>
#include <weir/serialization/text/time_text.hpp>
#include <weir/tests/support/hosted_operators.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <stdexcept>
#include <utility>

namespace weir {
namespace {

/// What has come out of one port.
struct stream_log {
  operator_harness::lines rows;
  timestamp promised = start_of_time;
};

/// Reads every stream of a plan, each on an input of its own.
class stream_tap final : public stream_operator {
public:
  struct tapped {
    const stream_info* stream = nullptr;
    stream_log* log = nullptr;
  };

  explicit stream_tap(std::vector<tapped> inputs) : inputs_{std::move(inputs)} {}

  step on_batch(std::size_t input, const batch& rows) override {
    for (const record& each : rows.records) note(*inputs_[input].stream, each, *inputs_[input].log);
    return {};
  }

  step on_frontier(std::span<const frontier> inputs) override {
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      timestamp& promised = inputs_[input].log->promised;
      promised = std::max(promised, inputs[input].watermark);
    }
    return {};
  }

private:
  static void note(const stream_info& stream, const record& row, stream_log& log) {
    std::string cells = to_string(row.row());
    if (stream.changelog && stream.changelog->op == 0U) cells.erase(0, 2);
    if (stream.changelog) cells.insert(0, row.count < 0 ? "-," : "+,");
    const std::string line = harness_line(cells, row.time.time_since_epoch());
    if (!stream.changelog && row.count != 1)
      throw std::logic_error{
          fmt::format("'{}' carried the event {} with a count", stream.name, line)};
    if (row.time < log.promised)
      throw std::logic_error{
          fmt::format("'{}' carried {} behind its watermark", stream.name, line)};
    log.rows.insert(log.rows.end(), static_cast<std::size_t>(std::abs(row.count)), line);
  }

  std::vector<tapped> inputs_;
};

struct unread_source final : source_connector {
  [[nodiscard]] bool endless() const override { return false; }

  [[nodiscard]] std::unique_ptr<source_reader>
  open(const connector_context& /*context*/,
       std::span<const partition_position> /*stored*/) const override {
    throw error{errc::internal, "the inputs of a harness are fed by hand"};
  }
};

} // namespace

class operator_harness::world {
public:
  world(const plan& job, bool rough) : rough_{rough}, operators_{tapped_setup(job)} {}

  hosted_operators& operators() { return operators_; }
  stream_log& log(stream_id of) { return logs_[{of.stage, of.port}]; }

  void finish_step() {
    constexpr std::array<std::size_t, 5> parallelisms{1, 3, 2, 2, 1};
    operators_.take_checkpoint();
    if (rough_) operators_.restart(parallelisms[restarts_++ % parallelisms.size()]);
  }

private:
  job_setup tapped_setup(const plan& job) {
    stage tap{.name = "harness/tap", .type = "tap", .parallelism = 1};
    std::vector<stream_tap::tapped> inputs;
    for (std::size_t index = 0; index < job.stages().size(); ++index) {
      const stage& each = job.stages()[index];
      // An input that is fed by hand has no late or bad rows.
      const std::size_t ports = each.inputs.empty() ? 1 : each.outputs.size();
      for (stream_id from{index, 0}; from.port < ports; ++from.port) {
        tap.inputs.push_back({.from = from, .route = routing::global});
        inputs.push_back({&job.stream(from), &log(from)});
      }
    }
    tap.spec = operator_spec{.make = [inputs](operator_context& /*context*/) {
      return std::make_unique<stream_tap>(inputs);
    }};
    job_setup setup{.job = job};
    setup.job.add(std::move(tap));
    if (!rough_) return setup;
    // With so little credit, a step pauses at nearly every chance.
    setup.limits = {.batch_rows = 2, .credit_bytes = 1, .block_rows = 2, .block_bytes = 256};
    setup.memory = 512;
    return setup;
  }

  bool rough_;
  std::size_t restarts_ = 0;
  std::map<std::pair<std::size_t, std::size_t>, stream_log> logs_;

  /// Last, since its tap writes to the logs.
  hosted_operators operators_;
};

operator_harness::operator_harness() = default;
operator_harness::~operator_harness() = default;

template <class Event>
void operator_harness::play(Event event) {
  for (std::size_t index = 0; index < worlds_.size(); ++index) {
    if (!worlds_[index]) worlds_[index] = std::make_unique<world>(job_, index == 1);
    event(worlds_[index]->operators());
    worlds_[index]->finish_step();
  }
}

stream_id operator_harness::input(const std::string& name, const std::vector<std::string>& columns,
                                  std::optional<changelog_info> changelog) {
  stream_info rows{
      .name = name, .time_unit = std::chrono::seconds{1}, .changelog = std::move(changelog)};
  for (const std::string& each : columns) rows.columns.push_back({each});
  return add_source(job_, std::move(rows), {.connector = std::make_shared<unread_source>()});
}

void operator_harness::row(stream_id input, duration time, const std::vector<std::string>& cells,
                           std::int64_t count) {
  batch_builder builder;
  for (const std::string& each : cells)
    builder.row().add(each.empty() ? cell{} : cell{cell_kind::text, each});
  builder.finish_row(timestamp{time}, rank_++, count);
  rows(input, builder.take());
}

void operator_harness::rows(stream_id input, batch given) {
  count_changes(job_.stream(input), given.records);
  play([&](hosted_operators& each) { each.send_rows(input, given); });
}

void operator_harness::watermark(stream_id input, duration time) {
  play([&](hosted_operators& each) { each.advance(input.stage, {.watermark = timestamp{time}}); });
}

void operator_harness::loaded(stream_id input) {
  play([&](hosted_operators& each) { each.advance(input.stage, {.loaded = true}); });
}

void operator_harness::finish() {
  for (std::size_t stage = 0; stage < job_.stages().size(); ++stage) {
    if (job_.stages()[stage].inputs.empty())
      play([&](hosted_operators& each) { each.advance(stage, {end_of_time, true}); });
  }
}

void operator_harness::pass_time(duration span) {
  play([&](hosted_operators& each) { each.pass_time(span); });
}

operator_harness::lines operator_harness::emitted(stream_id output) {
  std::array<lines, 2> found;
  for (std::size_t index = 0; index < found.size() && worlds_[index]; ++index) {
    found[index] = std::exchange(worlds_[index]->log(output).rows, {});
    std::sort(found[index].begin(), found[index].end());
  }
  if (found[0] != found[1]) {
    throw std::logic_error{fmt::format("undisturbed: [{}]; with restores: [{}]",
                                       fmt::join(found[0], " | "), fmt::join(found[1], " | "))};
  }
  return found[0];
}

timestamp operator_harness::promised(stream_id output) {
  return worlds_[0] ? worlds_[0]->log(output).promised : start_of_time;
}

std::size_t operator_harness::state_rows() {
  if (!worlds_[0]) return 0;
  return std::max(worlds_[0]->operators().state_rows(), worlds_[1]->operators().state_rows());
}

std::string harness_line(const std::string& cells, duration time) {
  byte_buffer seconds;
  append_time(timestamp{time}, std::chrono::seconds{1}, seconds);
  return fmt::format("{} @{}s", cells, seconds.view());
}

} // namespace weir
