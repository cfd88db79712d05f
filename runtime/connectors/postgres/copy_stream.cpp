#include <weir/runtime/connectors/postgres/copy_stream.hpp>

#include <fmt/format.h>
#include <libpq-fe.h>

#include <algorithm>

#include <poll.h>

namespace weir {
namespace {

/// Reads one field in the text format of `COPY`, whose escapes it undoes in place.
sent_value copied_value(char* begin, char* end) {
  const std::string_view text{begin, static_cast<std::size_t>(end - begin)};
  const std::size_t first_escape = text.find('\\');
  if (first_escape == std::string_view::npos) return {sent_value::kind::text, text};
  if (text == "\\N") return {};
  constexpr std::string_view letters = "bfnrtv";
  constexpr std::string_view meanings = "\b\f\n\r\t\v";
  char* out = begin + first_escape;
  for (const char* next = out; next != end; ++next) {
    const bool is_escape = *next == '\\' && next + 1 != end;
    const std::size_t letter = is_escape ? letters.find(*++next) : std::string_view::npos;
    *out++ = letter == std::string_view::npos ? *next : meanings[letter];
  }
  return {sent_value::kind::text, {begin, static_cast<std::size_t>(out - begin)}};
}

} // namespace

void copy_stream::releaser::operator()(char* message) const { PQfreemem(message); }

std::span<char> copy_stream::next(bool waits) {
  message_.reset();
  char* message = nullptr;
  const int size = PQgetCopyData(session_->handle(), &message, waits ? 0 : 1);
  message_.reset(message);
  if (size >= 0) return {message, static_cast<std::size_t>(size)};
  has_ended_ = true;
  const std::unique_ptr<PGresult, decltype(&PQclear)> result{PQgetResult(session_->handle()),
                                                             &PQclear};
  const ExecStatusType status = PQresultStatus(result.get());
  if (status != PGRES_COMMAND_OK && status != PGRES_COPY_IN) throw session_->failure(result.get());
  return {};
}

bool copy_stream::receive(duration patience) {
  pollfd socket{.fd = PQsocket(session_->handle()), .events = POLLIN, .revents = 0};
  const bool is_ready =
      poll(&socket, 1, static_cast<int>(patience / std::chrono::milliseconds{1})) > 0;
  // Also if the socket is empty, since TLS may have read ahead.
  if (PQconsumeInput(session_->handle()) != 1) throw session_->failure(nullptr);
  return is_ready;
}

void copy_stream::send(std::string_view message) {
  if (PQputCopyData(session_->handle(), message.data(), static_cast<int>(message.size())) != 1 ||
      PQflush(session_->handle()) != 0) {
    throw session_->failure(nullptr);
  }
}

table_copy::table_copy(postgres_connection& session, const source_table& table,
                       const catalog_table& found)
    : lines_{session}, mark_{table.rows.deleted}, row_(table.rows.columns.size()) {
  std::vector<std::string> names;
  for (std::size_t index = 0; index < row_.size(); ++index) {
    if (index == mark_) continue;
    const std::string& ours = table.rows.columns[index].name;
    const catalog_column* theirs = found.find(ours);
    names.push_back(quoted_identifier(theirs == nullptr ? ours : theirs->name));
  }
  session.run(fmt::format("COPY (SELECT {} FROM {}) TO STDOUT", fmt::join(names, ", "),
                          found.relations[0].name));
}

bool table_copy::read_row(table_rows& into) {
  const std::span<char> line = lines_.next(true);
  if (line.empty()) return false;
  char* next = line.data();
  char* const line_end = next + line.size() - 1;
  for (std::size_t index = 0; index < row_.size(); ++index) {
    if (index == mark_) continue;
    char* const end = std::find(next, line_end, '\t');
    row_[index] = copied_value(next, end);
    next = std::min(end + 1, line_end);
  }
  into.upsert(row_, start_of_time);
  return true;
}

} // namespace weir
