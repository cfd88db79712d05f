#include <weir/runtime/frontends/cpp/files.hpp>

#include <weir/runtime/connectors/files/file_sink.hpp>
#include <weir/runtime/connectors/files/file_source.hpp>

namespace weir {

files::files(std::string path, file_options options)
    : path_{std::move(path)}, options_{std::move(options)} {}

std::shared_ptr<const source_connector> files::as_source(source_request& request) const {
  require_text_columns(request.name, request.rows.columns);
  const file_input input{path_, ".", options_, *request.files};
  request.rows.is_log = options_.format == file_format::debezium && !request.rows.key.empty();
  return input.connector(request.rows);
}

std::shared_ptr<const sink_connector> files::as_sink(const sink_request& request) const {
  require_text_columns(request.name, request.columns);
  return make_file_sink(path_, options_);
}

} // namespace weir
