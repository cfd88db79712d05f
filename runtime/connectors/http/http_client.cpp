#include <weir/runtime/connectors/http/http_client.hpp>

#include <weir/serialization/base/error.hpp>

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <utility>

namespace weir {
namespace {

/// Takes over a string that libcurl has allocated.
std::string adopted(char* text) {
  const std::unique_ptr<char, decltype(&curl_free)> owner{text, curl_free};
  return text != nullptr ? text : "";
}

class parsed_url {
public:
  explicit parsed_url(const std::string& text) {
    const bool is_valid = curl_url_set(url_.get(), CURLUPART_URL, text.c_str(), 0) == CURLUE_OK;
    const std::string scheme = part(CURLUPART_SCHEME);
    // After a `/`, `?` or `#` that was not escaped, a password would pass for a part to be shown.
    if (!is_valid || (scheme != "http" && scheme != "https") ||
        text.find_first_of("?#") != std::string::npos ||
        part(CURLUPART_PATH).find('@') != std::string::npos) {
      throw error{errc::invalid_job,
                  "the URL must be like https://host:8081, with no query; give a "
                  "login that has special characters as 'user' and 'password'"};
    }
  }

  [[nodiscard]] std::string part(CURLUPart which, unsigned flags = 0) const {
    char* text = nullptr;
    curl_url_get(url_.get(), which, &text, flags);
    return adopted(text);
  }

  /// Removes it from the URL.
  std::string take(CURLUPart which) {
    std::string text = part(which, CURLU_URLDECODE);
    curl_url_set(url_.get(), which, nullptr, 0);
    return text;
  }

private:
  std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url_{curl_url(), curl_url_cleanup};
};

/// One request under way, as libcurl's callbacks see it.
struct http_transfer {
  using clock = std::chrono::steady_clock;

  const http_request* request = nullptr;
  http_response response = {};
  curl_off_t moved = 0;
  clock::time_point moved_at = clock::now();

  static std::size_t receive(char* bytes, std::size_t /*one*/, std::size_t size, void* transfer) {
    auto& self = *static_cast<http_transfer*>(transfer);
    if (self.response.body.size() + size > self.request->longest_response) return 0;
    self.response.body.append(bytes, size);
    return size;
  }

  static int is_stalled(void* transfer, curl_off_t /*to_receive*/, curl_off_t received,
                        curl_off_t /*to_send*/, curl_off_t sent) {
    auto& self = *static_cast<http_transfer*>(transfer);
    if (std::exchange(self.moved, received + sent) != received + sent) self.moved_at = clock::now();
    // What counts as sent may still be in the kernel's buffer, or on its way to the server's disk.
    constexpr curl_off_t slowest_bytes_per_milli = 2000;
    const std::chrono::milliseconds allowance{sent / slowest_bytes_per_milli};
    const std::optional<duration>& limit = self.request->stall_timeout;
    return limit && clock::now() - self.moved_at - allowance >= *limit ? 1 : 0;
  }
};

long curl_millis(duration time) {
  return std::clamp<long>(std::chrono::ceil<std::chrono::milliseconds>(time).count(), 1, INT32_MAX);
}

error transfer_failure(CURLcode code, const std::string& detail, const http_request& request) {
  const auto lasting = [&](const char* remedy) {
    return error{errc::invalid_job, detail + remedy};
  };
  switch (code) {
  case CURLE_PEER_FAILED_VERIFICATION:
    return lasting("; use the name that its certificate has, and give its authority as 'ca_file'");
  case CURLE_SSL_CACERT_BADFILE: return lasting("; 'ca_file' must be a PEM file");
  case CURLE_SSL_CERTPROBLEM: return lasting("; 'cert_file' and 'key_file' must be PEM files");
  case CURLE_UNSUPPORTED_PROTOCOL: return lasting("; is that an HTTP server, and does it use TLS?");
  case CURLE_WRITE_ERROR:
    return {errc::invalid_job, "its answer is longer than " +
                                   std::to_string(request.longest_response >> 20U) + " MiB"};
  case CURLE_ABORTED_BY_CALLBACK: return {errc::unavailable, "it does not answer within 'timeout'"};
  default: break;
  }
  // libcurl has the same codes for a handshake that was cut off and for one that was refused.
  const auto says = [&](const char* words) { return detail.find(words) != std::string::npos; };
  if (says("wrong version number")) return lasting("; it does not seem to use TLS");
  if (says("alert") && (says("certificate") || says("unknown ca")))
    return lasting("; it wants a client certificate that it trusts, as 'cert_file' and 'key_file'");
  return {errc::unavailable, detail};
}

} // namespace

struct http_client::session {
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle{curl_easy_init(), curl_easy_cleanup};
  std::array<char, CURL_ERROR_SIZE> detail{};
  bool signs = false;

  template <class Value>
  void set(CURLoption option, Value value) {
    const CURLcode code = curl_easy_setopt(handle.get(), option, value);
    if (code != CURLE_OK) throw error{errc::invalid_job, curl_easy_strerror(code)};
  }

  void set_if_given(CURLoption option, const std::string& text) {
    if (!text.empty()) set(option, text.c_str());
  }
};

http_client::http_client(const http_options& options) {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  WEIR_ASSERT(started == CURLE_OK);
  session_ = std::make_unique<session>();
  parsed_url url{options.url};
  session_->set_if_given(CURLOPT_PASSWORD, url.take(CURLUPART_PASSWORD));
  session_->set_if_given(CURLOPT_USERNAME, url.take(CURLUPART_USER));
  address_ = url.part(CURLUPART_URL);
  address_.erase(address_.find_last_not_of('/') + 1);

  session_->set_if_given(CURLOPT_USERNAME, options.user);
  session_->set_if_given(CURLOPT_PASSWORD, options.password);
  if (options.token.find_first_of("\r\n") != std::string::npos)
    throw error{errc::invalid_job, "the token has a line end in it"};
  session_->set_if_given(CURLOPT_XOAUTH2_BEARER, options.token);
  session_->set(CURLOPT_HTTPAUTH, options.token.empty() ? CURLAUTH_BASIC : CURLAUTH_BEARER);
  session_->signs = !options.aws_scope.empty();
  if (session_->signs) {
    session_->set(CURLOPT_AWS_SIGV4, ("aws:amz:" + options.aws_scope).c_str());
    session_->set(CURLOPT_HTTPAUTH, CURLAUTH_AWS_SIGV4);
  }
  session_->set_if_given(CURLOPT_CAINFO, options.ca_file);
  if (!options.ca_file.empty()) session_->set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  session_->set_if_given(CURLOPT_SSLCERT, options.cert_file);
  session_->set_if_given(CURLOPT_SSLKEY, options.key_file);
  // Without one, OpenSSL would ask the terminal for the password of an encrypted key.
  session_->set(CURLOPT_KEYPASSWD, "");

  session_->set(CURLOPT_TIMEOUT_MS, curl_millis(options.timeout));
  // With HTTP/2, a request that is given up would leave its dead connection to the next.
  session_->set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  constexpr long buffer_bytes = 256 << 10;
  session_->set(CURLOPT_BUFFERSIZE, buffer_bytes);
  session_->set(CURLOPT_UPLOAD_BUFFERSIZE, buffer_bytes);
  session_->set(CURLOPT_NOSIGNAL, 1L);
  session_->set(CURLOPT_PATH_AS_IS, 1L);
  session_->set(CURLOPT_USERAGENT, "weir");
  session_->set(CURLOPT_ERRORBUFFER, session_->detail.data());
  session_->set(CURLOPT_WRITEFUNCTION, http_transfer::receive);
  session_->set(CURLOPT_XFERINFOFUNCTION, http_transfer::is_stalled);
}

http_client::~http_client() = default;
http_client::http_client(http_client&& other) noexcept = default;
http_client& http_client::operator=(http_client&& other) noexcept = default;

http_response http_client::send(const http_request& request) {
  // Version 7.88 would sign the empty header that turns `Expect` off, though it does not send it.
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers{
      session_->signs ? nullptr : curl_slist_append(nullptr, "Expect:"), curl_slist_free_all};
  for (const std::string& each : request.headers)
    headers.reset(curl_slist_append(headers.release(), each.c_str()));
  http_transfer transfer{&request};
  session_->set(CURLOPT_URL, (address_ + request.path).c_str());
  session_->set(CURLOPT_CUSTOMREQUEST, request.method);
  session_->set(CURLOPT_HTTPHEADER, headers.get());
  session_->set(CURLOPT_WRITEDATA, &transfer);
  session_->set(CURLOPT_XFERINFODATA, &transfer);
  session_->set(CURLOPT_CONNECTTIMEOUT_MS,
                request.stall_timeout ? curl_millis(*request.stall_timeout) : 0L);
  if (request.body) {
    session_->set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body->size()));
    session_->set(CURLOPT_POSTFIELDS, request.body->empty() ? "" : request.body->data());
  } else {
    session_->set(CURLOPT_HTTPGET, 1L);
  }
  session_->set(CURLOPT_NOPROGRESS, 0L);
  const CURLcode code = curl_easy_perform(session_->handle.get());
  // Closing a connection may call back too.
  session_->set(CURLOPT_NOPROGRESS, 1L);
  if (code != CURLE_OK) {
    const char* detail = session_->detail.data();
    throw transfer_failure(code, *detail != 0 ? detail : curl_easy_strerror(code), request);
  }
  curl_easy_getinfo(session_->handle.get(), CURLINFO_RESPONSE_CODE, &transfer.response.status);
  return std::move(transfer.response);
}

std::string http_client::response_header(const char* name) const {
  curl_header* found = nullptr;
  const auto code = curl_easy_header(session_->handle.get(), name, 0, CURLH_HEADER, -1, &found);
  return code == CURLHE_OK ? found->value : "";
}

std::string http_client::escaped(std::string_view text) {
  if (text.empty()) return {};
  return adopted(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())));
}

} // namespace weir
