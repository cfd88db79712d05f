#include <weir/runtime/connectors/s3/s3_client.hpp>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <thread>

namespace weir {
namespace {

std::string sha256_in_hex(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

bool is_one_of(const s3_answer& answer, std::initializer_list<std::string_view> codes) {
  return std::ranges::find(codes, answer.fault.code) != codes.end();
}

bool may_pass(const s3_answer& answer) {
  if (answer.status >= 500) return answer.status != 501 && answer.status != 505;
  // A request is also too old if its process was frozen after signing it.
  return answer.status == 408 || answer.status == 429 ||
         is_one_of(answer, {"RequestTimeout", "SlowDown", "ConditionalRequestConflict",
                            "OperationAborted", "IncompleteBody", "BadDigest",
                            "XAmzContentSHA256Mismatch", "RequestTimeTooSkewed"});
}

bool has_expired(const s3_answer& answer) {
  return is_one_of(answer, {"ExpiredToken", "TokenRefreshRequired"});
}

bool refuses_keys(const s3_answer& answer) {
  return answer.status == 401 || is_one_of(answer, {"InvalidAccessKeyId", "SignatureDoesNotMatch",
                                                    "InvalidToken", "InvalidTokenId"});
}

} // namespace

s3_client::s3_client(s3_options options, aws_environment environment)
    : options_{std::move(options)},
      environment_{std::move(environment)}, location_{checked_location(options_)} {
  try {
    settings_ = resolve_s3_settings(options_, environment_);
    configure();
  } catch (const error& cause) {
    fail(cause.code(), cause.what());
  }
}

void s3_client::configure() {
  // Stalls end a request long before this does.
  http_.emplace(http_options{.url = settings_.bucket_url,
                             .timeout = options_.timeout * 300,
                             .user = settings_.keys.id,
                             .password = settings_.keys.secret,
                             .ca_file = settings_.ca_file,
                             .aws_scope = settings_.region + ":s3"});
}

/// Only the keys are read again: a running job must not move to another store.
bool s3_client::has_new_keys() {
  if (!settings_.keys.is_renewable) return false;
  try {
    aws_keys keys = resolve_s3_settings(options_, environment_).keys;
    if (keys == settings_.keys) return false;
    settings_.keys = std::move(keys);
  } catch (const error&) {
    return false; // The file may be half written.
  }
  configure();
  return true;
}

s3_answer s3_client::send_once(http_request request) {
  if (!settings_.keys.session_token.empty())
    request.headers.push_back("x-amz-security-token: " + settings_.keys.session_token);
  http_response response = http_->send(request);
  s3_answer answer{response.status, std::move(response.body)};
  if (answer.succeeded()) return answer;
  answer.fault = parse_s3_fault(answer.body);
  if (std::string region = http_->response_header("x-amz-bucket-region"); !region.empty())
    answer.fault.region = std::move(region);
  return answer;
}

s3_answer s3_client::send(http_request request) {
  using clock = std::chrono::steady_clock;
  constexpr int most_tries = 8;
  request.headers.push_back("x-amz-content-sha256: " + sha256_in_hex(request.body.value_or("")));
  request.stall_timeout = options_.timeout;
  duration pause = options_.timeout / 40;
  std::optional<clock::time_point> deadline;
  for (int tries = 1;; ++tries) {
    std::string reason;
    try {
      s3_answer answer = send_once(request);
      const bool is_refused = has_expired(answer) || refuses_keys(answer) || answer.status == 403;
      if (is_refused && tries < most_tries && has_new_keys()) continue;
      if (!may_pass(answer)) return answer;
      reason = answer.fault.code == "RequestTimeTooSkewed"
                   ? "its clock and this machine's differ too much; set them right, as with NTP"
                   : "it answers " + words_of(answer);
    } catch (const error& cause) {
      if (cause.code() != errc::unavailable) fail(cause.code(), cause.what());
      reason = cause.what();
    }
    // Counted from the first failure, so that a long transfer gets a second try too.
    if (!deadline) deadline = clock::now() + 2 * options_.timeout;
    if (tries >= most_tries || clock::now() >= *deadline) fail(errc::unavailable, reason);
    std::uniform_int_distribution<duration::rep> share{pause.count() / 2, pause.count()};
    std::this_thread::sleep_for(duration{share(jitter_)});
    pause = std::min(2 * pause, options_.timeout / 2);
    request.stall_timeout = 2 * options_.timeout;
  }
}

/// A store or a gateway may repeat the request in its message.
std::string s3_client::words_of(const s3_answer& answer) const {
  std::string words = fmt::format("HTTP {}", answer.status);
  if (!answer.fault.code.empty()) words += ' ' + answer.fault.code;
  if (!answer.fault.message.empty()) words += ": " + answer.fault.message;
  const aws_keys& keys = settings_.keys;
  for (const std::string* secret : {&keys.session_token, &keys.secret, &keys.id})
    boost::replace_all(words, *secret, "***");
  constexpr std::size_t longest = 400;
  return words.substr(0, longest);
}

void s3_client::fail(const s3_answer& answer, std::string_view right) const {
  const aws_keys& keys = settings_.keys;
  const std::string& region = answer.fault.region;
  if (has_expired(answer)) {
    fail(keys.is_renewable ? errc::unavailable : errc::invalid_job,
         fmt::format("the session token has expired; renew {}. A running job takes new keys only "
                     "from ~/.aws/credentials",
                     keys.origin));
  }
  std::string reason;
  if (answer.fault.code == "NoSuchBucket") {
    reason = "there is no such bucket; create it, or check its name and the endpoint";
  } else if (!region.empty() && region != settings_.region &&
             (answer.status / 100 == 3 || answer.status == 400)) {
    reason = fmt::format("the bucket is in the region {}, not in {}; set AWS_REGION or 'region'",
                         region, settings_.region);
  } else if (answer.status / 100 == 3) {
    reason = fmt::format(
        "it redirects with HTTP {}; check AWS_REGION or 'region', and the endpoint", answer.status);
  } else if (refuses_keys(answer)) {
    reason = fmt::format("it refuses the keys ({}); check {}{}",
                         words_of({answer.status, {}, {answer.fault.code}}), keys.origin,
                         keys.session_token.empty() ? "" : ", and the session token");
  } else if (answer.status == 403) {
    reason = fmt::format("it answers {}; the keys from {} need the right {}", words_of(answer),
                         keys.origin, right);
  } else if (answer.fault.code.empty()) {
    reason =
        fmt::format("it answers HTTP {}, and not as S3 would; check the endpoint", answer.status);
  } else {
    reason = "it answers " + words_of(answer);
  }
  fail(errc::invalid_job, reason);
}

void s3_client::fail(errc code, const std::string& reason) const {
  std::string text = fmt::format("cannot use the mirror {}{}: {}", location_.url(),
                                 http_ ? " at " + http_->address() : "", reason);
  // The store's words must not forge a line of the log.
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' '; }, ' ');
  throw error{code, text};
}

} // namespace weir
