#include <weir/runtime/connectors/files/file_sink.hpp>

#include <weir/runtime/connectors/files/part_sink.hpp>
#include <weir/runtime/connectors/files/single_file_sink.hpp>
#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>

#include <atomic>
#include <cctype>

namespace weir {
namespace {

/// Writes rows as they come, so a rollback repeats some.
class standard_output_writer final : public sink_writer {
public:
  standard_output_writer(file_system& files, std::unique_ptr<row_encoder> encoder)
      : files_{&files}, encoder_{std::move(encoder)} {}

  void write(std::span<const record> rows) override {
    text_.clear();
    encoder_->encode_lines(rows, text_);
    files_->write_standard_output(text_.view());
  }

  std::string prepare(std::uint64_t /*checkpoint*/, bool /*last*/) override { return {}; }

private:
  file_system* files_;
  std::unique_ptr<row_encoder> encoder_;
  byte_buffer text_;
};

class standard_output_sink final : public sink_connector {
public:
  explicit standard_output_sink(file_format format) : format_{format} {}

  [[nodiscard]] std::size_t max_instances() const override { return 1; }

  [[nodiscard]] std::unique_ptr<sink_writer>
  open_writer(const connector_context& context) const override {
    std::unique_ptr<row_encoder> encoder = make_row_encoder(format_, context.columns);
    if (!has_header_.exchange(true)) context.files->write_standard_output(encoder->header());
    return std::make_unique<standard_output_writer>(*context.files, std::move(encoder));
  }

  [[nodiscard]] std::unique_ptr<sink_committer>
  open_committer(const connector_context& /*context*/) const override {
    return std::make_unique<nothing_to_commit>();
  }

private:
  struct nothing_to_commit final : sink_committer {
    void commit(const sink_transaction& /*transaction*/) override {}
  };

  file_format format_;
  mutable std::atomic<bool> has_header_ = false;
};

/// In lower case, and without the dot.
std::string sink_extension(const std::filesystem::path& path) {
  std::string extension = path.extension().string().erase(0, 1);
  for (char& letter : extension)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

/// Whoever writes such a path expects a file of that kind, and not a folder of CSV.
bool is_other_file_type(const std::string& extension) {
  constexpr std::string_view known =
      " 7z arrow arrows avro bin br bson bz2 capnp cbor dat db dbf duckdb feather geojson gz gzip "
      "h5 hdf5 htm html ipc json json5 jsonlines ldjson log lz4 lzma md msgpack nc ndjson npy npz "
      "ods orc parq parquet pb pdf pickle pkl pq proto protobuf psv rar rds snappy sql sqlite "
      "sqlite3 tab tar text tfrecord tgz toml tsv txt xls xlsb xlsm xlsx xml xz yaml yml zip zst "
      "zstd ";
  return known.find(' ' + extension + ' ') != std::string_view::npos;
}

} // namespace

std::shared_ptr<const sink_connector> make_file_sink(const std::filesystem::path& path,
                                                     const file_options& options) {
  const auto refuse = [&](std::string_view why) {
    return error{errc::invalid_job, fmt::format("cannot write to '{}': {}", path.string(), why)};
  };
  std::optional<file_format> named;
  const std::string extension = sink_extension(path);
  if (extension == "csv") named = file_format::csv;
  if (extension == "jsonl") named = file_format::jsonl;
  const file_format format = options.format.value_or(named.value_or(file_format::csv));

  if (is_other_file_type(extension)) {
    throw refuse(fmt::format("weir writes no .{} files. A single file ends in .csv or .jsonl; end "
                             "the path with / to mean a folder of those",
                             extension));
  }
  if (format == file_format::debezium) throw refuse("a sink's format is csv or jsonl");
  if (named.value_or(format) != format) throw refuse("its extension contradicts the sink's format");
  if (options.roll && (named || path == "-")) throw refuse("roll needs a folder of parts");
  if (options.roll && *options.roll < duration::zero()) throw refuse("roll cannot be negative");

  if (path == "-") return std::make_shared<standard_output_sink>(format);
  if (named) return make_single_file_sink(path, format, options.keep_formulas);
  return make_part_sink(path.has_filename() ? path : path.parent_path(), format, options);
}

} // namespace weir
