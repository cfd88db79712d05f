#include <weir/runtime/connectors/files/listed_files.hpp>

#include <weir/actors/contracts/narrowing.hpp>
#include <weir/actors/contracts/replay.hpp>
#include <weir/runtime/connectors/files/reader_pool.hpp>
#include <weir/runtime/connectors/files/reread_files.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <thread>

namespace weir {
namespace {

/// Two blocks of text, and their rows.
constexpr std::size_t parsing_thread_bytes = 6 * text_window::hashed_block;

struct listed_source_setup {
  std::shared_ptr<const std::vector<listed_file>> files;
  text_reading how;
  bool follow = false;
  bool shared = false;
};

/// What the partitions of one instance share.
struct listed_reading : listed_source_setup {
  listed_reading(listed_source_setup setup, const connector_context& context)
      : listed_source_setup{std::move(setup)}, system{context.files}, readers{context.memory},
        threads{std::min<std::size_t>({context.threads, 2 * std::thread::hardware_concurrency(),
                                       1 + context.memory / parsing_thread_bytes})} {
    how.settings.warn = context.warn;
    for (const listed_file& file : *files) total_size += file.size;
  }

  /// A large file's share of the threads is its share of the text.
  [[nodiscard]] std::size_t threads_for(const listed_file& file) const {
    if (file.size < 8 * text_window::hashed_block) return 1;
    const double share = static_cast<double>(file.size) / static_cast<double>(total_size);
    return static_cast<std::size_t>(std::lround(share * static_cast<double>(threads)));
  }

  file_system* system;
  reader_pool readers;
  std::size_t threads;
  std::uint64_t total_size = 0;
};

error changed_input(const std::string& name, std::string_view what) {
  return {errc::incompatible_state,
          fmt::format("{} {}; put the old input back to resume, or use --fresh to start again",
                      name, what)};
}

error changed_start(const std::string& name) {
  return changed_input(name, "has changed in the part that this job has already read");
}

class listed_partition final : public partition_reader {
public:
  listed_partition(std::shared_ptr<listed_reading> setup, const listed_file& file,
                   const file_position& start)
      : setup_{std::move(setup)}, file_{&file}, position_{start.text},
        first_seen_{start.history.status}, seat_{setup_->readers} {}

  read_status read(read_result& into, std::size_t most_rows) override {
    if (ended_) return read_status::ended;
    encoded_.clear();
    if (!reader_) open();
    const read_status status = reader_->read(into, most_rows);
    ended_ = status == read_status::ended;
    if (ended_) {
      close();
    } else if (!file_->stream) {
      seat_.use(reader_->footprint(), [this] { close(); });
    }
    return status;
  }

  std::string position() override {
    // Of many files, few move between two checkpoints.
    if (encoded_.empty()) {
      encoded_ = file_position{.text = reader_ ? reader_->position() : position_,
                               .history = {.status = first_seen_, .ended = ended_}}
                     .encode();
    }
    return encoded_;
  }

private:
  void open() {
    const std::size_t count = setup_->files->size();
    const std::size_t threads = setup_->threads_for(*file_);
    if (!position_.has_rows() && !file_->stream) {
      first_seen_ = setup_->system->status(file_->path).value_or(file_status{});
    }
    const auto input =
        file_->input(*setup_->system, {.keep_open = text_reading::keeps_open(count) || threads > 1,
                                       .least_size = file_->size});
    if (setup_->follow && !text_window{input, setup_->how.encoding}.skip_to(position_.first_row))
      position_ = {};
    auto reader =
        std::make_unique<text_reader>(input, setup_->how, file_->name, text_reading::step(count));
    if (was_closed_ && !reader->reopen(position_, has_warned_)) {
      throw error{errc::bad_input, file_->name + ": the file was changed while it was being read; "
                                                 "set `follow` for files that are rotated"};
    }
    if (!was_closed_ && !reader->resume(position_) && !setup_->follow)
      throw changed_start(file_->name);
    reader->use_threads(threads, setup_->how);
    reader_ = std::move(reader);
  }

  void close() {
    seat_.leave();
    position_ = reader_->position();
    has_warned_ = reader_->has_warned();
    was_closed_ = true;
    reader_.reset();
  }

  std::shared_ptr<listed_reading> setup_;
  const listed_file* file_;
  text_position position_;

  /// From before the first read. While the file stays so, its text need not be compared in full.
  file_status first_seen_;
  std::unique_ptr<text_reader> reader_;
  reader_pool::seat seat_;
  std::string encoded_;
  bool was_closed_ = false;
  bool has_warned_ = false;
  bool ended_ = false;
};

class listed_reader final : public source_reader {
public:
  listed_reader(listed_source_setup setup, const connector_context& context)
      : setup_{std::make_shared<listed_reading>(std::move(setup), context)} {}

  std::vector<partition> partitions() override {
    std::vector<partition> all;
    for (const listed_file& file : *setup_->files) {
      all.push_back({file.name, static_cast<std::uint32_t>(all.size())});
    }
    return all;
  }

  std::unique_ptr<partition_reader> open(const partition& which,
                                         const std::optional<std::string>& position) override {
    return std::make_unique<listed_partition>(setup_, setup_->files->at(which.ordinal),
                                              file_position::decode(position.value_or("")));
  }

private:
  std::shared_ptr<listed_reading> setup_;
};

class listed_source final : public rereadable_source, public narrowable_source {
public:
  explicit listed_source(listed_source_setup setup) : setup_{std::move(setup)} {}

  [[nodiscard]] bool endless() const override { return setup_.follow; }
  [[nodiscard]] std::size_t max_instances() const override { return setup_.files->size(); }

  [[nodiscard]] bool local() const override { return !setup_.shared || !is_rereadable(); }

  [[nodiscard]] std::shared_ptr<const source_connector>
  without(std::vector<bool> unread) const override {
    listed_source_setup narrow = setup_;
    narrow.how.settings.unread = std::move(unread);
    return std::make_shared<listed_source>(std::move(narrow));
  }

  [[nodiscard]] bool is_rereadable() const override {
    return std::ranges::none_of(*setup_.files,
                                [](const listed_file& file) { return file.stream != nullptr; });
  }

  [[nodiscard]] std::unique_ptr<source_reader> reread(const connector_context& context,
                                                      std::span<const partition_position> stored,
                                                      std::uint64_t /*rows*/) const override {
    std::map<std::string_view, std::string_view> positions;
    for (const partition_position& each : stored) positions[each.name] = each.position;
    std::vector<read_text> texts;
    texts.reserve(setup_.files->size());
    for (const listed_file& file : *setup_.files) {
      texts.push_back({.which = {file.name, static_cast<std::uint32_t>(texts.size())},
                       .label = file.name,
                       .path = file.path,
                       .end = file_position::decode(positions[file.name]).text});
    }
    return reread_files(std::move(texts), setup_.how, context);
  }

  bool verify(const connector_context& context,
              std::span<const partition_position> stored) const override {
    if (setup_.follow) return true;
    std::map<std::string, file_position> positions;
    for (const partition_position& each : stored) {
      positions[each.name] = file_position::decode(each.position);
    }
    bool more = false;
    for (const listed_file& file : *setup_.files) {
      const auto found = positions.extract(file.name);
      if (found && !has_more(file, found.mapped(), *context.files)) continue;
      more = true;
      if (!found || !found.mapped().history.ended || !context.warn) continue;
      context.warn(file.name + " has grown since this job read it to its end, and the new rows are "
                               "not read; use --fresh to start again");
    }
    for (const auto& [name, position] : positions) {
      if (position.text.has_rows())
        throw changed_input(name, "was read by this job, but is gone now");
    }
    return more;
  }

  [[nodiscard]] std::unique_ptr<source_reader>
  open(const connector_context& context,
       std::span<const partition_position> /*stored*/) const override {
    return std::make_unique<listed_reader>(setup_, context);
  }

private:
  static text_match compare(text_window& text, const text_position& position, bool in_full) {
    if (in_full && !(text.consume_to(position.read.offset) && text.digest() == position.digest)) {
      return text_match::differs;
    }
    return text.compare(position.read);
  }

  bool has_more(const listed_file& file, const file_position& stored, file_system& files) const {
    const text_position& position = stored.text;
    const bool touched = file.stream || files.status(file.path) != stored.history.status;
    text_window text{file.input(files), setup_.how.encoding};
    const text_match match = naming_file(
        file.name, [&] { return compare(text, position, touched && position.has_rows()); });
    if (!position.has_rows()) return match != text_match::same;
    if (match == text_match::differs) throw changed_start(file.name);
    if (continues_last_row(text, position, setup_.how.format)) {
      throw changed_input(file.name, "has grown within its last line, which this job has read");
    }
    return match == text_match::longer;
  }

  listed_source_setup setup_;
};

} // namespace

std::shared_ptr<raw_input> listed_file::input(file_system& files, disk_input::options how) const {
  if (stream) return stream;
  return std::make_shared<disk_input>(files, path, how);
}

std::shared_ptr<const source_connector>
make_listed_source(std::vector<listed_file> files, text_reading how, const file_options& options) {
  return std::make_shared<listed_source>(
      listed_source_setup{std::make_shared<const std::vector<listed_file>>(std::move(files)),
                          std::move(how), options.follow, options.shared});
}

} // namespace weir
