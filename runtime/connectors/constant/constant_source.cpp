#include <weir/runtime/connectors/constant/constant_source.hpp>

#include <weir/actors/contracts/replay.hpp>

namespace weir {
namespace {

class constant_partition final : public partition_reader {
public:
  constant_partition(std::span<const std::string> rows, std::size_t next)
      : rows_{rows}, next_{next} {}

  read_status read(read_result& into, std::size_t most_rows) override {
    for (; most_rows > 0 && next_ < rows_.size(); --most_rows) {
      into.rows.row().cells(row_view{rows_[next_++]});
      into.rows.finish_row(start_of_time, next_);
    }
    return next_ < rows_.size() ? read_status::more : read_status::ended;
  }

  std::string position() override { return std::to_string(next_); }

private:
  std::span<const std::string> rows_;
  std::size_t next_;
};

class constant_reader final : public source_reader {
public:
  explicit constant_reader(std::span<const std::string> rows) : rows_{rows} {}

  std::vector<partition> partitions() override { return {{.name = "values"}}; }

  std::unique_ptr<partition_reader> open(const partition& /*which*/,
                                         const std::optional<std::string>& position) override {
    return std::make_unique<constant_partition>(rows_, position ? std::stoul(*position) : 0);
  }

private:
  std::span<const std::string> rows_;
};

class constant_connector final : public rereadable_source {
public:
  constant_connector(std::vector<std::string> rows, bool local)
      : rows_{std::move(rows)}, local_{local} {}

  [[nodiscard]] bool endless() const override { return false; }
  [[nodiscard]] std::size_t max_instances() const override { return 1; }
  [[nodiscard]] bool local() const override { return local_; }

  [[nodiscard]] std::unique_ptr<source_reader>
  open(const connector_context& /*context*/,
       std::span<const partition_position> /*stored*/) const override {
    return std::make_unique<constant_reader>(rows_);
  }

  [[nodiscard]] std::unique_ptr<source_reader>
  reread(const connector_context& /*context*/, std::span<const partition_position> /*stored*/,
         std::uint64_t rows) const override {
    return std::make_unique<constant_reader>(std::span{rows_}.first(std::min(rows, rows_.size())));
  }

private:
  std::vector<std::string> rows_;
  bool local_;
};

} // namespace

std::shared_ptr<const source_connector> constant_source(std::vector<std::string> rows, bool local) {
  return std::make_shared<constant_connector>(std::move(rows), local);
}

} // namespace weir
