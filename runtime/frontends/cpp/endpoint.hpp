#pragma once

// An endpoint is what `graph::source` and `stream::sink` are given: a shared pointer to a
// connector, or a copyable object that makes one whenever the graph is planned, by
//
//   std::shared_ptr<const source_connector> as_source(source_request&) const;
//   std::shared_ptr<const sink_connector> as_sink(const sink_request&) const;
//
// `as_sink` may instead be a template over `typed_sink_request<T>`. An endpoint or connector for
// one record type says so by `using record_type = T`, and then fits no stream of another.

#include <weir/actors/contracts/sink.hpp>
#include <weir/actors/contracts/source.hpp>
#include <weir/runtime/frontends/cpp/record.hpp>
#include <weir/serialization/text/row_format.hpp>

namespace weir {

struct source_request {
  std::string name;

  /// The endpoint may append columns, which records do not show, and may change the rest: a `key`
  /// makes the rows a changelog, and without a `time_column` they are a static table.
  row_format rows;

  file_system* files = nullptr;

  /// The graph is only being checked, and the connector will not be opened.
  bool checking = false;
};

struct sink_request {
  std::string name;
  schema columns;
};

template <class T>
struct typed_sink_request : sink_request {};

/// For endpoints that read or write text: throws `invalid_job` if the record has a vector.
void require_text_columns(const std::string& name, const schema& columns);

/// Calls `visit(const T&)` for each record that a sink without writers has to commit.
template <storable T, class Visit>
void for_each_record(const sink_transaction& transaction, Visit visit) {
  if (transaction.rows == 0) return;
  record_reader<T> read;
  transaction.for_each_batch([&](std::span<const record> rows) {
    for (const record& each : rows) visit(read(each.row()));
  });
}

template <storable T>
std::vector<T> records_of(const sink_transaction& transaction) {
  std::vector<T> records;
  records.reserve(transaction.rows);
  for_each_record<T>(transaction, [&](const T& value) { records.push_back(value); });
  return records;
}

namespace detail {

using source_factory = std::function<std::shared_ptr<const source_connector>(source_request&)>;
using sink_factory = std::function<std::shared_ptr<const sink_connector>(const sink_request&)>;

template <class Endpoint, class T>
constexpr bool carries() {
  if constexpr (is_a<Endpoint, std::shared_ptr>) {
    return carries<typename Endpoint::element_type, T>();
  } else if constexpr (requires { typename Endpoint::record_type; }) {
    return std::is_same_v<typename Endpoint::record_type, T>;
  } else {
    return true;
  }
}

template <class T, class Endpoint>
source_factory source_factory_of(Endpoint from) {
  static_assert(carries<Endpoint, T>(), "weir: this source yields records of another type");
  return [from = std::move(from)](source_request& request) {
    if constexpr (is_a<Endpoint, std::shared_ptr>) {
      return from;
    } else {
      return from.as_source(request);
    }
  };
}

template <class T, class Endpoint>
sink_factory sink_factory_of(Endpoint to) {
  static_assert(carries<Endpoint, T>(), "weir: this sink takes records of another type");
  return [to = std::move(to)](const sink_request& request) {
    if constexpr (is_a<Endpoint, std::shared_ptr>) {
      return to;
    } else {
      return to.as_sink(typed_sink_request<T>{request});
    }
  };
}

} // namespace detail
} // namespace weir
