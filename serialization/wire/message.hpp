#pragma once

// The boundary that Cap'n Proto's exceptions do not cross. For .cpp files only.

#include <weir/serialization/base/error.hpp>
#include <weir/serialization/wire/columns.hpp>

#include <capnp/message.h>
#include <capnp/serialize.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace weir::wire {

[[noreturn]] inline void refuse(std::string_view what, std::string_view why) {
  throw error{errc::damaged_state, std::string{what} + " is damaged: " + std::string{why}};
}

inline void check_version(std::string_view what, std::uint32_t version) {
  if (version == 0) refuse(what, "it has no format version");
  if (version <= format_version) return;
  throw error{errc::damaged_state, std::string{what} + " has format version " +
                                       std::to_string(version) + ", but this weir reads up to " +
                                       std::to_string(format_version) + "; use a newer weir"};
}

/// Returns `read(root)` for an 8-aligned message whose root has a `version`. Cap'n Proto validates
/// lazily, so `read` must finish decoding, and must fetch each list only once.
template <class Root, class Read>
auto read_message(std::string_view what, std::string_view message, Read read) {
  WEIR_ASSERT(reinterpret_cast<std::uintptr_t>(message.data()) % sizeof(capnp::word) == 0);
  if (message.empty() || message.size() % sizeof(capnp::word) != 0) refuse(what, "it is cut short");
  const kj::ArrayPtr<const capnp::word> words{reinterpret_cast<const capnp::word*>(message.data()),
                                              message.size() / sizeof(capnp::word)};
  try {
    // Pointers that overlap must not make a small message decode into a huge one.
    capnp::FlatArrayMessageReader reader{words, {.traversalLimitInWords = 2 * words.size()}};
    if (reader.getEnd() != words.end()) refuse(what, "bytes follow its end");
    const auto root = reader.getRoot<Root>();
    check_version(what, root.getVersion());
    return read(root);
  } catch (const kj::Exception& failure) {
    refuse(what, failure.getDescription().cStr());
  }
}

/// The same for a message of any alignment.
template <class Root, class Read>
auto read_unaligned(std::string_view what, std::string_view message, Read read) {
  byte_buffer aligned;
  aligned.append(message);
  return read_message<Root>(what, aligned.view(), read);
}

inline std::string_view view_of(capnp::Data::Reader data) {
  return {reinterpret_cast<const char*>(data.begin()), data.size()};
}

inline capnp::Data::Reader data_of(std::string_view bytes) {
  return {reinterpret_cast<const kj::byte*>(bytes.data()), bytes.size()};
}

inline std::string string_of(capnp::Text::Reader text) { return {text.begin(), text.size()}; }

inline capnp::Text::Reader text_of(const std::string& text) { return {text.c_str(), text.size()}; }

/// The flat form of a finished message.
inline std::string flatten(capnp::MessageBuilder& message) {
  std::string bytes(capnp::computeSerializedSizeInWords(message) * sizeof(capnp::word), '\0');
  kj::ArrayOutputStream stream{{reinterpret_cast<kj::byte*>(bytes.data()), bytes.size()}};
  capnp::writeMessage(stream, message);
  return bytes;
}

} // namespace weir::wire
