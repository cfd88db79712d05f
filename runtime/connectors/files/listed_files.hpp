#pragma once

#include <weir/runtime/connectors/files/text_reader.hpp>

namespace weir {

struct listed_file {
  /// As messages and checkpoints spell it.
  std::string name;
  std::filesystem::path path;

  /// Set if it is a pipe.
  std::shared_ptr<stream_input> stream;

  /// When it was listed.
  std::uint64_t size = 0;

  [[nodiscard]] std::shared_ptr<raw_input> input(file_system& files,
                                                 disk_input::options how = {}) const;
};

/// A source of a fixed list of files, each read to its end. Only a pipe makes use of `follow`: it
/// may then bring new text after a restart, instead of the same again.
std::shared_ptr<const source_connector>
make_listed_source(std::vector<listed_file> files, text_reading how, const file_options& options);

} // namespace weir
