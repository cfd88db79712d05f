#pragma once

#include <weir/runtime/connectors/files/raw_input.hpp>

namespace weir {

/// The UTF-8 text of a file that may be compressed with gzip or Zstandard, and may be UTF-16. It
/// goes by the first bytes, not by the name. Throws `bad_input` for damaged compression.
class decoded_input {
public:
  explicit decoded_input(std::shared_ptr<raw_input> raw);
  ~decoded_input();
  decoded_input(const decoded_input&) = delete;
  decoded_input& operator=(const decoded_input&) = delete;

  /// As `input_stream::read`.
  std::optional<std::size_t> read(std::span<char> into, duration patience);

  /// Goes on from `offset`, if the text is stored as it is, and says whether it is.
  bool seek(std::uint64_t offset);

private:
  class stored_bytes;
  stored_bytes* stored_;
  std::unique_ptr<input_stream> top_;
  bool knows_compression_ = false;
  bool knows_encoding_ = false;

  /// The first bytes, while they are being looked at.
  std::string start_;
};

} // namespace weir
