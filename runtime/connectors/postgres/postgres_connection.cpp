#include <weir/runtime/connectors/postgres/postgres_connection.hpp>

#include <weir/serialization/text/cell_text.hpp>
#include <weir/serialization/text/row_encoder.hpp>
#include <weir/serialization/text/strings.hpp>

#include <fmt/core.h>
#include <libpq-fe.h>
#include <openssl/crypto.h>

#include <algorithm>
#include <array>

namespace weir {
namespace {

std::string on_one_line(std::string_view text) {
  std::string line;
  for (const char letter : trimmed(text)) {
    const bool blank = letter == ' ' || letter == '\n' || letter == '\t';
    if (!blank || !line.ends_with(' ')) line += blank ? ' ' : letter;
  }
  return line;
}

std::string_view field_of(const pg_result* result, char field) {
  const char* text = PQresultErrorField(result, field);
  return text == nullptr ? "" : text;
}

errc kind_of_state(std::string_view state) {
  // A lost connection, a deadlock, no resources, a lock or a slot in use, a shutdown, a disk, and a
  // standby.
  for (const char* passing : {"08", "40", "53", "55P03", "55006", "57", "58", "25006", "25P03"}) {
    if (state.starts_with(passing)) return errc::unavailable;
  }
  for (const char* of_values : {"21", "22", "23", "54", "P0"}) {
    if (state.starts_with(of_values)) return errc::bad_input;
  }
  return state.empty() ? errc::unavailable : errc::invalid_job;
}

/// Some errors of one row have a code that usually blames the statement.
bool blames_row(const pg_result* result) {
  const std::string_view function = field_of(result, PG_DIAG_SOURCE_FUNCTION);
  // A policy or a view's condition, and a trigger that raises a code of its own choice.
  if (function == "ExecWithCheckOptions" || function == "exec_stmt_raise") return true;
  // These types read a bad value as a syntax error, or an internal one.
  constexpr std::array<std::string_view, 6> parsers{"tsvector_parser.c", "tsquery.c",
                                                    "jsonpath_scan.l",   "jsonpath_gram.y",
                                                    "ltree_io.c",        "hstore_io.c"};
  return std::ranges::count(parsers, field_of(result, PG_DIAG_SOURCE_FILE)) > 0;
}

/// libpq has no call for the codes of a failed login, but its verbose message holds one for each
/// server that has answered, as in `FATAL:  28P01: `. One without a code is retried.
bool is_refused_login(std::string_view message) {
  constexpr std::string_view before = ":  ";
  for (std::size_t at = 0; (at = message.find(before, at)) != std::string_view::npos;) {
    at += before.size();
    if (message.find_first_not_of("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", at) != at + 5 ||
        message[at + 5] != ':') {
      continue;
    }
    const std::string_view state = message.substr(at, 5);
    // PgBouncer has one code for everything, and speaks only English.
    if (state == "08P01" ? message.find("authentication failed") != std::string_view::npos
                         : kind_of_state(state) != errc::unavailable) {
      return true;
    }
  }
  return false;
}

/// A verbose message also says where in the server's source it arose.
std::string without_locations(std::string message) {
  for (std::size_t at = 0; (at = message.find("\nLOCATION:", at)) != std::string::npos;)
    message.erase(at, message.find('\n', at + 1) - at);
  return message;
}

void append_escaped(cell value, byte_buffer& to) {
  if (value.is_null()) return to.append("\\N");
  if (!value.is_textual() && value.kind != cell_kind::tagged) return append_text(value, to);
  for (const char byte : to_string(value)) {
    switch (byte) {
    case '\\': to.append("\\\\"); break;
    case '\n': to.append("\\n"); break;
    case '\r': to.append("\\r"); break;
    case '\t': to.append("\\t"); break;
    case '\0': to.append("\\000"); break;
    default: to.push_back(byte);
    }
  }
}

/// In the text format of COPY.
void append_copy_line(row_view row, byte_buffer& to) {
  const auto special = [](std::uint64_t word) {
    return detail::bytes_equal(word, '\\') | detail::bytes_below(word, ' ');
  };
  for (cell_reader cells = row.cells(); !cells.done();) {
    const cell value = cells.next();
    char* out = to.room(value.bytes.size() + sizeof(std::uint64_t));
    if (value.is_textual() && detail::copy_plain(value.bytes, row, out, special)) {
      to.grow_to(out + value.bytes.size());
    } else {
      append_escaped(value, to);
    }
    to.push_back(cells.done() ? '\n' : '\t');
  }
}

} // namespace

void check_postgres_url(const std::string& url) {
  PQconninfoOption* parsed = url.empty() ? nullptr : PQconninfoParse(url.c_str(), nullptr);
  bool valid = parsed != nullptr;
  // An unescaped '@' or '/' makes part of a password a host or database, which messages would show.
  const bool is_uri = url.starts_with("postgres");
  for (const PQconninfoOption* each = parsed; valid && each->keyword != nullptr; ++each) {
    const std::string_view name = each->keyword;
    const std::string_view value = each->val == nullptr ? "" : each->val;
    if (name == "port") valid = value.find_first_not_of("0123456789,") == std::string_view::npos;
    if (is_uri && (name == "host" || name == "dbname"))
      valid = value.find('@', 1) == std::string_view::npos;
  }
  if (parsed != nullptr) PQconninfoFree(parsed);
  if (valid) return;
  throw error{errc::invalid_job,
              "the url is not of the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE; write "
              "special characters in a password with %, as in %40 for @"};
}

std::string quoted_identifier(std::string_view name) {
  std::string quoted = "\"";
  for (const char letter : name) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

void postgres_connection::closer::operator()(pg_conn* session) const {
  PQfinish(session);
  // Nothing joins an actor's thread, so OpenSSL's own cleanup of it would race with the exit.
  OPENSSL_thread_stop();
}

void postgres_connection::closer::operator()(pg_result* result) const { PQclear(result); }

postgres_connection::postgres_connection(const std::string& url, bool for_replication) {
  // The url overrides those before it. The timeouts turn a silent network into an error.
  const std::array<const char*, 9> names{
      "connect_timeout",      "keepalives_idle", "tcp_user_timeout", "fallback_application_name",
      "target_session_attrs", "dbname",          "client_encoding",  "replication"};
  const std::array<const char*, 9> values{
      "10",      "20",        "60000", "weir",
      "primary", url.c_str(), "UTF8",  for_replication ? "database" : "false"};
  // Only a session that exists can be made verbose, and only a reset heeds `connect_timeout`.
  session_.reset(PQconnectStartParams(names.data(), values.data(), 1));
  pg_conn* session = session_.get();
  if (PQstatus(session) == CONNECTION_BAD &&
      PQpingParams(names.data(), values.data(), 1) == PQPING_NO_ATTEMPT) {
    throw error{errc::invalid_job, failure(nullptr).what()};
  }
  PQsetErrorVerbosity(session, PQERRORS_VERBOSE);
  PQreset(session);
  if (PQstatus(session) != CONNECTION_OK) {
    const std::string message = without_locations(PQerrorMessage(session));
    const bool is_refused = PQconnectionNeedsPassword(session) != 0 || is_refused_login(message);
    throw error{is_refused ? errc::invalid_job : errc::unavailable,
                "PostgreSQL: " + on_one_line(message)};
  }
  PQsetErrorVerbosity(session, PQERRORS_DEFAULT);
  const PQnoticeProcessor ignore = [](void* /*unused*/, const char* /*notice*/) {};
  PQsetNoticeProcessor(session_.get(), ignore, nullptr);
}

postgres_connection::table postgres_connection::run(const std::string& sql,
                                                    const std::vector<std::string>& values) {
  std::vector<const char*> pointers;
  pointers.reserve(values.size());
  for (const std::string& value : values) pointers.push_back(value.c_str());
  const result_ptr result{values.empty() ? PQexec(session_.get(), sql.c_str())
                                         : PQexecParams(session_.get(), sql.c_str(),
                                                        static_cast<int>(values.size()), nullptr,
                                                        pointers.data(), nullptr, nullptr, 0)};
  last_state_ = field_of(result.get(), PG_DIAG_SQLSTATE);
  const ExecStatusType status = PQresultStatus(result.get());
  if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK && status != PGRES_COPY_IN &&
      status != PGRES_COPY_OUT && status != PGRES_COPY_BOTH)
    throw failure(result.get());
  table rows(static_cast<std::size_t>(PQntuples(result.get())));
  const int columns = PQnfields(result.get());
  const auto value_at = PQgetvalue;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (int column = 0; column < columns; ++column)
      rows[row].emplace_back(value_at(result.get(), static_cast<int>(row), column));
  }
  return rows;
}

void postgres_connection::copy(const std::string& target, const row_supply& rows) {
  constexpr std::size_t piece_bytes = std::size_t{64} << 10U;
  lines_.clear();
  run("COPY " + target + " FROM STDIN");
  rows([&](row_view row) {
    append_copy_line(row, lines_);
    if (lines_.size() >= piece_bytes) send_copy_data();
  });
  send_copy_data();
  if (PQputCopyEnd(session_.get(), nullptr) != 1) throw failure(nullptr);
  const result_ptr result{PQgetResult(session_.get())};
  // The next statement discards whatever results are left.
  last_state_ = field_of(result.get(), PG_DIAG_SQLSTATE);
  if (PQresultStatus(result.get()) != PGRES_COMMAND_OK) throw failure(result.get());
}

void postgres_connection::send_copy_data() {
  const int size = static_cast<int>(lines_.size());
  if (PQputCopyData(session_.get(), lines_.data(), size) != 1) throw failure(nullptr);
  lines_.clear();
}

error postgres_connection::failure(const pg_result* result) const {
  std::string text{field_of(result, PG_DIAG_MESSAGE_PRIMARY)};
  if (text.empty()) text = PQerrorMessage(session_.get());
  for (const char field : {PG_DIAG_MESSAGE_DETAIL, PG_DIAG_CONTEXT}) {
    if (const auto more = field_of(result, field); !more.empty())
      text += fmt::format(" ({})", more);
  }
  const errc kind = kind_of_state(field_of(result, PG_DIAG_SQLSTATE));
  return {kind == errc::invalid_job && blames_row(result) ? errc::bad_input : kind,
          "PostgreSQL: " + on_one_line(text)};
}

} // namespace weir
