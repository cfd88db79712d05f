#include <weir/runtime/connectors/files/reread_files.hpp>

#include <weir/runtime/connectors/files/reader_pool.hpp>

#include <map>

namespace weir {
namespace {

struct rereading {
  std::map<std::string, read_text> texts;
  text_reading how;
  file_system* files = nullptr;
  reader_pool readers;
};

class reread_partition final : public partition_reader {
public:
  reread_partition(std::shared_ptr<rereading> all, const std::string& name)
      : all_{std::move(all)}, text_{all_->texts.at(name)}, seat_{all_->readers} {}

  read_status read(read_result& into, std::size_t most_rows) override {
    if (!text_.end.has_rows()) return read_status::ended;
    if (!reader_) open();
    if (reader_->read(into, most_rows) == read_status::more) {
      seat_.use(reader_->footprint(), [this] { close(); });
      return read_status::more;
    }
    close();
    if (position_.read != text_.end.read) refuse();
    return read_status::ended;
  }

  std::string position() override { return {}; }
  [[nodiscard]] std::string label() const override { return text_.label; }

private:
  void open() {
    const std::size_t count = all_->texts.size();
    const disk_input::options how{.growing = text_.growing,
                                  .keep_open = text_reading::keeps_open(count)};
    reader_ =
        std::make_unique<text_reader>(std::make_shared<disk_input>(*all_->files, text_.path, how),
                                      all_->how, text_.label, text_reading::step(count));
    // What there is to say about these rows was said when they were first read.
    if (!reader_->reopen(position_, true)) refuse();
    reader_->stop_at(text_.end.read.offset);
  }

  void close() {
    seat_.leave();
    position_ = std::exchange(reader_, nullptr)->position();
  }

  [[noreturn]] void refuse() const {
    throw error{errc::incompatible_state,
                text_.label + " no longer holds the text that this job has read from it; put that "
                              "back, or use --fresh to start again"};
  }

  std::shared_ptr<rereading> all_;
  const read_text& text_;
  std::unique_ptr<text_reader> reader_;
  reader_pool::seat seat_;
  text_position position_;
};

class file_rereader final : public source_reader {
public:
  explicit file_rereader(rereading all) : all_{std::make_shared<rereading>(std::move(all))} {}

  std::vector<partition> partitions() override {
    std::vector<partition> listed;
    listed.reserve(all_->texts.size());
    for (const auto& entry : all_->texts) listed.push_back(entry.second.which);
    return listed;
  }

  std::unique_ptr<partition_reader> open(const partition& which,
                                         const std::optional<std::string>& /*position*/) override {
    return std::make_unique<reread_partition>(all_, which.name);
  }

private:
  std::shared_ptr<rereading> all_;
};

} // namespace

std::unique_ptr<source_reader> reread_files(std::vector<read_text> texts, text_reading how,
                                            const connector_context& context) {
  rereading all{
      .how = std::move(how), .files = context.files, .readers = reader_pool{context.memory}};
  for (read_text& each : texts) {
    read_text& place = all.texts[each.which.name];
    place = std::move(each);
  }
  return std::make_unique<file_rereader>(std::move(all));
}

} // namespace weir
