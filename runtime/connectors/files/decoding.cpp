#include <weir/runtime/connectors/files/decoding.hpp>

#include <weir/serialization/text/strings.hpp>

#include <boost/iostreams/filter/zlib.hpp>
#include <boost/iostreams/filter/zstd.hpp>

#include <array>
#include <cerrno>
#include <utility>

#include <iconv.h>

namespace weir {
namespace {

/// Turns the bytes of the stream below it into others, as they come. Boost's streams cannot do that
/// for a pipe or a file that is still growing, so their filters are driven from here.
class decoding_stage : public input_stream {
public:
  decoding_stage(std::unique_ptr<input_stream> below, std::string start)
      : below_{std::move(below)}, input_{std::move(start)} {}

  std::optional<std::size_t> read(std::span<char> into, duration patience) final {
    while (!ended_) {
      std::string_view rest = std::string_view{input_}.substr(used_);
      const std::size_t made = rest.empty() ? 0 : decode_or_explain(rest, into);
      const std::size_t used_before = std::exchange(used_, input_.size() - rest.size());
      if (made > 0) return made;
      if (used_ != used_before) continue;

      input_.erase(0, std::exchange(used_, 0));
      const std::size_t kept = input_.size();
      input_.resize(kept + step);
      const std::optional<std::size_t> count = below_->read({input_.data() + kept, step}, patience);
      input_.resize(kept + count.value_or(0));
      if (!count && (kept > 0 || !is_whole())) {
        throw cut_off_input{"the file is cut off; copy or compress it again"};
      }
      if (count == 0U) return 0;
      ended_ = !count;
    }
    return std::nullopt;
  }

private:
  static constexpr std::size_t step = 16'384;

  /// Takes what it can use off `input`, and returns how many bytes it made.
  virtual std::size_t decode(std::string_view& input, std::span<char> into) = 0;

  /// Whether the input may end here.
  virtual bool is_whole() { return true; }

  std::size_t decode_or_explain(std::string_view& input, std::span<char> into) {
    try {
      return decode(input, into);
    } catch (const std::ios_base::failure&) {
      throw error{errc::bad_input, "the compressed data is damaged; copy or compress it again"};
    }
  }

  std::unique_ptr<input_stream> below_;
  std::string input_;
  std::size_t used_ = 0;
  bool ended_ = false;
};

struct filter_step {
  std::size_t made = 0;
  bool goes_on = false;
};

template <class Decompressor>
filter_step run_filter(Decompressor& unpacker, std::string_view& input, std::span<char> into) {
  const char* next = input.data();
  char* out = into.data();
  const bool goes_on =
      unpacker.filter().filter(next, next + input.size(), out, out + into.size(), false);
  input.remove_prefix(static_cast<std::size_t>(next - input.data()));
  return {static_cast<std::size_t>(out - into.data()), goes_on};
}

class gzip_stage final : public decoding_stage {
public:
  using decoding_stage::decoding_stage;

private:
  /// Has zlib read each member's header and verify its checksum.
  static constexpr int gzip_window = 15 + 16;

  std::size_t decode(std::string_view& input, std::span<char> into) override {
    // Zeros may pad the file after a member.
    while (!within_member_ && input.starts_with('\0')) input.remove_prefix(1);
    if (input.empty()) return 0;
    const filter_step done = run_filter(unpacker_, input, into);
    within_member_ = done.goes_on;
    if (!within_member_) unpacker_.filter().close();
    return done.made;
  }

  bool is_whole() override { return !within_member_; }

  boost::iostreams::zlib_decompressor unpacker_{gzip_window};
  bool within_member_ = false;
};

class zstd_stage final : public decoding_stage {
public:
  using decoding_stage::decoding_stage;

private:
  std::size_t decode(std::string_view& input, std::span<char> into) override {
    return run_filter(unpacker_, input, into).made;
  }

  /// The filter does not tell where frames end, but only after one can it read another.
  bool is_whole() override {
    std::string_view frame_of_x{"\x28\xB5\x2F\xFD\x20\x01\x09\0\0x", 10};
    std::array<char, 16> text{};
    try {
      return decode(frame_of_x, text) == 1 && text[0] == 'x' && frame_of_x.empty();
    } catch (const std::ios_base::failure&) {
      return false;
    }
  }

  boost::iostreams::zstd_decompressor unpacker_;
};

using converter_handle = std::unique_ptr<void, decltype(&iconv_close)>;

converter_handle open_converter(const std::string& encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(opened) != -1) return {opened, &iconv_close};
  throw error{errc::invalid_job, "unknown encoding '" + encoding +
                                     "'; `iconv --list` has the names, such as windows-1252"};
}

class charset_stage final : public decoding_stage {
public:
  charset_stage(std::unique_ptr<input_stream> below, std::string start, const std::string& encoding)
      : decoding_stage{std::move(below), std::move(start)}, converter_{open_converter(encoding)},
        unit_{folded(encoding).starts_with("utf-16") ? 2U : 1U} {}

private:
  std::size_t decode(std::string_view& input, std::span<char> into) override {
    char* next = const_cast<char*>(input.data());
    std::size_t left = input.size();
    char* out = into.data();
    std::size_t room = into.size();
    const bool stopped = iconv(converter_.get(), &next, &left, &out, &room) == SIZE_MAX;
    if (stopped && errno == EILSEQ && room > 0 && left >= unit_) {
      // A byte that is not UTF-8 takes the place of what is no character, and costs only its row.
      *out++ = '\xFF';
      left -= unit_;
    }
    input.remove_prefix(input.size() - left);
    return static_cast<std::size_t>(out - into.data());
  }

  converter_handle converter_;
  std::size_t unit_;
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

void check_encoding(const std::string& name) {
  if (!name.empty()) open_converter(name);
}

decoded_input::decoded_input(std::shared_ptr<raw_input> raw, std::string encoding)
    : stored_{new stored_bytes{std::move(raw)}}, top_{stored_}, encoding_{std::move(encoding)} {}

decoded_input::~decoded_input() = default;

std::optional<std::size_t> decoded_input::read(std::span<char> into, duration patience) {
  if (!knows_compression_) {
    if (!gather_start(*top_, start_, patience)) return 0;
    if (start_.starts_with("\x1F\x8B")) {
      top_ = std::make_unique<gzip_stage>(std::move(top_), std::exchange(start_, {}));
    } else if (start_.starts_with("\x28\xB5\x2F\xFD") || start_.starts_with("P*M\x18")) {
      top_ = std::make_unique<zstd_stage>(std::move(top_), std::exchange(start_, {}));
      is_zstd_ = true;
    }
    knows_compression_ = true;
  }
  if (!knows_encoding_) {
    if (!gather_start(*top_, start_, patience)) return 0;
    if (start_.starts_with("\xFF\xFE")) encoding_ = "UTF-16LE";
    if (start_.starts_with("\xFE\xFF")) encoding_ = "UTF-16BE";
    if (!encoding_.empty() && !start_.starts_with("\xEF\xBB\xBF")) {
      top_ = std::make_unique<charset_stage>(std::move(top_), std::exchange(start_, {}), encoding_);
    }
    knows_encoding_ = true;
  }
  if (start_.empty()) return top_->read(into, patience);
  const std::size_t count = start_.copy(into.data(), into.size());
  start_.erase(0, count);
  return count;
}

bool decoded_input::is_plain() const { return knows_encoding_ && top_.get() == stored_; }

std::size_t decoded_input::footprint(std::uint64_t made) const {
  // Zstandard keeps a window of the text, which is this large at the usual levels.
  constexpr std::uint64_t zstd_window = 8 << 20;
  if (is_zstd_) return (384 << 10) + std::min(made, zstd_window);
  return is_plain() ? 0 : 80 << 10;
}

bool decoded_input::seek(std::uint64_t offset) {
  if (!is_plain()) return false;
  start_.clear();
  stored_->seek(offset);
  return true;
}

} // namespace weir
