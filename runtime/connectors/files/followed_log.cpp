#include <weir/runtime/connectors/files/followed_log.hpp>

namespace weir {
namespace {

/// How long a writer is given to notice that its file has been rotated.
constexpr duration rotation_grace = std::chrono::seconds{2};

} // namespace

text_window follow_setup::look_at(const std::filesystem::path& file) const {
  return text_window{std::make_shared<disk_input>(*context.files, pattern.folder / file,
                                                  disk_input::options{.growing = true})};
}

read_status followed_log::read(read_result& into, std::size_t most_rows) {
  read_status status = read_status::ended;
  if (!history().ended && !exhausted_) {
    if (!reader_ && !open()) return read_status::waiting;
    const std::size_t before = into.rows.rows() + into.bad.size();
    status = reader_->read(into, most_rows);
    if (into.rows.rows() + into.bad.size() != before) quiet_since_.reset();
  }
  if (status == read_status::waiting && !input_->is_intact()) {
    // The next listing finds where the text has gone.
    exhausted_ = gone_;
    close();
  } else if (status == read_status::waiting && has_been_left()) {
    input_->stop_growing();
    return read_status::more;
  } else if (status == read_status::ended) {
    close();
    stored_.history.ended = true;
  }
  return status;
}

file_position followed_log::position() const {
  return {reader_ ? reader_->position() : stored_.text, stored_.history};
}

text_match followed_log::compare(const std::filesystem::path& file, const file_status& status) {
  if (status == history().status) return text_match::same;
  if (reader_ && file == history().path && status.identity == history().status.identity) {
    if (input_->is_intact()) return text_match::longer;
    // What was fetched and not yet read may be from the file's former content.
    close();
  }
  return naming_file(file, [&] { return setup_->look_at(file).compare(position().text.read); });
}

void followed_log::found_at(const std::filesystem::path& file, const file_status& status) {
  if (file != history().path || status.identity != history().status.identity) close();
  stored_.history.path = file;
  stored_.history.status = status;
}

bool followed_log::lose() {
  gone_ = true;
  exhausted_ = !input_ || !input_->is_open() || !input_->is_intact();
  return !exhausted_;
}

void followed_log::found_stale_copy(const std::filesystem::path& file, const file_status& status) {
  found_at(file, status);
  exhausted_ = true;
}

void followed_log::set_rotated(bool rotated, bool superseded) {
  rotated_ = rotated;
  superseded_ = superseded;
}

bool followed_log::open() {
  file_system& files = *setup_->context.files;
  const std::filesystem::path file = setup_->pattern.folder / history().path;
  auto input = std::make_shared<disk_input>(
      files, file,
      disk_input::options{.growing = true,
                          .keep_open = text_reading::keeps_open(setup_->live_logs)});
  auto reader = std::make_unique<text_reader>(input, setup_->how, history().path,
                                              text_reading::step(setup_->live_logs));
  const bool opened = input->is_intact();
  const std::optional<file_status> status = files.status(file);
  if (!opened || !status || status->identity != history().status.identity) return false;
  if (!reader->resume(stored_.text)) {
    // Has the next listing look at the content, whatever the file's size and time say.
    stored_.history.status.modified = 0;
    return false;
  }
  input_ = std::move(input);
  reader_ = std::move(reader);
  return true;
}

void followed_log::close() {
  stored_ = position();
  reader_.reset();
  input_.reset();
}

bool followed_log::has_been_left() {
  if (!rotated_ && !gone_) return false;
  const timestamp now = setup_->context.now();
  if (!quiet_since_) quiet_since_ = now;
  const timestamp modified = from_nanos(history().status.modified);
  return now >= shifted(*quiet_since_, rotation_grace) ||
         (superseded_ && now >= shifted(modified, rotation_grace));
}

} // namespace weir
