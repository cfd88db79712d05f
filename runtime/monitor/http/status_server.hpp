#pragma once

#include <weir/runtime/monitor/data_guard.hpp>
#include <weir/runtime/monitor/job_watch.hpp>

#include <atomic>
#include <map>
#include <mutex>
#include <thread>

namespace httplib {
class Server;
}

namespace weir {

/// Serves what a `job_watch` sees, read-only, on threads of its own.
class status_server {
public:
  /// Binds that address alone; port 0 picks a free one. Throws `io`. `watch` outlives the server.
  status_server(const std::string& host, std::uint16_t port, std::optional<std::string> token,
                const job_watch& watch);
  ~status_server();
  status_server(const status_server&) = delete;
  status_server& operator=(const status_server&) = delete;

  [[nodiscard]] std::uint16_t port() const { return port_; }

  /// Whether a dashboard that has asked in the last few seconds has yet to hear of the job's end.
  [[nodiscard]] bool has_waiting_viewer() const;

private:
  void add_pages(const job_watch& watch);
  void note_viewer(const std::string& id, const job_view& shown);

  data_guard guard_;

  /// When each open dashboard last asked.
  std::map<std::string, std::chrono::steady_clock::time_point> viewers_;
  mutable std::mutex viewers_mutex_;

  std::unique_ptr<httplib::Server> server_;
  std::uint16_t port_ = 0;
  std::atomic<bool> ended_ = false;
  std::thread listener_;
};

/// Gets a page from such a server. Throws `unavailable`.
std::string fetch_status_page(const std::string& host, std::uint16_t port, const std::string& path,
                              const std::optional<std::string>& token = {});

} // namespace weir
