#include <weir/runtime/connectors/s3/s3_settings.hpp>

#include <weir/serialization/base/ascii.hpp>
#include <weir/serialization/base/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace weir {
namespace {

[[noreturn]] void refuse_s3_setting(const std::string& reason) {
  throw error{errc::invalid_job, reason};
}

constexpr std::string_view host_letters = "abcdefghijklmnopqrstuvwxyz0123456789-";

/// Safe in a URL and in a signature's scope.
bool is_plain_name(std::string_view text) {
  return !text.empty() && !text.starts_with('.') && std::ranges::all_of(text, [](char letter) {
    return host_letters.find(letter) != std::string_view::npos || is_ascii_upper(letter) ||
           letter == '.' || letter == '_';
  });
}

std::string first_given(std::initializer_list<std::string> choices) {
  for (const std::string& each : choices) {
    if (!each.empty()) return each;
  }
  return {};
}

/// All three parts come from one place, since a token is only good with its own keys.
aws_keys find_keys(const s3_options& options, const aws_environment& environment,
                   const aws_profile& profile) {
  if (!options.access_key_id.empty())
    return {options.access_key_id, options.secret_access_key, options.session_token, "the job"};
  aws_keys keys{environment("AWS_ACCESS_KEY_ID"), environment("AWS_SECRET_ACCESS_KEY"),
                environment("AWS_SESSION_TOKEN"), "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"};
  if (options.profile.empty() && !(keys.id + keys.secret).empty()) return keys;

  keys = {profile["aws_access_key_id"], profile["aws_secret_access_key"],
          profile["aws_session_token"], fmt::format("the profile '{}'", profile.name), true};
  // With a role, the profile's own keys would be somebody else's.
  if (!keys.id.empty() && profile["role_arn"].empty()) return keys;
  refuse_s3_setting(fmt::format(
      "there are no keys. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or put them in the "
      "profile '{}' of ~/.aws/credentials. weir does not assume roles, run programs or ask a "
      "metadata service; `aws configure export-credentials` prints the keys that those give",
      profile.name));
}

std::string url_of_bucket(const std::string& bucket, std::string endpoint,
                          const std::string& region, std::optional<bool> path_style) {
  if (!path_style) {
    // Amazon's certificate does not cover a bucket whose name has dots.
    path_style = !endpoint.empty() || bucket.find_first_not_of(host_letters) != std::string::npos;
  }
  if (endpoint.empty()) {
    endpoint = fmt::format("https://s3.{}.amazonaws.com{}", region,
                           region.starts_with("cn-") ? ".cn" : "");
  }
  if ((!endpoint.starts_with("http://") && !endpoint.starts_with("https://")) ||
      endpoint.find_first_of("@?#") != std::string::npos) {
    refuse_s3_setting("the endpoint must be like https://host:9000, with no login and no query");
  }
  endpoint.erase(endpoint.find_last_not_of('/') + 1);
  const std::size_t slashes = endpoint.find("//");
  if (slashes == std::string::npos) refuse_s3_setting("the endpoint has no host");
  return *path_style ? endpoint + '/' + bucket : endpoint.insert(slashes + 2, bucket + '.');
}

} // namespace

std::string s3_location::url() const {
  const std::string text = "s3://" + bucket + '/' + prefix;
  return text.substr(0, text.size() - 1);
}

s3_location checked_location(const s3_options& options) {
  constexpr std::string_view scheme = "s3://";
  std::string path = options.url.starts_with(scheme) ? options.url.substr(scheme.size()) : "";
  if (!path.ends_with('/')) path += '/';
  s3_location found{path.substr(0, path.find('/')), path.substr(path.find('/') + 1)};
  // The URL is not shown, since a wrong one may well hold a login.
  if (!is_plain_name(found.bucket) || path.find('?') != std::string::npos) {
    refuse_s3_setting("the URL must be like s3://BUCKET/PREFIX; an endpoint and keys come from "
                      "AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  }
  // Stores and proxies differ in whether they resolve these.
  for (const char* part : {"//", "/./", "/../"}) {
    if (path.find(part) != std::string::npos)
      refuse_s3_setting(fmt::format("the prefix cannot have '{}' in it", part));
  }
  if (options.access_key_id.empty() != options.secret_access_key.empty() ||
      (options.access_key_id.empty() && !options.session_token.empty())) {
    refuse_s3_setting("'access_key_id' and 'secret_access_key' go together, and 'session_token' "
                      "needs both");
  }
  if (options.timeout <= duration::zero() || options.timeout > std::chrono::hours{1})
    refuse_s3_setting("'timeout' must be above zero, and at most an hour");
  return found;
}

s3_settings resolve_s3_settings(const s3_options& options, const aws_environment& environment) {
  const std::string named = first_given({options.profile, environment("AWS_PROFILE")});
  const aws_profile profile = read_aws_profile(first_given({named, "default"}), environment);
  if (!named.empty() && !profile.exists) {
    refuse_s3_setting(fmt::format("there is no profile '{}' in ~/.aws/credentials or "
                                  "~/.aws/config; check 'profile' and AWS_PROFILE",
                                  named));
  }
  s3_settings found{
      .region = first_given({options.region, environment("AWS_REGION"),
                             environment("AWS_DEFAULT_REGION"), profile["region"], "us-east-1"}),
      .ca_file = first_given({options.ca_file, environment("AWS_CA_BUNDLE"), profile["ca_bundle"]}),
      .keys = find_keys(options, environment, profile)};
  if (!is_plain_name(found.region)) refuse_s3_setting("the region must be a name like eu-west-1");
  const aws_keys& keys = found.keys;
  if (keys.id.empty() || keys.secret.empty())
    refuse_s3_setting("one of the two keys is missing from " + keys.origin);
  if ((keys.id + keys.secret + keys.session_token).find_first_of("\r\n") != std::string::npos)
    refuse_s3_setting("a key or token has a line end in it; check " + keys.origin);

  std::optional<bool> path_style = options.path_style;
  const std::string style = profile["s3.addressing_style"];
  if (!path_style && (style == "path" || style == "virtual")) path_style = style == "path";
  const std::string endpoint = first_given({options.endpoint, environment("AWS_ENDPOINT_URL_S3"),
                                            environment("AWS_ENDPOINT_URL"),
                                            profile["s3.endpoint_url"], profile["endpoint_url"]});
  found.bucket_url =
      url_of_bucket(checked_location(options).bucket, endpoint, found.region, path_style);
  return found;
}

} // namespace weir
