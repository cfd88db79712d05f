#include <weir/runtime/connectors/files/decoding.hpp>

#include <weir/serialization/base/error.hpp>

#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <utility>

namespace weir {
namespace {

/// Turns the bytes of the stream below it into others.
class decoding_stage : public input_stream {
public:
  decoding_stage(std::unique_ptr<input_stream> below, std::string start)
      : below_{std::move(below)}, input_{std::move(start)} {}

  std::optional<std::size_t> read(std::span<char> into, duration patience) final {
    for (;;) {
      std::string_view rest = std::string_view{input_}.substr(used_);
      const std::size_t made = decode(rest, into);
      const std::size_t used_before = std::exchange(used_, input_.size() - rest.size());
      if (made > 0) return made;
      if (used_ != used_before) continue;

      input_.erase(0, std::exchange(used_, 0));
      const std::size_t kept = input_.size();
      input_.resize(kept + step);
      const std::optional<std::size_t> count = below_->read({input_.data() + kept, step}, patience);
      input_.resize(kept + count.value_or(0));
      if (!count && (kept > 0 || !is_whole())) {
        throw error{errc::bad_input, "the file is cut off; copy or compress it again"};
      }
      if (count.value_or(0) == 0) return count;
    }
  }

private:
  static constexpr std::size_t step = 16'384;

  /// Takes what it can use off `input`, and returns how many bytes it made.
  virtual std::size_t decode(std::string_view& input, std::span<char> into) = 0;

  /// Whether the input may end here.
  [[nodiscard]] virtual bool is_whole() const { return true; }

  std::unique_ptr<input_stream> below_;
  std::string input_;
  std::size_t used_ = 0;
};

class gzip_stage final : public decoding_stage {
public:
  gzip_stage(std::unique_ptr<input_stream> below, std::string start)
      : decoding_stage{std::move(below), std::move(start)} {
    constexpr int gzip_header = 16;
    if (inflateInit2(&stream_, MAX_WBITS + gzip_header) != Z_OK) throw std::bad_alloc{};
  }
  ~gzip_stage() override { inflateEnd(&stream_); }
  gzip_stage(const gzip_stage&) = delete;
  gzip_stage& operator=(const gzip_stage&) = delete;

private:
  std::size_t decode(std::string_view& input, std::span<char> into) override {
    if (between_members_) {
      input.remove_prefix(std::min(input.find_first_not_of('\0'), input.size()));
      if (input.empty()) return 0;
      inflateReset(&stream_);
    }
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
    stream_.avail_in = static_cast<uInt>(input.size());
    stream_.next_out = reinterpret_cast<Bytef*>(into.data());
    stream_.avail_out = static_cast<uInt>(into.size());
    const int result = inflate(&stream_, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR) {
      throw error{errc::bad_input, std::string{"the gzip data is damaged: "} +
                                       (stream_.msg != nullptr ? stream_.msg : zError(result))};
    }
    between_members_ = result == Z_STREAM_END;
    input.remove_prefix(input.size() - stream_.avail_in);
    return into.size() - stream_.avail_out;
  }

  [[nodiscard]] bool is_whole() const override { return between_members_; }

  z_stream stream_{};
  bool between_members_ = false;
};

class zstd_stage final : public decoding_stage {
public:
  using decoding_stage::decoding_stage;

private:
  std::size_t decode(std::string_view& input, std::span<char> into) override {
    if (!context_) throw std::bad_alloc{};
    if (between_frames_ && input.empty()) return 0;
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{into.data(), into.size(), 0};
    const std::size_t result = ZSTD_decompressStream(context_.get(), &to, &from);
    if (ZSTD_isError(result) != 0) {
      throw error{errc::bad_input,
                  std::string{"the Zstandard data is damaged: "} + ZSTD_getErrorName(result)};
    }
    between_frames_ = result == 0;
    input.remove_prefix(from.pos);
    return to.pos;
  }

  [[nodiscard]] bool is_whole() const override { return between_frames_; }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  bool between_frames_ = false;
};

/// A lone surrogate comes out as three bytes that are not UTF-8, which costs only its own row.
class utf16_stage final : public decoding_stage {
public:
  utf16_stage(std::unique_ptr<input_stream> below, std::string start, bool big_endian)
      : decoding_stage{std::move(below), std::move(start)}, high_{big_endian ? 0U : 1U} {}

private:
  std::size_t decode(std::string_view& input, std::span<char> into) override {
    const auto unit = [&](std::size_t at) {
      return unsigned{static_cast<unsigned char>(input[at + high_])} << 8U |
             static_cast<unsigned char>(input[at + 1 - high_]);
    };
    std::size_t made = 0;
    while (input.size() >= 2 && into.size() - made >= 4) {
      unsigned code = unit(0);
      const bool opens_pair = (code & 0xFC00U) == 0xD800;
      if (opens_pair && input.size() < 4) break;
      if (opens_pair && (unit(2) & 0xFC00U) == 0xDC00) {
        code = 0x10000 + ((code & 0x3FFU) << 10U | (unit(2) & 0x3FFU));
        input.remove_prefix(2);
      }
      input.remove_prefix(2);
      constexpr std::array<unsigned, 3> limits{0x80, 0x800, 0x10000};
      constexpr std::array<unsigned, 4> leads{0, 0xC0, 0xE0, 0xF0};
      auto rest = static_cast<std::size_t>(std::upper_bound(limits.begin(), limits.end(), code) -
                                           limits.begin());
      into[made++] = static_cast<char>(leads[rest] | code >> (6 * rest));
      while (rest-- > 0) into[made++] = static_cast<char>(0x80U | (code >> (6 * rest) & 0x3FU));
    }
    return made;
  }

  std::size_t high_;
};

/// Reads until `start` is long enough to tell what it starts, and says whether it is.
bool gather_start(input_stream& from, std::string& start, duration patience) {
  constexpr std::size_t enough = 4;
  while (start.size() < enough && !start.ends_with('\n')) {
    std::array<char, enough> bytes;
    const std::optional<std::size_t> count = from.read(bytes, patience);
    if (!count) break;
    if (*count == 0) return false;
    start.append(bytes.data(), *count);
  }
  return true;
}

} // namespace

class decoded_input::stored_bytes final : public input_stream {
public:
  explicit stored_bytes(std::shared_ptr<raw_input> raw) : raw_{std::move(raw)} {}

  std::optional<std::size_t> read(std::span<char> into, duration patience) override {
    const std::optional<std::size_t> count = raw_->read(offset_, into, patience);
    offset_ += count.value_or(0);
    return count;
  }

  void seek(std::uint64_t offset) { offset_ = offset; }

private:
  std::shared_ptr<raw_input> raw_;
  std::uint64_t offset_ = 0;
};

decoded_input::decoded_input(std::shared_ptr<raw_input> raw)
    : stored_{new stored_bytes{std::move(raw)}}, top_{stored_} {}

decoded_input::~decoded_input() = default;

std::optional<std::size_t> decoded_input::read(std::span<char> into, duration patience) {
  if (!knows_compression_) {
    if (!gather_start(*top_, start_, patience)) return 0;
    if (start_.starts_with("\x1F\x8B")) {
      top_ = std::make_unique<gzip_stage>(std::move(top_), std::exchange(start_, {}));
    } else if (start_.starts_with("\x28\xB5\x2F\xFD") || start_.starts_with("P*M\x18")) {
      top_ = std::make_unique<zstd_stage>(std::move(top_), std::exchange(start_, {}));
    }
    knows_compression_ = true;
  }
  if (!knows_encoding_) {
    if (!gather_start(*top_, start_, patience)) return 0;
    // Without a byte-order mark, UTF-16 shows in the zero half of its first letter.
    const bool unmarked = start_.size() >= 2 && (start_[0] == '\0') != (start_[1] == '\0');
    if (unmarked || start_.starts_with("\xFF\xFE") || start_.starts_with("\xFE\xFF")) {
      const bool big_endian = unmarked ? start_[0] == '\0' : start_[0] == '\xFE';
      top_ = std::make_unique<utf16_stage>(std::move(top_), std::exchange(start_, {}), big_endian);
    }
    knows_encoding_ = true;
  }
  if (start_.empty()) return top_->read(into, patience);
  const std::size_t count = start_.copy(into.data(), into.size());
  start_.erase(0, count);
  return count;
}

bool decoded_input::seek(std::uint64_t offset) {
  if (!knows_encoding_ || top_.get() != stored_) return false;
  start_.clear();
  stored_->seek(offset);
  return true;
}

} // namespace weir
