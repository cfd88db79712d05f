#pragma once

#include <weir/runtime/connectors/postgres/table_rows.hpp>

namespace weir {

/// The messages of a `COPY` that a session has begun, which is also how a log is sent.
class copy_stream {
public:
  explicit copy_stream(postgres_connection& session) : session_{&session} {}

  /// Valid until the next call, and free to be overwritten. Empty at the end, and unless `waits`,
  /// when no whole message has been received.
  std::span<char> next(bool waits);

  [[nodiscard]] bool has_ended() const { return has_ended_; }

  /// Receives what the server has sent, after waiting that long at most. Says if there was any.
  bool receive(duration patience);

  void send(std::string_view message);

private:
  struct releaser {
    void operator()(char* message) const;
  };

  postgres_connection* session_;
  std::unique_ptr<char, releaser> message_;
  bool has_ended_ = false;
};

/// Reads the job's columns of a table as the session sees it, a row at a time.
class table_copy {
public:
  table_copy(postgres_connection& session, const source_table& table, const catalog_table& found);

  /// Returns false at the end.
  bool read_row(table_rows& into);

private:
  copy_stream lines_;
  std::optional<std::size_t> mark_;
  sent_row row_;
};

} // namespace weir
