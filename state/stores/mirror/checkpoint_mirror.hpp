#pragma once

// A mirror is a place for named entries. One of them, the head, is replaced atomically and says
// which others count. Those never change once they are written.

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>

namespace weir {

inline constexpr const char* mirror_head = "head";

/// One run's access to a mirror. After any error it must be claimed again.
class mirror_medium {
public:
  using entry_visitor = std::function<void(const std::string& name, std::string_view bytes)>;
  using entry_sizes = std::map<std::string, std::size_t>;

  virtual ~mirror_medium() = default;

  /// What messages call it.
  [[nodiscard]] virtual std::string label() const = 0;

  /// Visits those of `names` that exist, in any order. Of several visits to one, the last counts.
  /// Throws if the mirror is absent rather than empty.
  virtual void read(std::set<std::string> names, const entry_visitor& visit) = 0;

  /// Comes before any change. From then on, a commit by whoever had the mirror before fails with
  /// `incompatible_state`.
  virtual void claim() = 0;

  virtual void put(const std::string& name, std::string_view bytes) = 0;

  /// Makes what was put durable, then replaces the head, and then frees the entries not `kept`.
  virtual void commit(std::string_view head, const entry_sizes& kept,
                      const entry_sizes& dropped) = 0;
};

class checkpoint_mirror {
public:
  virtual ~checkpoint_mirror() = default;

  /// Alters nothing.
  [[nodiscard]] virtual std::unique_ptr<mirror_medium> open() const = 0;
};

} // namespace weir
