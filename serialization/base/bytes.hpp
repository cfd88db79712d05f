#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

namespace weir {

/// Reads a `T` from memory of any alignment.
template <class T>
T load(const char* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store(char* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

template <class T>
std::string_view bytes_of(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

namespace detail {

/// Not a lambda: g++ calls one, and the captures that it puts on the stack stall every copy.
template <std::size_t Width>
[[gnu::always_inline]] inline void copy_both_ends(const char* from, std::size_t size, char* to) {
  std::memcpy(to, from, Width);
  std::memcpy(to + size - Width, from + size - Width, Width);
}

} // namespace detail

/// Copies bytes that are usually few, without a call for those, and returns where they end.
[[gnu::always_inline]] inline char* copy_short(std::string_view bytes, char* to) {
  const std::size_t size = bytes.size();
  if (size > 64) {
    std::memcpy(to, bytes.data(), size);
  } else if (size >= 32) {
    detail::copy_both_ends<32>(bytes.data(), size, to);
  } else if (size >= 16) {
    detail::copy_both_ends<16>(bytes.data(), size, to);
  } else if (size >= 8) {
    detail::copy_both_ends<8>(bytes.data(), size, to);
  } else if (size >= 4) {
    detail::copy_both_ends<4>(bytes.data(), size, to);
  } else if (size > 0) {
    to[0] = bytes[0];
    to[size / 2] = bytes[size / 2];
    to[size - 1] = bytes[size - 1];
  }
  return to + size;
}

/// Compares bytes that are usually few, without a call for those.
inline bool equal_short(std::string_view one, std::string_view other) {
  const std::size_t size = one.size();
  if (size != other.size()) return false;
  const auto both_ends = [&]<class Word>(Word /*unused*/) {
    const std::size_t last = size - sizeof(Word);
    return ((load<Word>(one.data()) ^ load<Word>(other.data())) |
            (load<Word>(one.data() + last) ^ load<Word>(other.data() + last))) == 0;
  };
  if (size > 16) return one == other;
  if (size >= 8) return both_ends(std::uint64_t{});
  if (size >= 4) return both_ends(std::uint32_t{});
  if (size >= 2) return both_ends(std::uint16_t{});
  return size == 0 || one[0] == other[0];
}

/// Immutable bytes, and whatever keeps them alive. Copies share them.
struct shared_bytes {
  std::string_view view;
  std::shared_ptr<const void> owner;
};

/// A growing run of bytes that, unlike `std::string`, does not clear the room it hands out.
/// Its start is aligned for any scalar.
class byte_buffer {
public:
  byte_buffer() = default;
  ~byte_buffer() = default;
  byte_buffer(const byte_buffer&) = delete;
  byte_buffer& operator=(const byte_buffer&) = delete;

  byte_buffer(byte_buffer&& other) noexcept { *this = std::move(other); }

  byte_buffer& operator=(byte_buffer&& other) noexcept {
    data_ = std::move(other.data_);
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, 0);
    return *this;
  }

  [[nodiscard]] const char* data() const { return data_.get(); }
  [[nodiscard]] char* data() { return data_.get(); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::string_view view() const { return {data_.get(), size_}; }

  /// Where up to `bytes` more may be written. `grow_to` then keeps what was.
  char* room(std::size_t bytes) {
    if (capacity_ - size_ < bytes) [[unlikely]] {
      reallocate(size_ + bytes);
    }
    return data_.get() + size_;
  }

  void grow_to(const char* end) { size_ = static_cast<std::size_t>(end - data_.get()); }

  void append(std::string_view bytes) {
    copy_short(bytes, room(bytes.size()));
    size_ += bytes.size();
  }

  void push_back(char byte) {
    *room(1) = byte;
    ++size_;
  }

  void truncate(std::size_t size) { size_ = size; }
  void clear() { size_ = 0; }

  /// Gives the bytes away without copying them, and leaves the buffer empty.
  shared_bytes share();

private:
  void reallocate(std::size_t least);

  std::unique_ptr<char[]> data_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

} // namespace weir
