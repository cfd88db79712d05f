#include <weir/runtime/execution/replay_source.hpp>

#include <weir/actors/contracts/replay.hpp>

#include <set>

namespace weir {
namespace {

/// A partition that was still open waits at its end, so that its clock passes no verdict on a row
/// that the stored clock still holds.
class paused_partition final : public partition_reader {
public:
  paused_partition(std::unique_ptr<partition_reader> rows, timestamp watermark)
      : rows_{std::move(rows)}, watermark_{watermark} {}

  read_status read(read_result& into, std::size_t most_rows) override {
    if (!paused_) {
      const read_status status = rows_->read(into, most_rows);
      paused_ = status == read_status::ended;
      return read_status::more;
    }
    into.watermark = watermark_;
    return read_status::waiting;
  }

  std::string position() override { return {}; }
  [[nodiscard]] std::string label() const override { return rows_->label(); }

private:
  std::unique_ptr<partition_reader> rows_;
  timestamp watermark_;
  bool paused_ = false;
};

class replay_reader final : public source_reader {
public:
  /// `rows` is null if there are none.
  replay_reader(std::unique_ptr<source_reader> rows, const source_state& stored)
      : rows_{std::move(rows)}, watermark_{stored.passed} {
    for (const stored_partition& each : stored.partitions) {
      if (each.ended) ended_.insert(each.name);
    }
  }

  std::vector<partition> partitions() override {
    return rows_ ? rows_->partitions() : std::vector<partition>{};
  }

  std::unique_ptr<partition_reader> open(const partition& which,
                                         const std::optional<std::string>& /*position*/) override {
    std::unique_ptr<partition_reader> opened = rows_->open(which, std::nullopt);
    if (watermark_ == end_of_time || ended_.contains(which.name)) return opened;
    return std::make_unique<paused_partition>(std::move(opened), watermark_);
  }

private:
  std::unique_ptr<source_reader> rows_;
  timestamp watermark_;
  std::set<std::string> ended_;
};

std::unique_ptr<source_reader> reader_of_history(const source_connector& source,
                                                 const connector_context& context,
                                                 const source_state& stored) {
  if (stored.read == 0) return nullptr;
  if (!is_rereadable(source)) throw error{errc::incompatible_state, "it can be read only once"};
  return dynamic_cast<const rereadable_source&>(source).reread(context, stored.positions(),
                                                               stored.read);
}

class replay_connector final : public bounded_source {
public:
  replay_connector(std::shared_ptr<const source_connector> source, source_state stored)
      : source_{std::move(source)}, stored_{std::move(stored)} {}

  [[nodiscard]] bool endless() const override { return stored_.passed != end_of_time; }
  [[nodiscard]] std::size_t max_instances() const override { return source_->max_instances(); }

  /// A finite table is loaded only at its end, and one that has not begun is not loaded either.
  [[nodiscard]] frontier bound() const override {
    return {stored_.passed, !endless() || (source_->endless() && !stored_.partitions.empty())};
  }

  [[nodiscard]] std::unique_ptr<source_reader>
  open(const connector_context& context,
       std::span<const partition_position> /*stored*/) const override {
    return std::make_unique<replay_reader>(reader_of_history(*source_, context, stored_), stored_);
  }

private:
  std::shared_ptr<const source_connector> source_;
  source_state stored_;
};

} // namespace

bool is_rereadable(const source_connector& source) {
  const auto* able = dynamic_cast<const rereadable_source*>(&source);
  return able != nullptr && able->is_rereadable();
}

std::optional<std::string> obstacle_to_replay(const source_connector& source,
                                              const connector_context& context,
                                              const source_state& stored) {
  try {
    reader_of_history(source, context, stored);
    return std::nullopt;
  } catch (const error& cause) {
    if (cause.code() != errc::incompatible_state) throw;
    return cause.what();
  }
}

source_spec replay_of(source_spec source, source_state stored) {
  source.connector = std::make_shared<replay_connector>(source.connector, std::move(stored));
  source.time.idle_after.reset();
  source.time.wall_clock_lag.reset();
  source.time.fail_on_late = false;
  return source;
}

} // namespace weir
