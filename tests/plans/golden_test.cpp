// Each job in golden/ has its plan beside it. WEIR_STORE_PLANS=1 writes those anew.

#include <weir/runtime/frontends/job_file/job_file.hpp>
#include <weir/runtime/lowering/explain.hpp>
#include <weir/state/files/file_system.hpp>

#include <boost/test/unit_test.hpp>

#include <fstream>

namespace weir {

BOOST_AUTO_TEST_CASE(every_plan_is_the_one_that_was_reviewed) {
  optional_readers readers;
  add_sql_readers(readers);
  std::size_t jobs = 0;
  for (const auto& entry : std::filesystem::directory_iterator{WEIR_GOLDEN_PLANS}) {
    std::filesystem::path path = entry.path();
    if (path.extension() != ".toml" && path.extension() != ".sql") continue;
    const std::string plan = explain(
        load_job(read_job_text(path), real_file_system(), environment_variable, readers).steps);
    path.replace_extension(".plan");
    if (environment_variable("WEIR_STORE_PLANS")) std::ofstream{path} << plan;
    BOOST_TEST_INFO(path);
    BOOST_TEST(plan == read_job_text(path).content);
    ++jobs;
  }
  BOOST_TEST(jobs > 0U);
}

} // namespace weir
