#pragma once

#include <weir/runtime/connectors/files/file_options.hpp>
#include <weir/runtime/frontends/cpp/endpoint.hpp>

namespace weir {

/// CSV or JSON Lines. A source reads a file, a glob or `-`; a sink writes a folder of parts, one
/// file, or `-`. Relative paths start at the working directory.
class files {
public:
  explicit files(std::string path, file_options options = {});

  [[nodiscard]] std::shared_ptr<const source_connector> as_source(source_request& request) const;
  [[nodiscard]] std::shared_ptr<const sink_connector> as_sink(const sink_request& request) const;

private:
  std::string path_;
  file_options options_;
};

} // namespace weir
