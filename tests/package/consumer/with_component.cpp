// Uses one component of the installed package. It is linked, and not run.

#if defined(WITH_caf)
#include <weir/caf.hpp>
#elif defined(WITH_kafka)
#include <weir/kafka.hpp>
#elif defined(WITH_postgres)
#include <weir/postgres.hpp>
#elif defined(WITH_s3)
#include <weir/s3.hpp>
#elif defined(WITH_sql)
#include <weir/sql.hpp>
#elif defined(WITH_testing)
#include <weir/testing.hpp>
#endif

int main() {
  weir::graph job{"component"};
  const auto numbers = job.table<int>("numbers", weir::files("numbers.csv"));
#if defined(WITH_caf)
  numbers.sink("out", weir::to_actor(caf::actor{}));
#elif defined(WITH_kafka)
  numbers.sink("out", weir::kafka{{}});
#elif defined(WITH_postgres)
  numbers.sink("out", weir::postgres{{}});
#elif defined(WITH_s3)
  const weir::run_options options{.mirror = weir::s3_mirror("s3://bucket/prefix")};
#elif defined(WITH_sql)
  weir::sql_query{"SELECT value FROM numbers"}
      .table("numbers", numbers)
      .as<int>("copy")
      .sink("out", weir::files("out"));
#elif defined(WITH_testing)
  numbers.sink("out", weir::testing::recorded{});
#endif
  job.check();
}
