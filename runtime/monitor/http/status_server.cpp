#include <weir/runtime/monitor/http/status_server.hpp>

#include <weir/runtime/monitor/http/metrics.hpp>
#include <weir/serialization/base/error.hpp>

#include <weir/dashboard_files.h>

#include <fmt/core.h>
#include <httplib.h>

#include <algorithm>
#include <array>
#include <system_error>

namespace weir {
namespace {

/// A dashboard asks every second, so one that has not for this long is closed.
constexpr std::chrono::seconds viewer_patience{4};
constexpr std::size_t most_viewers = 64;

requester requester_of(const httplib::Request& request) {
  constexpr std::array proxy_headers{"Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host",
                                     "X-Real-IP"};
  return {request.remote_addr, request.get_header_value("Host"),
          request.get_header_value("Authorization"),
          std::ranges::any_of(proxy_headers, [&](auto name) { return request.has_header(name); })};
}

void set_limits(httplib::Server& server) {
  // The default also sets SO_REUSEPORT, with which two jobs would silently share one port.
  server.set_socket_options([](socket_t socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  // A connection occupies a thread and delays the exit, so none may linger for long.
  // Browsers open a few ahead of their need.
  server.new_task_queue = [] { return std::make_unique<httplib::ThreadPool>(8).release(); };
  server.set_keep_alive_max_count(1).set_keep_alive_timeout(2);
  server.set_read_timeout(1).set_write_timeout(2);
  server.set_pre_routing_handler([](const httplib::Request& request, httplib::Response& response) {
    if (request.method == "GET" || request.method == "HEAD") {
      return httplib::Server::HandlerResponse::Unhandled;
    }
    response.status = 405;
    response.set_header("Allow", "GET, HEAD");
    return httplib::Server::HandlerResponse::Handled;
  });
  server.set_default_headers(
      {{"Content-Security-Policy",
        "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'"},
       {"X-Content-Type-Options", "nosniff"},
       {"Cache-Control", "no-store"}});
}

} // namespace

status_server::status_server(const std::string& host, std::uint16_t port,
                             std::optional<std::string> token, const job_watch& watch)
    : guard_{host, std::move(token)}, server_{std::make_unique<httplib::Server>()} {
  set_limits(*server_);
  add_pages(watch);

  errno = 0;
  int bound = port;
  if (port == 0) {
    bound = server_->bind_to_any_port(host);
  } else if (!server_->bind_to_port(host, port)) {
    bound = -1;
  }
  if (bound < 0) {
    const bool from_bind = errno == EADDRINUSE || errno == EADDRNOTAVAIL || errno == EACCES;
    throw error{errc::io,
                fmt::format("cannot serve on {}:{}: {}; give --http another address", host, port,
                            from_bind ? std::generic_category().message(errno) : "no such host")};
  }
  port_ = static_cast<std::uint16_t>(bound);
  listener_ = std::thread{[this] {
    server_->listen_after_bind();
    ended_ = true;
  }};
}

status_server::~status_server() {
  // Stopping a server that has not begun to listen does nothing.
  while (!server_->is_running() && !ended_) std::this_thread::yield();
  server_->stop();
  listener_.join();
}

void status_server::add_pages(const job_watch& watch) {
  using httplib::Request;
  using httplib::Response;
  const auto file = [this](const char* path, std::string_view content, const char* type) {
    server_->Get(path, [=](const Request&, Response& response) {
      response.set_content(content.data(), content.size(), type);
    });
  };
  file("/", dashboard_html, "text/html; charset=utf-8");
  file(R"(/dashboard\.css)", dashboard_css, "text/css; charset=utf-8");
  file(R"(/dashboard\.js)", dashboard_js, "text/javascript; charset=utf-8");
  file(R"(/poller\.js)", dashboard_poller, "text/javascript; charset=utf-8");

  const auto guarded = [&](const char* path, std::string (*render)(const job_view&),
                           const char* type) {
    server_->Get(path, [this, render, type, &watch](const Request& request, Response& response) {
      const std::optional<clearance> viewer = guard_.clearance_of(requester_of(request));
      if (guard_.has_token() && viewer != clearance::data)
        response.set_header("WWW-Authenticate", "Bearer");
      if (!viewer) {
        response.status = 401;
        return response.set_content("wrong token\n", "text/plain");
      }
      const std::shared_ptr<const job_view> shown = watch.view(*viewer);
      response.set_content(render(*shown), type);
      if (request.has_param("viewer")) note_viewer(request.get_param_value("viewer"), *shown);
    });
  };
  guarded("/api/status", status_json, "application/json");
  guarded("/status", status_text, "text/plain; charset=utf-8");

  // These have no data, whoever asks.
  server_->Get("/api/views", [&watch](const Request&, Response& response) {
    response.set_content(views_json(*watch.view(clearance::figures)), "application/json");
  });
  server_->Get("/api/history", [&watch](const Request&, Response& response) {
    response.set_content(watch.history_json(), "application/json");
  });
  server_->Get("/metrics", [&watch](const Request&, Response& response) {
    response.set_content(metrics_text(*watch.view(clearance::figures)),
                         "text/plain; version=0.0.4; charset=utf-8");
  });
  server_->Get("/healthz", [&watch](const Request&, Response& response) {
    const std::shared_ptr<const job_view> job = watch.view(clearance::figures);
    response.status = job->is_healthy() ? 200 : 503;
    response.set_content(job->is_healthy() ? "ok\n" : job->diagnoses.back().cause + '\n',
                         "text/plain");
  });
}

void status_server::note_viewer(const std::string& id, const job_view& shown) {
  const auto now = std::chrono::steady_clock::now();
  const std::scoped_lock lock{viewers_mutex_};
  viewers_.erase(id);
  std::erase_if(viewers_, [&](const auto& each) { return now - each.second > viewer_patience; });
  if (shown.status.phase <= job_phase::recovering && viewers_.size() < most_viewers)
    viewers_[id] = now;
}

bool status_server::has_waiting_viewer() const {
  const auto now = std::chrono::steady_clock::now();
  const std::scoped_lock lock{viewers_mutex_};
  return std::ranges::any_of(
      viewers_, [&](const auto& each) { return now - each.second <= viewer_patience; });
}

std::string fetch_status_page(const std::string& host, std::uint16_t port, const std::string& path,
                              const std::optional<std::string>& token) {
  constexpr std::chrono::seconds patience{5};
  httplib::Client client{host, port};
  client.set_connection_timeout(patience);
  client.set_read_timeout(patience);
  if (token) client.set_bearer_token_auth(*token);
  const auto began = std::chrono::steady_clock::now();
  const httplib::Result answer = client.Get(path);
  // The kernel refuses at once for a process that is gone, and accepts for one that is stopped.
  if (!answer && std::chrono::steady_clock::now() - began >= patience * 9 / 10) {
    throw error{errc::unavailable,
                fmt::format("{}:{} has not answered in {} s; the job's process is frozen, or its "
                            "machine cannot be reached",
                            host, port, patience.count())};
  }
  if (!answer) {
    throw error{errc::unavailable,
                fmt::format("no job answers at {0}:{1}; it has ended, or was not started with "
                            "--http {0}:{1}. With --http-linger, a job says here how it has ended",
                            host, port)};
  }
  if (answer->status == 401) {
    throw error{errc::unavailable, fmt::format("{}:{} refuses the token; set {} to the job's", host,
                                               port, token_variable)};
  }
  if (answer->status != 200) {
    throw error{errc::unavailable,
                fmt::format("{}:{} answered {} with status {}; is it a weir job?", host, port, path,
                            answer->status)};
  }
  return answer->body;
}

} // namespace weir
