#pragma once

#include <weir/runtime/connectors/files/raw_input.hpp>
#include <weir/serialization/base/error.hpp>

namespace weir {

/// The input ends where its compression or encoding cannot. Its writer may not have finished.
class cut_off_input : public error {
public:
  explicit cut_off_input(const std::string& message) : error{errc::bad_input, message} {}
};

/// Throws `invalid_job` unless iconv knows this encoding, or it is empty.
void check_encoding(const std::string& name);

/// The UTF-8 text of a file, which may be compressed with gzip or Zstandard. A byte-order mark
/// overrules `encoding`, and with neither the file is UTF-8. Throws `bad_input` for damage.
class decoded_input {
public:
  decoded_input(std::shared_ptr<raw_input> raw, std::string encoding);
  ~decoded_input();
  decoded_input(const decoded_input&) = delete;
  decoded_input& operator=(const decoded_input&) = delete;

  /// As `input_stream::read`.
  std::optional<std::size_t> read(std::span<char> into, duration patience);

  /// Whether the text is known to be stored as it is.
  [[nodiscard]] bool is_plain() const;

  /// Goes on from `offset`, if it `is_plain`, and says whether it is.
  bool seek(std::uint64_t offset);

  /// About how much memory it holds once it has made that much text.
  [[nodiscard]] std::size_t footprint(std::uint64_t made) const;

private:
  class stored_bytes;
  stored_bytes* stored_;
  std::unique_ptr<input_stream> top_;
  std::string encoding_;
  bool knows_compression_ = false;
  bool knows_encoding_ = false;
  bool is_zstd_ = false;

  /// The first bytes, while they are being looked at.
  std::string start_;
};

} // namespace weir
