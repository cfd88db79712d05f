#pragma once

#include <weir/runtime/frontends/job_file/job_loader.hpp>
#include <weir/runtime/frontends/job_file/operator_types.hpp>

#include <map>
#include <set>

namespace weir {

/// Turns the tables of a job file, given in any order, into a logical plan. It orders the
/// operators, and traces each column that the job names back to the source that must read it.
class job_wiring {
public:
  void add(const job_table& table, job_source source);
  void add(const job_table& table, job_operator logic);
  void add(mention from, job_sink sink);

  logical::job build();

private:
  struct placed_operator {
    job_place place;
    job_operator logic;
  };

  struct fed_sink {
    job_input input;
    job_sink sink;
  };

  /// A stream and one of its columns.
  using stream_column = std::pair<std::string, std::string>;

  [[nodiscard]] logical::job make_nodes() const;

  /// The sink whose rejected rows these are: `NAME.bad`, or `sink.NAME.bad` if that is taken.
  [[nodiscard]] std::optional<std::string> sink_behind(const std::string& stream) const;

  void check_stream_exists(const mention& stream) const;
  void put_in_order(const std::string& name, std::vector<std::string>& path);

  job_source* source_behind(const std::string& stream);
  column_presence presence_in(const std::string& stream, const std::string& name);
  void search_behind(const std::string& stream, const std::string& name,
                     std::set<std::string>& visited);
  void keep_all_behind(const std::string& stream, std::set<std::string>& visited);
  void match_spellings(const placed_operator& merger);
  void trace_column(const std::string& stream, const mention& named);
  void want(const std::string& stream, const mention& wanted);
  void want_from_first(const job_operator& logic, const mention& wanted);

  std::map<std::string, job_source> sources_;
  std::map<std::string, placed_operator> operators_;
  std::vector<fed_sink> sinks_;

  /// The operators, each after its inputs.
  std::vector<std::string> order_;

  /// Without these, streams that part and meet again would be walked once for every path.
  std::map<stream_column, column_presence> presences_;
  std::set<std::pair<stream_column, column_use>> wanted_;
};

} // namespace weir
