#include <weir/runtime/connectors/s3/s3_store.hpp>

#include <weir/runtime/connectors/s3/s3_client.hpp>

#include <boost/algorithm/string/replace.hpp>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <set>
#include <tuple>
#include <utility>

namespace weir {
namespace {

/// An empty object that shows whether the store honours `If-None-Match`. It is never listed.
constexpr const char* s3_probe = "weir-probe";

/// The most that one PUT may have.
constexpr std::size_t largest_s3_object = std::size_t{5} << 30U;

/// Nothing where OpenSSL forbids MD5.
std::optional<std::string> md5_in_base64(std::string_view bytes) {
  std::array<unsigned char, 16> digest{};
  std::array<unsigned char, 25> text{};
  if (EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_md5(), nullptr) != 1)
    return std::nullopt;
  const int size = EVP_EncodeBlock(text.data(), digest.data(), digest.size());
  return std::string{text.begin(), text.begin() + size};
}

class s3_store final : public object_store {
public:
  s3_store(s3_options options, aws_environment environment)
      : client_{std::move(options), std::move(environment)} {}

  [[nodiscard]] std::string label() const override { return client_.location().url(); }

  std::optional<std::string> get(const std::string& name) override {
    s3_answer answer = client_.send({.path = path_of(name), .longest_response = largest_s3_object});
    if (answer.status == 200) return std::move(answer.body);
    if (is_absent(answer)) return std::nullopt;
    // Without the right to list, S3 does not let on that an object is absent.
    client_.fail(answer, "s3:GetObject, and s3:ListBucket on the bucket");
  }

  void put(const std::string& name, std::string_view bytes) override {
    const s3_answer answer = client_.send(upload(name, bytes));
    if (!answer.succeeded()) client_.fail(answer, "s3:PutObject");
  }

  bool create(const std::string& name, std::string_view bytes) override {
    // Fencing rests on this, and some stores take the header and ignore it.
    for (int made = 0; !is_proven_; ++made) {
      if (made == 3) fail_without_conditions();
      is_proven_ = !put_if_absent(s3_probe, {});
    }
    return put_if_absent(name, bytes);
  }

  std::vector<std::string> list(const std::string& prefix) override {
    const std::string& own = client_.location().prefix;
    const std::string wanted = own + prefix;
    std::vector<std::string> names;
    std::set<std::string> tokens{""};
    for (std::string token;;) {
      const s3_page page = list_page(wanted, token);
      for (const std::string& key : page.keys) {
        // Consoles show a prefix as a folder by means of an object with the prefix's name.
        if (key.starts_with(wanted) && key != own && key != own + s3_probe)
          names.push_back(key.substr(own.size()));
      }
      if (!page.is_truncated) return names;
      token = page.continuation_token;
      if (!tokens.insert(token).second) {
        client_.fail(errc::invalid_job, "its listing does not go on; weir needs a store that has "
                                        "ListObjectsV2 with continuation tokens");
      }
    }
  }

  void remove(const std::string& name) override {
    const s3_answer answer = client_.send({.path = path_of(name), .method = "DELETE"});
    if (!answer.succeeded() && !is_absent(answer)) client_.fail(answer, "s3:DeleteObject");
  }

  void remove_all(const std::vector<std::string>& names) override {
    constexpr std::ptrdiff_t most_keys = 1000;
    for (auto next = names.begin(); next != names.end();) {
      const auto first = std::exchange(next, next + std::min(most_keys, names.end() - next));
      // One by one, what is left gets its retries and its message.
      object_store::remove_all(left_after_removing({first, next}));
    }
  }

private:
  std::vector<std::string> left_after_removing(std::vector<std::string> names) {
    if (names.size() < 2 || !deletes_many_) return names;
    const std::string& own = client_.location().prefix;
    std::vector<std::string> keys = names;
    for (std::string& key : keys) key.insert(0, own);
    const std::string body = write_s3_deletion(keys);
    const std::optional<std::string> digest = md5_in_base64(body);
    if (!digest) return names;
    const s3_answer answer = client_.send(
        {"/?delete=", body, {"Content-MD5: " + *digest, "Content-Type: application/xml"}});
    // Not every store has DeleteObjects.
    deletes_many_ = answer.succeeded();
    const auto failed = parse_s3_deletion(answer.body);
    if (!failed) return names;
    std::erase_if(names, [&](const std::string& name) {
      return std::ranges::find(*failed, own + name) == failed->end();
    });
    return names;
  }

  /// Any other 404, as of a missing bucket or a proxy, must not pass for an empty mirror.
  static bool is_absent(const s3_answer& answer) { return answer.fault.code == "NoSuchKey"; }

  [[nodiscard]] std::string path_of(const std::string& name) const {
    return '/' + boost::replace_all_copy(http_client::escaped(client_.location().prefix + name),
                                         "%2F", "/");
  }

  [[nodiscard]] http_request upload(const std::string& name, std::string_view bytes) const {
    return {path_of(name), bytes, {"Content-Type: application/octet-stream"}, "PUT"};
  }

  bool put_if_absent(const std::string& name, std::string_view bytes) {
    http_request request = upload(name, bytes);
    request.headers.emplace_back("If-None-Match: *");
    const s3_answer answer = client_.send(std::move(request));
    if (answer.succeeded() || answer.status == 412) return answer.succeeded();
    if (answer.status == 501) fail_without_conditions();
    client_.fail(answer, "s3:PutObject");
  }

  [[noreturn]] void fail_without_conditions() const {
    client_.fail(errc::invalid_job,
                 "it does not honour `If-None-Match: *`, without which two runs could both commit; "
                 "use a store, or a version of it, that has conditional writes");
  }

  s3_page list_page(const std::string& prefix, const std::string& token) {
    // In the order in which they are signed.
    std::string path = "/?";
    if (!token.empty()) path += "continuation-token=" + http_client::escaped(token) + '&';
    path += "list-type=2&prefix=" + http_client::escaped(prefix);
    const s3_answer answer = client_.send({.path = path});
    auto page = answer.succeeded() ? parse_s3_page(answer.body) : std::nullopt;
    if (page) return std::move(*page);
    // S3 may send the status before it knows that a listing will fail.
    if (answer.succeeded() && (answer.body.find("<ListBucketResult") != std::string::npos ||
                               !parse_s3_fault(answer.body).code.empty())) {
      client_.fail(errc::unavailable, "its listing broke off");
    }
    client_.fail(answer, "s3:ListBucket");
  }

  s3_client client_;
  bool is_proven_ = false;
  bool deletes_many_ = true;
};

} // namespace

std::unique_ptr<object_store> open_s3_store(s3_options options, aws_environment environment) {
  return std::make_unique<s3_store>(std::move(options), std::move(environment));
}

std::shared_ptr<const checkpoint_mirror> make_s3_mirror(s3_options options) {
  std::ignore = checked_location(options);
  return make_object_mirror(
      [options = std::move(options)] { return open_s3_store(options, process_variable); }, true);
}

} // namespace weir
