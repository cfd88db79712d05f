#include <weir/runtime/frontends/job_file/connector_kinds.hpp>

#include <fmt/format.h>

#include <array>

namespace weir {
namespace {

template <class Result>
struct connector_kind {
  const char* key;
  Result (*read)(job_table&, const job_surroundings&);
};

constexpr std::array source_kinds{
    connector_kind<source_input>{"path", read_file_source},
    connector_kind<source_input>{"kafka", read_kafka_source},
    connector_kind<source_input>{"postgres", read_postgres_source},
};

constexpr std::array sink_kinds{
    connector_kind<sink_output>{"path", read_file_sink},
    connector_kind<sink_output>{"kafka", read_kafka_sink},
    connector_kind<sink_output>{"postgres", read_postgres_sink},
};

const auto& chosen_kind(job_table& table, const auto& kinds) {
  std::vector<std::string> keys;
  std::optional<std::size_t> chosen;
  for (const auto& kind : kinds) {
    if (table.has(kind.key)) {
      if (chosen) {
        table.place(kind.key).fail(
            fmt::format("it has both '{}' and '{}'; keep one", keys[*chosen], kind.key));
      }
      chosen = keys.size();
    }
    keys.emplace_back(kind.key);
  }
  if (!chosen) table.fail_without(keys, fmt::format("'{}'", fmt::join(keys, "' or '")));
  return kinds[*chosen];
}

} // namespace

source_input read_source_input(job_table& table, const job_surroundings& around) {
  return chosen_kind(table, source_kinds).read(table, around);
}

sink_output read_sink_output(job_table& table, const job_surroundings& around) {
  return chosen_kind(table, sink_kinds).read(table, around);
}

} // namespace weir
