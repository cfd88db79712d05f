// Nothing here connects.

#include <weir/runtime/connectors/s3/s3_settings.hpp>
#include <weir/runtime/frontends/job_file/job_file.hpp>
#include <weir/state/files/file_system.hpp>
#include <weir/tests/s3/mock_s3.hpp>
#include <weir/tests/support/mentions.hpp>
#include <weir/tests/support/scratch_folder.hpp>

#include <boost/test/unit_test.hpp>

namespace weir::test {

BOOST_AUTO_TEST_SUITE(settings)

BOOST_AUTO_TEST_CASE(a_bucket_is_addressed_as_its_store_expects) {
  const auto url_for = [](const s3_options& options, variables given = {}) {
    given.insert({{"AWS_ACCESS_KEY_ID", "i"}, {"AWS_SECRET_ACCESS_KEY", "s"}});
    return resolve_s3_settings(options, only(given)).bucket_url;
  };
  BOOST_TEST(url_for({"s3://b"}) == "https://b.s3.us-east-1.amazonaws.com");
  BOOST_TEST(url_for({"s3://b.c/p/"}, {{"AWS_REGION", "cn-north-1"}}) ==
             "https://s3.cn-north-1.amazonaws.com.cn/b.c");
  const variables both{{"AWS_ENDPOINT_URL", "http://all"}, {"AWS_ENDPOINT_URL_S3", "http://s3/"}};
  BOOST_TEST(url_for({"s3://b/p"}, both) == "http://s3/b");
  BOOST_TEST(url_for({.url = "s3://b", .endpoint = "https://own:9", .path_style = false}, both) ==
             "https://b.own:9");
  for (const char* endpoint : {"own:9000", "https://", "https://user:hush@own"}) {
    const auto said = failure_of(errc::invalid_job, [&] { url_for({"s3://b", endpoint}); });
    BOOST_TEST(mentions(said, "endpoint"));
    BOOST_TEST(!mentions(said, "hush"));
  }
  const auto said = failure_of(errc::invalid_job, [&] { url_for({"s3://b", "", "x/y"}); });
  BOOST_TEST(mentions(said, "region"));
}

BOOST_AUTO_TEST_CASE(the_job_goes_before_the_environment_and_that_before_the_files) {
  const scratch_folder home;
  home.write(".aws/credentials", "\xEF\xBB\xBF[default]\r\naws_access_key_id = plain\r\n"
                                 "aws_secret_access_key = a=b\r\nAWS_SESSION_TOKEN = t\r\n"
                                 "; a comment\n[lab]\naws_access_key_id=lab\n"
                                 "aws_secret_access_key=c\n");
  home.write(".aws/config", "[default]\nregion = eu-west-1\n"
                            "[profile lab]\naws_access_key_id = hidden\nservices = near\ns3 =\n"
                            "  addressing_style = virtual\nca_bundle = /ca.pem\n"
                            "[profile role]\nrole_arn = r\naws_access_key_id = i\n"
                            "[services near]\nsqs =\n  endpoint_url = http://queue\n"
                            "s3 =\n  endpoint_url = http://near\n");
  variables given{{"HOME", home.path()}};
  s3_options options{"s3://b"};
  const auto found = [&] { return resolve_s3_settings(options, only(given)); };
  BOOST_TEST(found().keys.secret == "a=b");
  BOOST_TEST(found().keys.session_token == "t");
  BOOST_TEST(found().region == "eu-west-1");

  given["AWS_PROFILE"] = "absent";
  BOOST_TEST(mentions(failure_of(errc::invalid_job, found), "no profile 'absent'"));
  given["AWS_PROFILE"] = "role";
  BOOST_TEST(mentions(failure_of(errc::invalid_job, found), "does not assume roles"));
  given["AWS_PROFILE"] = "lab";
  BOOST_TEST(found().keys.id == "lab");
  BOOST_TEST(found().bucket_url == "http://b.near");
  BOOST_TEST(found().ca_file == "/ca.pem");

  given.erase("AWS_PROFILE");
  given["AWS_ACCESS_KEY_ID"] = "variable";
  BOOST_TEST(mentions(failure_of(errc::invalid_job, found), "missing from AWS_ACCESS_KEY_ID"));
  given["AWS_SECRET_ACCESS_KEY"] = "d";
  BOOST_TEST(found().keys.id == "variable");
  BOOST_TEST(found().keys.session_token.empty());
  given["AWS_SESSION_TOKEN"] = "t\n";
  BOOST_TEST(mentions(failure_of(errc::invalid_job, found), "line end"));

  options.profile = "lab";
  BOOST_TEST(found().keys.id == "lab");
  options.access_key_id = options.secret_access_key = "own";
  BOOST_TEST(found().keys.id == "own");
}

BOOST_AUTO_TEST_CASE(a_job_file_with_a_wrong_mirror_is_refused_with_its_line) {
  const scratch_folder folder;
  optional_readers readers;
  const auto refusal = [&](const std::string& mirror) {
    return failure_of(errc::invalid_job, [&] {
      load_job({"checkpoint.mirror = " + mirror, folder / "job.toml"}, real_file_system(),
               environment_variable, readers);
    });
  };
  BOOST_TEST(mentions(refusal("'s3://b/p'"), "-DWEIR_WITH_S3=ON"));
  BOOST_TEST(mentions(refusal("{ s3.url = 's3://b/p' }"), "-DWEIR_WITH_S3=ON"));
  add_s3_readers(readers);
  for (const auto& [mirror, remedy] :
       variables{{"'s3://'", "s3://BUCKET/PREFIX"},
                 {"'s3://id:hush@b/p'", "AWS_ACCESS_KEY_ID"},
                 {"'s3://b/p/../q'", "'/../'"},
                 {"'gs://b/p'", "AWS_ENDPOINT_URL"},
                 {"{}", "either 'kafka' or 's3'"},
                 {"{ s3.region = 'r' }", "'url'"},
                 {"{ s3 = { url = 's3://b', regoin = 'r' } }", "did you mean 'region'"},
                 {"{ s3 = { url = 's3://b', secret_access_key = 'hush' } }", "go together"},
                 {"{ s3 = { url = 's3://b', timeout = '0s' } }", "above zero"}}) {
    const std::string said = refusal(mirror);
    BOOST_TEST(mentions(said, "job.toml:1"));
    BOOST_TEST(mentions(said, remedy));
    BOOST_TEST(!mentions(said, "hush"));
  }
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir::test
