#include <weir/runtime/connectors/files/followed_log.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace weir {
namespace {

/// How long a writer is given to notice that its file has been rotated.
constexpr duration rotation_grace = std::chrono::seconds{2};

/// A file that has not changed for this long is taken to be written.
constexpr duration writing_grace = std::chrono::minutes{1};

/// Programs that buffer their output write it in multiples of this, wherever a line may be.
constexpr std::uint64_t buffered_write = 4096;

} // namespace

text_window follow_setup::look_at(const std::filesystem::path& file) const {
  return text_window{std::make_shared<disk_input>(*context.files, pattern.folder / file,
                                                  disk_input::options{.growing = true}),
                     how.encoding};
}

read_status followed_log::read(read_result& into, std::size_t most_rows) {
  if (rewrite_) {
    into.unfinished = rewrite_->size > 0;
    return read_status::waiting;
  }
  if (cut_off_ == history().status && !is_gone()) return read_status::waiting;
  if (!reader_ && read_whole_ == history().status && !rotated_ && !is_gone())
    return read_status::waiting;
  try {
    read_whole_.reset();
    const read_status status = read_on(into, most_rows);
    keep_within_budget(status);
    return status;
  } catch (const cut_off_input&) {
    if (is_gone()) throw;
    close();
    if (!cut_off_) warn("it is cut off; waiting for its writer to finish it");
    cut_off_ = history().status;
    return read_status::waiting;
  }
}

void followed_log::keep_within_budget(read_status status) {
  // An open descriptor may be the only way left to a file's text, and there are few of those.
  if (!reader_ || input_->is_open()) return;
  const bool is_whole = status == read_status::waiting && !reader_->has_partial_row();
  seat_.use(reader_->footprint(), [this, is_whole, seen = history().status] {
    was_closed_ = true;
    has_warned_ = reader_->has_warned();
    if (is_whole) read_whole_ = seen;
    close();
  });
}

read_status followed_log::read_on(read_result& into, std::size_t most_rows) {
  read_status status = read_status::ended;
  const bool had_unread = history().has_unread;
  if (!history().ended && !exhausted_) {
    if (!reader_ && !open()) return read_status::waiting;
    const std::size_t before = into.rows.rows() + into.bad.size();
    status = reader_->read(into, most_rows);
    if (into.rows.rows() + into.bad.size() != before) quiet_since_.reset();
    if (status != read_status::more) stored_.history.has_unread = false;
  }
  if (status == read_status::waiting && !input_->is_intact()) {
    // The next listing finds where the text has gone.
    stored_.history.has_unread = had_unread;
    exhausted_ = is_gone();
    close();
  } else if (status == read_status::waiting && has_been_left()) {
    input_->stop_growing();
    return read_status::more;
  } else if (status == read_status::waiting && reader_->has_partial_row()) {
    return into.rows.empty() && into.bad.empty() ? read_last_line(into) : read_status::more;
  } else if (status == read_status::ended) {
    close();
    stored_.history.ended = true;
  }
  return status;
}

read_status followed_log::read_last_line(read_result& into) {
  const file_status known = history().status;
  if (unended_ == known || !has_rested(known, writing_grace) ||
      setup_->context.files->status(setup_->pattern.folder / history().path) != known) {
    return read_status::waiting;
  }
  const bool was_read = known.size % buffered_write != 0 && reader_->read_partial_row(into);
  close();
  if (was_read) return read_status::more;
  unended_ = known;
  if (has_rows()) {
    warn(fmt::format("line {} looks unfinished, and is read once it has a line end",
                     stored_.text.line));
  }
  return read_status::waiting;
}

bool followed_log::has_rested(const file_status& status, duration time) {
  const timestamp now = setup_->context.now();
  if (std::exchange(seen_as_, status) != status) seen_since_ = now;
  // The file's own time may come from a clock that is ahead.
  return now >= shifted(std::min(seen_since_, from_nanos(status.modified)), time);
}

void followed_log::warn(const std::string& message) const {
  if (setup_->context.warn) setup_->context.warn(history().path + ": " + message);
}

file_position followed_log::position() const {
  return {reader_ ? reader_->position() : stored_.text, stored_.history};
}

text_match followed_log::compare(const std::filesystem::path& file, const file_status& status) {
  if (status == history().status && !rewrite_) return text_match::same;
  if (reader_ && file == history().path && status.identity == history().status.identity) {
    if (input_->is_intact()) return text_match::longer;
    // What was fetched and not yet read may be from the file's former content.
    close();
  }
  const text_position read = position().text;
  // A file that has changed under its name without growing in place has been edited or copied.
  const bool in_full =
      file == history().path && read.has_rows() &&
      (status.identity != history().status.identity || status.size <= history().status.size);
  return naming_file(file, [&] {
    text_window text = setup_->look_at(file);
    if (in_full && !(text.consume_to(read.read.offset) && text.digest() == read.digest)) {
      return text_match::differs;
    }
    return text.compare(read.read);
  });
}

bool followed_log::starts_alike(const std::filesystem::path& file) const {
  const text_position read = position().text;
  return read.has_rows() &&
         naming_file(file, [&] { return setup_->look_at(file).skip_to(read.first_row); });
}

bool followed_log::awaits_rewrite(const std::filesystem::path& file, const file_status& status) {
  const text_position read = position().text;
  const auto reaches = [&](const text_mark& mark) {
    return naming_file(file, [&] { return setup_->look_at(file).consume_to(mark.offset); });
  };
  if (rewrite_ != status &&
      (reaches(read.read) || (reaches(read.first_row) && !starts_alike(file)))) {
    return false;
  }
  if (status.size > 0 && has_rested(status, writing_grace)) return false;
  close();
  rewrite_ = status;
  return true;
}

void followed_log::found_at(const std::filesystem::path& file, const file_status& status) {
  if (file != history().path || status.identity != history().status.identity) {
    close();
  } else if (status.size < history().status.size && !rewrite_) {
    warn("it has shrunk, in a part that had not been read");
  }
  if (std::exchange(stored_.history.gone, false)) exhausted_ = false;
  if (status.size > history().status.size) stored_.history.has_unread = true;
  rewrite_.reset();
  stored_.history.path = file;
  stored_.history.status = status;
}

bool followed_log::lose() {
  stored_.history.gone = true;
  rewrite_.reset();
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
  if (!(was_closed_ ? reader->reopen(stored_.text, has_warned_) : reader->resume(stored_.text))) {
    // Has the next listing look at the content, whatever the file's size and time say.
    stored_.history.status.modified = 0;
    return false;
  }
  input_ = std::move(input);
  reader_ = std::move(reader);
  return true;
}

void followed_log::close() {
  seat_.leave();
  stored_ = position();
  reader_.reset();
  input_.reset();
}

bool followed_log::has_been_left() {
  if (!rotated_ && !is_gone()) return false;
  const timestamp now = setup_->context.now();
  if (!quiet_since_) quiet_since_ = now;
  const timestamp modified = from_nanos(history().status.modified);
  return now >= shifted(*quiet_since_, rotation_grace) ||
         (superseded_ && now >= shifted(modified, rotation_grace));
}

} // namespace weir
