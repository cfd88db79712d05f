// Each case runs a job that fails, takes a key out of the message, and runs the job with it.

#include <weir/runtime/frontends/job_file/job_file.hpp>

#include <weir/runtime/execution/execution.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/state/files/file_system.hpp>
#include <weir/tests/support/scratch_folder.hpp>

#include <boost/test/unit_test.hpp>

namespace weir {
namespace {

struct input_folder {
  /// What reaches a sink through a filter, or else the message.
  std::string outcome(const std::string& keys, const std::string& where = "",
                      const std::string& sink_keys = "") {
    const std::string toml = "[source.s]\npath = 'in/*'\n" + keys +
                             "\n[op.f]\ntype = 'filter'\nfrom = 's'\nwhere = [" + where +
                             "]\n[sink.out]\nfrom = 'f'\npath = 'out.csv'\n" + sink_keys;
    try {
      job_definition job = load_job({toml, folder / "job.toml"}, real_file_system(),
                                    [](const std::string&) { return std::nullopt; });
      job.options.fresh = true;
      job.options.parallelism = 1;
      execution{job.graph, job.options}.wait();
    } catch (const error& failure) {
      return failure.what();
    }
    return folder.read("out.csv");
  }

  std::string after_following(const std::string& advice, const std::string& content,
                              const std::string& where = "") {
    folder.write("in/s", content);
    const std::string message = outcome("", where);
    return message.find(advice) == std::string::npos ? message : outcome(advice, where);
  }

  bool fails_with(const std::string& part, const std::string& keys, const std::string& where = "") {
    const std::string message = outcome(keys, where);
    BOOST_TEST_INFO(message);
    return message.find(part) != std::string::npos;
  }

  scratch_folder folder;
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(advice, input_folder)

BOOST_AUTO_TEST_CASE(about_numbers_works) {
  const std::string above = "['n', '>', 1.2]";
  BOOST_TEST(after_following(R"(decimal = ",")", "k,n\na,\"1,5\"\n", above) == "k,n\na,1.5\n");
  BOOST_TEST(after_following(R"(decimal = ".")", "k,n\na,\"1,500\"\n", above) == "k,n\na,1500\n");
  BOOST_TEST(after_following(R"(decimal = ",")", "k;n\na;1.100\n", above) == "k,n\na,1100\n");
  BOOST_TEST(after_following(R"(currency = "$")", "k,n\na,$12.50\n", above) == "k,n\na,12.50\n");
  folder.write("in/s", "k,n\na,−3\nb,3\n");
  BOOST_TEST(outcome("", "['n', '<', 0]") == "k,n\na,-3\n");
  folder.write("in/s", "k,n\na,–3\n");
  BOOST_TEST(fails_with("is not a number", "", above));
  BOOST_TEST(!fails_with("currency", "", above));
  folder.write("in/s", "k,n\na,2\nb,n/a\n");
  BOOST_TEST(
      fails_with("in/s:3: column 'n': 'n/a' is not a number; if it stands for no value, list "
                 "it in the source's `null`",
                 "", above));
  BOOST_TEST(outcome("null = 'n/a'", above) == "k,n\na,2\n");
}

BOOST_AUTO_TEST_CASE(about_the_way_a_file_is_written_works) {
  BOOST_TEST(after_following(R"(encoding = "windows-1252")", "k,n\n\x80\xE9,1\n") == "k,n\n€é,1\n");
  BOOST_TEST(after_following(R"(encoding = "utf-16le")", {"k\0\n\0x\0\n\0", 8}) == "k\nx\n");
  BOOST_TEST(after_following(R"(escape = '\')", "k,n\n\"a \\\"b\\\"\",1\n") ==
             "k,n\n\"a \"\"b\"\"\",1\n");
  BOOST_TEST(after_following(R"(quote = "")", "k,n\n\"a\" b,1\n") == "k,n\n\"\"\"a\"\" b\",1\n");
  const std::string doubtful = "k\tn\nx\t\"a\ny\tb\"\n";
  BOOST_TEST(after_following(R"(quote = "")", doubtful) == "k,n\nx,\"\"\"a\"\ny,\"b\"\"\"\n");
  BOOST_TEST(after_following(R"(quote = '"')", doubtful) == "k,n\nx,\"a\ny\tb\"\n");
  BOOST_TEST(after_following(R"(header = ["id", "at"])", "x,1\ny,2\n") == "id,at\nx,1\ny,2\n");
  BOOST_TEST(outcome("header = false\ncolumns = ['a', 'b']") == "a,b\nx,1\ny,2\n");
  BOOST_TEST(outcome("header = false\ncolumns = 'column_2'") == "column_2\n1\n2\n");
  BOOST_TEST(after_following("header = 1", "x,1\ny,2\n") == "x,1\ny,2\n");

  folder.write("in/s", "Shops\nk,name\na,Alpha\n");
  BOOST_TEST(fails_with("set `header`", ""));
  BOOST_TEST(outcome("header = 2") == "k,name\na,Alpha\n");
  folder.write("in/s", "a,b;c\nx,y;z\n");
  BOOST_TEST(fails_with("set `delimiter`", ""));
  BOOST_TEST(outcome("delimiter = ';'") == "\"a,b\",c\n\"x,y\",z\n");
}

BOOST_AUTO_TEST_CASE(a_json_field_far_into_a_file_is_kept) {
  std::string text;
  for (int row = 0; row < 1500; ++row) text += "{\"n\":1}\n";
  folder.write("in/s", text + "{\"n\":2,\"late\":\"x\"}\n");
  BOOST_TEST(outcome("", "['n', '==', 2]") == "n,late\n2,x\n");
}

BOOST_AUTO_TEST_CASE(a_file_may_lack_only_columns_that_pass_through) {
  for (const bool json : {false, true}) {
    folder.write("in/1", json ? R"({"k":"a","amount":1})" : "k,amount\na,1\n");
    folder.write("in/2", json ? R"({"k":"b","amount_eur":2})" : "k,amount_eur\nb,2\n");
    BOOST_TEST(fails_with("in/2: ", "", "['amount', '>', 0]"));
    BOOST_TEST(outcome("", "['k', '==', 'b']") == "k,amount,amount_eur\nb,,2\n");
  }
}

BOOST_AUTO_TEST_CASE(a_json_file_may_lack_a_field_but_not_have_another_in_its_place) {
  folder.write("in/1", R"({"k":"a","amount":1})");
  folder.write("in/2", R"({"k":"b"})");
  BOOST_TEST(outcome("", "['amount', '>', 0]") == "k,amount\na,1\n");
  folder.write("in/2", R"({"k":"b","total":2})");
  BOOST_TEST(fails_with("in/2: ", "", "['amount', '>', 0]"));
}

BOOST_AUTO_TEST_CASE(the_first_rows_of_one_column_are_not_taken_for_a_title) {
  folder.write("in/s", "name\nBo\nLee,Al\nKim,Jo\nWu,Li\n");
  BOOST_TEST(fails_with("in/s:3: ", ""));
  BOOST_TEST(outcome("header = 3") == "Lee,Al\nKim,Jo\nWu,Li\n");
}

BOOST_AUTO_TEST_CASE(a_name_is_suggested_only_if_it_is_near) {
  folder.write("in/s", "customer,amount\na,1\n");
  BOOST_TEST(fails_with("did you mean 'amount'?", "", "['amuont', 'is_null']"));
  BOOST_TEST(fails_with("'price'; it has 'customer', 'amount'", "", "['price', 'is_null']"));
}

BOOST_AUTO_TEST_CASE(declared_columns_booleans_and_times_compare_by_value) {
  folder.write("in/s", "k,n,ok,day,at\n"
                       "a,010,Y,2024-03-01,01.03.2024 10:00\n"
                       "b,9,off,2024-02-01,02.02.2024 10:00\n");
  const auto keys = [&](const std::string& where) {
    return outcome("time = 'at'\ntime_format = '%d.%m.%Y %H:%M'\n"
                   "types = { n = 'int', day = 'date' }",
                   where, "columns = ['k', 'n', 'ok']");
  };
  for (const char* where : {"['n', '>', 9.5]", "['n', '==', '10']", "['ok', '==', true]",
                            "['day', '>', 'February 15, 2024']", "['at', '>', '2024-02-15']",
                            "['at', 'in', ['2024-03-01T11:00+01:00']]"}) {
    BOOST_TEST_INFO_SCOPE(where);
    BOOST_TEST(keys(where) == "k,n,ok\na,10,Y\n");
  }
  BOOST_TEST(keys("['day', '>', 'soon']").find("column 'day'") != std::string::npos);
  BOOST_TEST(fails_with("in/s:2: column 'k'", "types = { k = 'uuid' }"));
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir
