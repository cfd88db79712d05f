// Keeps the table `copy` equal to `t`, through C++ records. changes.py runs it.

#include <weir/postgres.hpp>

#include <cstdlib>

struct visit {
  int id = 0;
  std::optional<std::string> page;
  weir::timestamp at;
  double share = 0;
};
BOOST_DESCRIBE_STRUCT(visit, (), (id, page, at, share))

int main(int argc, char** argv) {
  const char* url = std::getenv("DATABASE_URL");
  if (url == nullptr) return 2;
  weir::graph job{"copy"};
  job.table<visit>("t", weir::postgres{{.url = url, .table = "t"}}, weir::changelog(&visit::id))
      .filter([](const visit& each) { return each.share < 1; })
      .sink("copy", weir::postgres{{.url = url, .table = "copy", .key = {"id"}}});
  return weir::main(job, argc, argv);
}
