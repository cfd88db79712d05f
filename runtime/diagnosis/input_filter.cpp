#include <weir/runtime/diagnosis/input_filter.hpp>

#include <weir/runtime/simulation/wrapped_source.hpp>

namespace weir::diagnostics {
namespace {

struct row_sieve {
  std::size_t source = 0;
  std::function<bool(const input_id&)> keep;
};

class filtered_partition final : public partition_reader {
public:
  filtered_partition(const row_sieve& sieve, std::string name,
                     std::unique_ptr<partition_reader> inner)
      : sieve_{sieve}, name_{std::move(name)}, inner_{std::move(inner)} {}

  /// Reads on past dropped rows, so that they cost no turns.
  read_status read(read_result& into, std::size_t most_rows) override {
    if (has_ended_) return read_status::ended;
    for (;;) {
      read_result found;
      const read_status status = inner_->read(found, most_rows);
      const batch rows = found.rows.take();
      bool has_news = !found.bad.empty() || rows.records.empty();
      for (const record& each : rows.records) {
        if (!sieve_.keep({sieve_.source, name_, each.rank, std::string{each.row().bytes()}}))
          continue;
        into.rows.add(each);
        has_news = true;
      }
      into.bad.insert(into.bad.end(), found.bad.begin(), found.bad.end());
      into.watermark = found.watermark;
      into.unfinished = found.unfinished;
      // A promise binds the rows of later calls, so it must not be held back for them.
      has_news = has_news || found.watermark > promised_;
      promised_ = std::max(promised_, found.watermark);
      // The end comes in a call of its own, so that a checkpoint can fall after the last row.
      has_ended_ = status == read_status::ended;
      if (has_ended_ && !into.rows.empty()) return read_status::more;
      if (has_news || status != read_status::more) return status;
    }
  }

  std::string position() override { return inner_->position(); }
  void committed(const std::string& position) override { inner_->committed(position); }
  [[nodiscard]] std::string label() const override { return inner_->label(); }

private:
  const row_sieve& sieve_;
  std::string name_;
  std::unique_ptr<partition_reader> inner_;
  timestamp promised_ = start_of_time;
  bool has_ended_ = false;
};

class filtered_reader final : public source_reader {
public:
  filtered_reader(const row_sieve& sieve, std::unique_ptr<source_reader> inner)
      : sieve_{sieve}, inner_{std::move(inner)} {}

  std::vector<partition> partitions() override { return inner_->partitions(); }

  std::unique_ptr<partition_reader> open(const partition& which,
                                         const std::optional<std::string>& position) override {
    return std::make_unique<filtered_partition>(sieve_, which.name, inner_->open(which, position));
  }

private:
  const row_sieve& sieve_;
  std::unique_ptr<source_reader> inner_;
};

} // namespace

void filter_input(plan& job, const std::function<bool(const input_id&)>& keep) {
  for (std::size_t index = 0; index < job.stages().size(); ++index) {
    auto* source = std::get_if<source_spec>(&job.at(index).spec);
    if (source == nullptr) continue;
    const auto filter = [sieve = row_sieve{index, keep}](std::unique_ptr<source_reader> reader) {
      return std::make_unique<filtered_reader>(sieve, std::move(reader));
    };
    source->connector = simulation::wrap_readers(source->connector, filter);
  }
}

} // namespace weir::diagnostics
