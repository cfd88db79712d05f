#include <weir/actors/expressions/kernels/row_kernel.hpp>
#include <weir/actors/expressions/library/library.hpp>
#include <weir/serialization/base/ascii.hpp>
#include <weir/serialization/text/strings.hpp>
#include <weir/serialization/text/value_parser.hpp>

#include <fmt/core.h>
#include <openssl/evp.h>

#include <algorithm>

namespace weir::library {
namespace {

const unsigned char* as_unsigned(text bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

template <const EVP_MD* (*Algorithm)()>
text digest_of(frame& call, text bytes) {
  char* start = call.memory->allocate(EVP_MAX_MD_SIZE);
  unsigned size = 0;
  if (EVP_Digest(bytes.data(), bytes.size(), reinterpret_cast<unsigned char*>(start), &size,
                 Algorithm(), nullptr) != 1)
    fail_row("could not compute the hash: OpenSSL does not allow that algorithm");
  return {start, size};
}

template <const EVP_MD* (*Algorithm)()>
kernel digesting() {
  return total([](frame& call, text bytes) { return digest_of<Algorithm>(call, bytes); });
}

void encode_hex(text bytes, byte_buffer& to) {
  for (const char byte : bytes) {
    to.push_back(hex_digits[static_cast<unsigned char>(byte) >> 4]);
    to.push_back(hex_digits[static_cast<unsigned char>(byte) & 15]);
  }
}

void encode_escapes(text bytes, byte_buffer& to) {
  for (const char byte : bytes) {
    const auto code = static_cast<unsigned char>(byte);
    if (code == 0 || code >= 0x80) {
      to.append(fmt::format("\\{:03o}", code));
    } else {
      if (byte == '\\') to.push_back(byte);
      to.push_back(byte);
    }
  }
}

/// In lines of 76 characters.
void encode_base64(text bytes, byte_buffer& to) {
  constexpr std::size_t bytes_per_line = 57;
  for (std::size_t place = 0; place < bytes.size(); place += bytes_per_line) {
    const text line = bytes.substr(place, bytes_per_line);
    char* out = to.room(2 * bytes_per_line);
    to.grow_to(out + EVP_EncodeBlock(reinterpret_cast<unsigned char*>(out), as_unsigned(line),
                                     static_cast<int>(line.size())));
    if (line.size() == bytes_per_line) to.push_back('\n');
  }
}

bool decode_base64(text written, byte_buffer& to) {
  std::string digits{written};
  std::erase_if(digits, is_ascii_space);
  const std::size_t padding = digits.size() - std::min(digits.find('='), digits.size());
  char* out = to.room(digits.size());
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(out), as_unsigned(digits),
                                   static_cast<int>(digits.size()));
  if (size < 0 || padding > 2 || (padding > 0 && !digits.ends_with('='))) return false;
  to.grow_to(out + size - padding);
  return true;
}

struct byte_encoding {
  explicit byte_encoding(text spelled) : name{ascii_lowered(spelled)} {
    if (name != "hex" && name != "base64" && name != "escape")
      fail_row(fmt::format("unrecognized encoding: \"{}\"", spelled));
    encode = name == "hex" ? encode_hex : name == "base64" ? encode_base64 : encode_escapes;
    decode = name == "hex" ? decode_hex : name == "base64" ? decode_base64 : decode_escapes;
  }

  std::string name;
  void (*encode)(text, byte_buffer&) = nullptr;
  bool (*decode)(text, byte_buffer&) = nullptr;
};

struct utf8_encoding {
  explicit utf8_encoding(text name) {
    if (!equal_ignoring_case(name, "utf8") && !equal_ignoring_case(name, "utf-8"))
      fail_row(fmt::format("the encoding \"{}\" is not supported; only UTF8 is", name));
  }
};

text bytes_between(text bytes, word start, word count) {
  if (count < 0) fail_row("negative substring length not allowed");
  const auto place = [&](word number) {
    return bytes.data() + std::clamp<word>(number - 1, 0, std::ssize(bytes));
  };
  return {place(start), place(start + count)};
}

} // namespace

table binary_functions() {
  const kernel md5 = total([](frame& f, text bytes) {
    encode_hex(digest_of<EVP_md5>(f, bytes), f.start());
    return f.keep();
  });
  return {
      {"md5(text) text", md5},
      {"md5(bytea) text", md5},
      {"sha224(bytea) bytea", digesting<EVP_sha224>()},
      {"sha256(bytea) bytea", digesting<EVP_sha256>()},
      {"sha384(bytea) bytea", digesting<EVP_sha384>()},
      {"sha512(bytea) bytea", digesting<EVP_sha512>()},
      {"length octet_length(bytea) int4", total([](text bytes) { return bytes.size(); })},
      {"substring substr(bytea, int4) bytea",
       total([](text bytes, word start) { return bytes_between(bytes, start, UINT32_MAX); })},
      {"substring substr(bytea, int4, int4) bytea", partial([](text bytes, word start, word count) {
         return bytes_between(bytes, start, count);
       })},
      {"position(bytea, bytea) int4",
       total([](text bytes, text part) { return bytes.find(part) + 1; })},
      {"get_byte(bytea, int4) int4", partial([](text bytes, word index) {
         if (index < 0 || index >= std::ssize(bytes))
           fail_row(
               fmt::format("index {} out of valid range, 0..{}", index, std::ssize(bytes) - 1));
         return as_unsigned(bytes)[index];
       })},
      {"encode(bytea, text) text", total([](frame& f, text bytes, const byte_encoding& as) {
         as.encode(bytes, f.start());
         return f.keep();
       })},
      {"decode(text, text) bytea", partial([](frame& f, text written, const byte_encoding& as) {
         if (!as.decode(written, f.start()))
           fail_row(fmt::format("invalid {} data: {}", as.name, excerpt(written)));
         return f.keep();
       })},
      {"convert_to(text, text) bytea",
       total([](text value, const utf8_encoding&) { return value; })},
      {"convert_from(bytea, text) text", partial([](text bytes, const utf8_encoding&) {
         if (!is_utf8(bytes) || bytes.find('\0') != text::npos)
           fail_row("invalid byte sequence for encoding \"UTF8\"");
         return bytes;
       })},
  };
}

} // namespace weir::library
