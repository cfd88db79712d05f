#pragma once

#include <weir/runtime/connectors/s3/s3_store.hpp>
#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>
#include <httplib.h>

#include <condition_variable>
#include <deque>
#include <future>
#include <map>
#include <mutex>

namespace weir::test {

using variables = std::map<std::string, std::string>;

inline aws_environment only(variables given) {
  return [given = std::move(given)](const char* name) {
    return given.contains(name) ? given.at(name) : "";
  };
}

/// The text of the error with that code; empty if there is none.
inline std::string failure_of(errc code, const std::function<void()>& work) {
  try {
    work();
  } catch (const error& cause) {
    if (cause.code() == code) return cause.what();
    throw;
  }
  return {};
}

/// What happens to one request.
struct mishap {
  enum class kind { refused, answer_lost, stalled };

  int status = 0;
  std::string body = {};
  httplib::Headers headers = {};
  kind what = kind::refused;
};

inline mishap s3_error(int status, const std::string& code, const std::string& more = {}) {
  return {status,
          fmt::format("<?xml version=\"1.0\"?>\n<Error><Code>{}</Code>{}</Error>", code, more)};
}

/// The bucket `b` on loopback, which lists two keys at a time. Signatures are left to real stores.
class mock_s3 {
public:
  mock_s3() {
    setenv("no_proxy", "*", 1);
    const auto serve = [this](const httplib::Request& request, httplib::Response& response) {
      handle(request, response);
    };
    server_.Get(".*", serve)
        .Put(".*", serve)
        .Post(".*", serve)
        .Delete(".*", serve)
        .set_tcp_nodelay(true);
    port_ = server_.bind_to_any_port("127.0.0.1");
    serving_ = std::async(std::launch::async, [this] { server_.listen_after_bind(); });
    httplib::Client{endpoint()}.Get("/b/absent");
    take_requests();
  }

  ~mock_s3() {
    {
      const std::lock_guard lock{mutex_};
      is_ending_ = true;
    }
    ending_.notify_all();
    server_.stop();
  }

  [[nodiscard]] std::string endpoint() const { return fmt::format("http://127.0.0.1:{}", port_); }

  /// For the next requests, in order.
  void plan(const mishap& next, std::size_t times = 1) {
    const std::lock_guard lock{mutex_};
    planned_.insert(planned_.end(), times, next);
  }

  void ignore_conditions() {
    const std::lock_guard lock{mutex_};
    has_conditions_ = false;
  }

  std::vector<httplib::Request> take_requests() {
    const std::lock_guard lock{mutex_};
    planned_.clear();
    return std::exchange(requests_, {});
  }

private:
  void handle(const httplib::Request& request, httplib::Response& response) {
    std::unique_lock lock{mutex_};
    requests_.push_back(request);
    std::optional<mishap> next;
    if (!planned_.empty()) {
      next = planned_.front();
      planned_.pop_front();
    }
    if (next && next->what == mishap::kind::stalled) {
      ending_.wait(lock, [this] { return is_ending_; });
      return;
    }
    const mishap answer = next && next->what == mishap::kind::refused ? *next : perform(request);
    response.status = answer.status;
    response.headers = answer.headers;
    if (next && next->what == mishap::kind::answer_lost) {
      response.set_content_provider(
          1, "text/xml", [](std::size_t, std::size_t, httplib::DataSink&) { return false; });
    } else {
      response.body = answer.body;
    }
  }

  mishap perform(const httplib::Request& request) {
    if (!request.path.starts_with("/b/")) return s3_error(404, "NoSuchBucket");
    const std::string key = request.path.substr(3);
    if (request.method == "POST" && request.has_param("delete")) {
      std::erase_if(objects_, [&](const auto& object) {
        return request.body.find("<Key>" + as_xml(object.first) + "</Key>") != std::string::npos;
      });
      return {200, "<DeleteResult/>"};
    }
    if (key.empty()) return {200, page(request)};
    if (request.method == "DELETE") {
      objects_.erase(key);
      return {204};
    }
    if (request.method == "GET")
      return objects_.contains(key) ? mishap{200, objects_[key]} : s3_error(404, "NoSuchKey");
    if (has_conditions_ && request.has_header("If-None-Match") && objects_.contains(key))
      return s3_error(412, "PreconditionFailed");
    objects_[key] = request.body;
    return {200};
  }

  static std::string as_xml(const std::string& text) {
    std::string escaped;
    for (const char letter : text)
      escaped += letter == '&' ? "&amp;" : letter == '<' ? "&lt;" : std::string{letter};
    return escaped;
  }

  std::string page(const httplib::Request& request) {
    const std::string mark = "1+/=";
    const std::string prefix = request.get_param_value("prefix");
    const std::string token = request.get_param_value("continuation-token");
    auto at = objects_.lower_bound(token.starts_with(mark) ? token.substr(mark.size()) : prefix);
    const auto has_more = [&] { return at != objects_.end() && at->first.starts_with(prefix); };
    std::string text;
    for (int count = 0; count < 2 && has_more(); ++count, ++at)
      text += fmt::format("<Contents><Key>{}</Key></Contents>", as_xml(at->first));
    if (has_more()) {
      text += fmt::format("<NextContinuationToken>{}</NextContinuationToken>",
                          as_xml(mark + at->first));
    }
    return fmt::format("<ListBucketResult><IsTruncated>{}</IsTruncated>{}</ListBucketResult>",
                       has_more(), text);
  }

  std::mutex mutex_;
  std::condition_variable ending_;
  bool is_ending_ = false;
  bool has_conditions_ = true;
  std::map<std::string, std::string> objects_;
  std::deque<mishap> planned_;
  std::vector<httplib::Request> requests_;
  httplib::Server server_;
  int port_ = 0;
  std::future<void> serving_;
};

} // namespace weir::test
