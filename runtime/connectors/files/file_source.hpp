#pragma once

#include <weir/actors/contracts/source.hpp>
#include <weir/runtime/connectors/files/file_aliases.hpp>
#include <weir/runtime/connectors/files/file_options.hpp>
#include <weir/serialization/text/row_format.hpp>

#include <filesystem>

namespace weir {

/// The files of one source, looked at before a plan is built. Standard input can be read only once,
/// so what looking consumes of it is kept for the connector.
class file_input {
public:
  /// `path` is a file, a glob or `-`, and starts at `folder` if it is relative. Messages use
  /// `path`. Throws `invalid_job` if nothing matches and the source does not follow.
  file_input(const std::string& path, const std::filesystem::path& folder, file_options options,
             file_system& files);

  /// Changes what messages and checkpoints call the files.
  void rename_files(file_aliases aliases);

  /// Whether reading it uses it up, as with a pipe.
  [[nodiscard]] bool is_read_once() const;

  [[nodiscard]] file_format format() const;

  /// The columns that the files offer, in order. One that equals a name in `named` but for case and
  /// padding is spelled as there; a nested JSON path in `named` is listed if the sample has it.
  [[nodiscard]] std::vector<std::string> columns(std::span<const std::string> named) const;

  [[nodiscard]] std::shared_ptr<const source_connector> connector(row_format rows) const;

private:
  struct listing;
  std::shared_ptr<listing> listing_;
};

} // namespace weir
