#include <weir/runtime/connectors/registry/schema_registry.hpp>

#include <weir/serialization/base/error.hpp>
#include <weir/serialization/text/strings.hpp>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <fmt/core.h>

#include <algorithm>
#include <sstream>
#include <thread>

namespace weir {
namespace {

// The API's `error_code`s.
constexpr std::int64_t no_such_subject = 40401;
constexpr std::int64_t no_such_version = 40402;
constexpr std::int64_t no_such_schema = 40403;

const boost::json::value& member_of(const boost::json::value& object, std::string_view key) {
  static const boost::json::value none;
  const auto* found = object.is_object() ? object.get_object().if_contains(key) : nullptr;
  return found != nullptr ? *found : none;
}

/// What a server says, made fit for a message.
std::string quoted_words(const boost::json::value& words) {
  constexpr std::size_t longest = 600;
  std::string text = words.is_string() ? std::string{words.get_string()} : serialize(words);
  if (text.size() > longest) text = text.substr(0, longest) + "...";
  std::ranges::replace_if(
      text, [](char byte) { return static_cast<unsigned char>(byte) < ' '; }, ' ');
  return repaired_utf8(text);
}

} // namespace

struct schema_registry::answer {
  std::string from;
  std::string path;
  long status = 0;
  boost::json::value body;

  [[nodiscard]] bool has_code(std::int64_t code) const {
    return status != 200 && member_of(body, "error_code") == code;
  }

  [[nodiscard]] std::string words() const {
    const boost::json::value& message = member_of(body, "message");
    return message.is_string() ? ": " + quoted_words(message) : "";
  }

  [[noreturn]] void fail() const {
    const bool speaks_api = !member_of(body, "error_code").is_null();
    throw error{errc::invalid_job,
                fmt::format("the schema registry at {} answers {} with HTTP {}{}", from, path,
                            status,
                            speaks_api ? words()
                                       : ", and not as a schema registry would; check its 'url'")};
  }

  [[nodiscard]] std::string text(const boost::json::value& value) const {
    if (status != 200 || !value.is_string()) fail();
    return std::string{value.get_string()};
  }

  [[nodiscard]] std::int64_t number(const boost::json::value& value) const {
    if (status != 200 || !value.is_int64()) fail();
    return value.get_int64();
  }

  [[nodiscard]] std::uint32_t id() const {
    return static_cast<std::uint32_t>(number(member_of(body, "id")));
  }
};

schema_registry::schema_registry(const kafka_options& options) {
  const registry_options& own = options.registry;
  value_subject_ = own.subject.empty() ? options.topic + "-value" : own.subject;
  key_subject_ = own.key_subject.empty() ? options.topic + "-key" : own.key_subject;
  if (!own.token.empty() && !own.user.empty())
    throw error{errc::invalid_job, "the registry takes either 'user' or 'token'"};
  std::istringstream urls{own.url};
  for (std::string url; std::getline(urls, url, ',');) {
    servers_.emplace_back(http_options{std::string{trimmed(url)}, options.timeout, own.user,
                                       own.password, own.token, own.ca_file, own.cert_file,
                                       own.key_file});
  }
  if (servers_.empty()) throw error{errc::invalid_job, "Avro needs the 'url' of a schema registry"};
}

schema_registry::answer schema_registry::ask(const std::string& path, const std::string& schema) {
  http_request request{
      path, {}, {"Accept: application/vnd.schemaregistry.v1+json, application/json"}};
  const std::string body = serialize(boost::json::object{{"schema", schema}});
  if (!schema.empty()) {
    request.body = body;
    request.headers.emplace_back("Content-Type: application/vnd.schemaregistry.v1+json");
  }
  for (std::size_t left = servers_.size();; turn_to_next_server()) {
    http_client& server = servers_.front();
    try {
      const http_response response = server.send(request);
      boost::json::error_code ignored;
      answer got{server.address(), path, response.status};
      got.body = boost::json::parse(response.body, ignored);
      // The words of a refusal are left out, since a gateway may repeat the login in them.
      if (got.status == 401) {
        throw error{errc::invalid_job,
                    "it refuses the login; check the registry's 'user' and 'password', or 'token'"};
      }
      if (got.status == 403) {
        throw error{errc::invalid_job, fmt::format("this login has no right to {} {}",
                                                   request.body ? "POST" : "GET", path)};
      }
      if (got.status < 500 && got.status != 408 && got.status != 429) return got;
      throw error{errc::unavailable, fmt::format("it answers HTTP {}{}", got.status, got.words())};
    } catch (const error& cause) {
      if (cause.code() == errc::unavailable && --left > 0) continue;
      throw error{cause.code(), fmt::format("cannot use the schema registry at {}: {}",
                                            server.address(), cause.what())};
    }
  }
}

std::string schema_registry::path_of(bool is_key) const {
  return "/subjects/" + http_client::escaped(subject(is_key));
}

std::vector<registered_schema> schema_registry::versions(bool is_key) {
  const answer listed = ask(path_of(is_key) + "/versions");
  if (listed.has_code(no_such_subject)) return {};
  if (listed.status != 200 || !listed.body.is_array()) listed.fail();
  std::set<std::int64_t> numbers;
  for (const boost::json::value& each : listed.body.get_array()) {
    numbers.insert(listed.number(each));
    if (numbers.size() > most_versions) numbers.erase(numbers.begin());
  }
  if (versions_.size() > 4 * most_versions) versions_.clear();
  std::vector<registered_schema> all;
  for (const std::int64_t number : numbers) {
    const std::string path = fmt::format("{}/{}", listed.path, number);
    if (!versions_.contains(path)) {
      const answer found = ask(path);
      if (found.has_code(no_such_subject) || found.has_code(no_such_version)) continue;
      try {
        versions_.emplace(path, registered_schema{found.id(), parse(found)});
      } catch (const error& cause) {
        // Only the records that were written with it are bad, and `lineage` says why.
        if (cause.code() != errc::bad_input) throw;
        versions_.emplace(path, registered_schema{});
      }
    }
    if (versions_[path].schema) all.push_back(versions_[path]);
  }
  return all;
}

schema_registry::answer schema_registry::ask_for_id(std::uint32_t id, bool is_key) {
  constexpr int second_looks = 4;
  std::string path = fmt::format("/schemas/ids/{}", id);
  // Ids are unique only within a context, which such a subject names.
  if (subject(is_key).starts_with(":."))
    path += "?subject=" + http_client::escaped(subject(is_key));
  answer found = ask(path);
  // A replica may not have heard of a new schema yet. Only the first of many bad ids waits for it.
  for (int look = 0; look < second_looks && refused_.empty() && found.has_code(no_such_schema);
       ++look) {
    std::this_thread::sleep_for(std::chrono::milliseconds{250});
    turn_to_next_server();
    found = ask(path);
  }
  return found;
}

void schema_registry::turn_to_next_server() {
  std::rotate(servers_.begin(), servers_.begin() + 1, servers_.end());
}

avro_lineage schema_registry::lineage(std::uint32_t id, bool is_key) {
  constexpr std::size_t most_refused = 1000;
  const auto now = std::chrono::steady_clock::now();
  if (now > refused_until_) refused_.clear();
  if (const auto known = refused_.find({id, is_key}); known != refused_.end())
    throw error{errc::bad_input, known->second};
  try {
    return look_up(id, is_key);
  } catch (const error& cause) {
    if (cause.code() != errc::bad_input) throw;
    if (refused_.empty()) refused_until_ = now + std::chrono::seconds{10};
    if (refused_.size() < most_refused) refused_[{id, is_key}] = cause.what();
    throw;
  }
}

avro_lineage schema_registry::look_up(std::uint32_t id, bool is_key) {
  // The registry takes an id for a signed number.
  const answer found = id <= INT32_MAX ? ask_for_id(id, is_key) : answer{};
  if (id > INT32_MAX || found.has_code(no_such_schema)) {
    throw error{errc::bad_input,
                fmt::format("the schema registry has no schema with the id {} that its {} names; "
                            "was it written with another registry, or is it not Avro?",
                            id, is_key ? "key" : "value")};
  }
  avro_lineage lineage;
  try {
    lineage.writer = parse(found);
  } catch (const error& cause) {
    if (cause.code() != errc::bad_input) throw;
    throw error{errc::bad_input,
                fmt::format("the schema with the id {} cannot be used: {}", id, cause.what())};
  }
  for (registered_schema& each : versions(is_key)) {
    if (each.id == id) lineage.older = lineage.versions.size();
    lineage.versions.push_back(std::move(each.schema));
  }
  return lineage;
}

std::shared_ptr<const avro_schema> schema_registry::parse(const answer& found) {
  const std::string text = found.text(member_of(found.body, "schema"));
  const boost::json::value& language = member_of(found.body, "schemaType");
  if (!language.is_null() && language != "AVRO")
    throw error{errc::bad_input, "it is " + quoted_words(language) + ", and not Avro"};
  std::set<std::string> seen;
  std::vector<std::string> references;
  collect_references(found, seen, references);
  return std::make_shared<avro_schema>(text, references);
}

void schema_registry::collect_references(const answer& of, std::set<std::string>& seen,
                                         std::vector<std::string>& texts) {
  constexpr std::size_t most_references = 256;
  const boost::json::value& references = member_of(of.body, "references");
  if (!references.is_array()) return;
  for (const boost::json::value& each : references.get_array()) {
    const std::string subject = of.text(member_of(each, "subject"));
    const std::int64_t version = of.number(member_of(each, "version"));
    const std::string path = fmt::format("/subjects/{}/versions/{}?deleted=true",
                                         http_client::escaped(subject), version);
    if (!seen.insert(path).second) continue;
    if (seen.size() > most_references) throw error{errc::bad_input, "it has over 256 references"};
    const answer found = ask(path);
    if (found.has_code(no_such_subject) || found.has_code(no_such_version)) {
      throw error{errc::bad_input, fmt::format("it refers to version {} of {}, which is gone",
                                               version, excerpt(subject))};
    }
    collect_references(found, seen, texts);
    texts.push_back(found.text(member_of(found.body, "schema")));
  }
}

std::optional<std::uint32_t> schema_registry::find_id(const std::string& schema, bool is_key) {
  const answer found = ask(path_of(is_key), schema);
  if (found.has_code(no_such_subject) || found.has_code(no_such_schema)) return std::nullopt;
  return found.id();
}

std::uint32_t schema_registry::id_of(const std::string& schema, bool is_key) {
  // Looking first needs no right to write.
  if (const std::optional<std::uint32_t> id = find_id(schema, is_key)) return *id;
  const answer made = ask(path_of(is_key) + "/versions", schema);
  if (made.status == 409) fail_incompatible(is_key, made.words());
  return made.id();
}

void schema_registry::check_compatible(const std::string& schema, bool is_key) {
  if (find_id(schema, is_key)) return;
  const answer verdict =
      ask("/compatibility" + path_of(is_key) + "/versions/latest?verbose=true", schema);
  if (member_of(verdict.body, "is_compatible") != false) return;
  const boost::json::value& reasons = member_of(verdict.body, "messages");
  fail_incompatible(is_key, reasons.is_null() ? "" : ": " + quoted_words(reasons));
}

void schema_registry::fail_incompatible(bool is_key, const std::string& detail) const {
  throw error{errc::invalid_job,
              fmt::format("the schema of its columns is incompatible with the subject '{}'{}. Give "
                          "the columns their earlier types, or write with the subject's own schema "
                          "by registry.register = false",
                          subject(is_key), detail)};
}

} // namespace weir
