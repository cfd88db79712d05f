#include <weir/tests/s3/mock_s3.hpp>
#include <weir/tests/support/mentions.hpp>
#include <weir/tests/support/reserved_port.hpp>
#include <weir/tests/support/scratch_folder.hpp>

#include <boost/test/unit_test.hpp>

namespace weir::test {
namespace {

using names = std::vector<std::string>;

struct bucket_fixture {
  mock_s3 server;

  // Pauses between tries are a fraction of the timeout.
  s3_options options{.url = "s3://b/jobs/a b+c",
                     .endpoint = server.endpoint(),
                     .region = "eu-north-1",
                     .access_key_id = "the-id",
                     .secret_access_key = "the-secret",
                     .session_token = "the-token",
                     .timeout = std::chrono::seconds{1}};
  std::unique_ptr<object_store> store = open();

  std::unique_ptr<object_store> open(variables given = {}) const {
    return open_s3_store(options, only(std::move(given)));
  }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(objects, bucket_fixture)

BOOST_AUTO_TEST_CASE(objects_of_any_size_are_kept_under_the_prefix) {
  BOOST_TEST(store->label() == "s3://b/jobs/a b+c");
  BOOST_TEST(!store->get("x"));
  for (const std::size_t size : {std::size_t{0}, std::size_t{100}, std::size_t{17} << 20U}) {
    std::string bytes(size, '\0');
    for (std::size_t at = 0; at < size; at += 61) bytes[at] = static_cast<char>(at);
    store->put("x", bytes);
    BOOST_TEST((store->get("x") == bytes));
  }
  store->remove("x");
  store->remove("x");
  BOOST_TEST(!store->get("x"));

  server.take_requests();
  store->put("y", "abc");
  const httplib::Request put = server.take_requests().at(0);
  BOOST_TEST(put.target == "/b/jobs/a%20b%2Bc/y");
  BOOST_TEST(put.get_header_value("x-amz-security-token") == "the-token");
  BOOST_TEST(put.get_header_value("x-amz-content-sha256") ==
             "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  BOOST_TEST(mentions(put.get_header_value("Authorization"),
                      "/eu-north-1/s3/aws4_request, SignedHeaders=content-type;host;"
                      "x-amz-content-sha256;x-amz-date;x-amz-security-token,"));
}

BOOST_AUTO_TEST_CASE(a_listing_goes_through_all_pages_and_shows_no_neighbour) {
  const names all{"a", "p<1", "p=2", "p?3", "p\u00e9&4", "z"};
  for (const std::string& name : all) BOOST_TEST(store->create(name, ""));
  options.url += "2";
  open()->put("p5", "");
  BOOST_TEST(store->list("") == all, boost::test_tools::per_element());
  BOOST_TEST(store->list("p") == names(all.begin() + 1, all.end() - 1),
             boost::test_tools::per_element());
  BOOST_TEST(store->list("q").empty());
}

BOOST_AUTO_TEST_CASE(a_listing_that_is_not_whole_is_never_taken_for_one) {
  const auto list = [&] { store->list(""); };
  const std::string start = "<ListBucketResult><IsTruncated>true</IsTruncated>";
  server.plan({200, start + "</ListBucketResult>"});
  BOOST_TEST(mentions(failure_of(errc::invalid_job, list), "ListObjectsV2"));
  server.plan({200, start + "<NextContinuationToken>t</NextContinuationToken></ListBucketResult>"},
              2);
  BOOST_TEST(mentions(failure_of(errc::invalid_job, list), "ListObjectsV2"));
  server.plan({200, start + "<Contents>"});
  BOOST_TEST(mentions(failure_of(errc::unavailable, list), "broke off"));
  server.plan({200, "<html>Welcome</html>"});
  BOOST_TEST(mentions(failure_of(errc::invalid_job, list), "check the endpoint"));
}

BOOST_AUTO_TEST_CASE(many_objects_are_removed_at_once_or_else_one_by_one) {
  const auto requests_to_remove = [&](const names& unwanted, std::optional<mishap> first = {}) {
    for (const char* name : {"a&", "b", "kept"}) store->put(name, "");
    server.take_requests();
    if (first) server.plan(*first);
    store->remove_all(unwanted);
    return server.take_requests().size();
  };
  names many(1500, "absent");
  many.front() = "a&";
  many.back() = "b";
  BOOST_TEST(requests_to_remove(many) == 2U);
  BOOST_TEST(store->list("") == names{"kept"}, boost::test_tools::per_element());

  const mishap partly{200, "<DeleteResult><Error><Key>jobs/a b+c/b</Key></Error></DeleteResult>"};
  BOOST_TEST(requests_to_remove({"a&", "b"}, partly) == 2U);
  BOOST_TEST(!store->get("b"));

  BOOST_TEST(requests_to_remove({"a&", "b"}, s3_error(501, "NotImplemented")) == 3U);
  BOOST_TEST(requests_to_remove({"a&", "b"}) == 2U);
  BOOST_TEST(store->list("") == names{"kept"}, boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(only_one_caller_creates_an_object) {
  BOOST_TEST(store->create("claim", "first"));
  BOOST_TEST(!open()->create("claim", "second"));
  BOOST_TEST((store->get("claim") == "first"));

  server.plan(s3_error(409, "ConditionalRequestConflict"));
  BOOST_TEST(store->create("contested", "own"));

  server.plan({.what = mishap::kind::answer_lost});
  BOOST_TEST(!store->create("unconfirmed", "own"));
  BOOST_TEST((store->get("unconfirmed") == "own"));
}

BOOST_AUTO_TEST_CASE(a_store_without_conditional_writes_is_never_claimed) {
  const auto claim = [&] { store->create("claim", ""); };
  server.plan(s3_error(501, "NotImplemented"));
  BOOST_TEST(mentions(failure_of(errc::invalid_job, claim), "If-None-Match"));
  server.ignore_conditions();
  BOOST_TEST(mentions(failure_of(errc::invalid_job, claim), "If-None-Match"));
  BOOST_TEST(!store->get("claim"));
}

BOOST_AUTO_TEST_CASE(passing_faults_are_ridden_out) {
  for (const mishap& each :
       {s3_error(500, "InternalError"), mishap{502, "<html>"}, s3_error(503, "SlowDown"),
        mishap{504}, mishap{429}, s3_error(400, "RequestTimeout"),
        mishap{.what = mishap::kind::answer_lost}}) {
    const std::string bytes = std::to_string(each.status);
    server.plan(each, 2);
    store->put("x", bytes);
    BOOST_TEST(server.take_requests().size() == 3U);
    server.plan(each);
    BOOST_TEST((store->get("x") == bytes));
    server.take_requests();
  }
  server.plan({.what = mishap::kind::stalled});
  BOOST_TEST((store->get("x") == "0"));
}

BOOST_AUTO_TEST_CASE(an_outage_is_left_to_the_caller) {
  options.timeout = std::chrono::milliseconds{200};
  const auto get = [&] { open()->get("x"); };
  server.plan(s3_error(503, "SlowDown"), 100);
  BOOST_TEST(mentions(failure_of(errc::unavailable, get), "HTTP 503 SlowDown"));
  BOOST_TEST(server.take_requests().size() <= 8U);
  server.plan(s3_error(403, "RequestTimeTooSkewed"), 100);
  BOOST_TEST(mentions(failure_of(errc::unavailable, get), "NTP"));
  server.take_requests();
  server.plan({.what = mishap::kind::stalled}, 100);
  BOOST_TEST(mentions(failure_of(errc::unavailable, get), "'timeout'"));

  const reserved_port closed;
  options.endpoint = "http://" + closed.address();
  BOOST_TEST(mentions(failure_of(errc::unavailable, get), closed.address()));
}

BOOST_AUTO_TEST_CASE(a_lasting_fault_comes_at_once_with_its_remedy_and_no_secret) {
  const std::string echo = "<Message>the-id\nthe-secret the-token</Message>";
  const std::vector<std::pair<mishap, const char*>> faults{
      {s3_error(403, "InvalidAccessKeyId", echo), "refuses the keys"},
      {s3_error(403, "SignatureDoesNotMatch", echo), "refuses the keys"},
      {s3_error(400, "ExpiredToken", echo), "has expired"},
      {s3_error(403, "AccessDenied", echo), "s3:GetObject"},
      {s3_error(404, "NoSuchBucket"), "create it"},
      {s3_error(400, "AuthorizationHeaderMalformed", "<Region>eu-west-3</Region>"),
       "in the region eu-west-3, not in eu-north-1"},
      {{301, "", {{"x-amz-bucket-region", "us-west-2"}}}, "in the region us-west-2"},
      {{307, "", {{"Location", server.endpoint() + "/b/other"}}}, "redirects"},
      {{404, "<html>Not here</html>"}, "check the endpoint"},
      {s3_error(400, "Novel", echo), "HTTP 400 Novel: *** *** ***"}};
  for (const auto& [fault, remedy] : faults) {
    server.plan(fault);
    const std::string said = failure_of(errc::invalid_job, [&] { store->get("x"); });
    BOOST_TEST(mentions(said, remedy));
    BOOST_TEST(!mentions(said, "the-"));
    BOOST_TEST(server.take_requests().size() == 1U);
  }
}

BOOST_AUTO_TEST_CASE(keys_that_are_renewed_in_their_file_are_taken_up) {
  const scratch_folder home;
  const auto write_token = [&](const std::string& token) {
    home.write(".aws/credentials", "[default]\naws_access_key_id=i\naws_secret_access_key=s\n"
                                   "aws_session_token=" +
                                       token);
  };
  write_token("old");
  options = {.url = options.url, .endpoint = options.endpoint};
  store = open({{"HOME", home.path()}});
  server.plan(s3_error(400, "ExpiredToken"), 2);
  BOOST_TEST(mentions(failure_of(errc::unavailable, [&] { store->put("x", ""); }), "renew"));
  write_token("new");
  store->put("x", "");
  BOOST_TEST(server.take_requests().at(2).get_header_value("x-amz-security-token") == "new");
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir::test
