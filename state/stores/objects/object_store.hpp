#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

/// Named bytes that several machines share: a bucket's prefix, or a folder. What a call has done is
/// durable, and seen by every later call of anyone. A call that throws may still take effect, also
/// much later. One thread at a time may call.
class object_store {
public:
  virtual ~object_store() = default;

  /// What messages call it. It holds no secret.
  [[nodiscard]] virtual std::string label() const = 0;

  /// Nothing if there is no such object. Throws if the store itself is absent.
  virtual std::optional<std::string> get(const std::string& name) = 0;

  /// Replaces the object as a whole.
  virtual void put(const std::string& name, std::string_view bytes) = 0;

  /// Makes the object unless it exists. Of several callers at most one gets true. False may also
  /// mean that an earlier try of this very call has made it.
  virtual bool create(const std::string& name, std::string_view bytes) = 0;

  /// The names that start with `prefix`. A long listing may miss what comes or goes meanwhile.
  virtual std::vector<std::string> list(const std::string& prefix) = 0;

  /// Also succeeds if there is no such object.
  virtual void remove(const std::string& name) = 0;

  /// In any order. A store overrides it if it can remove many in one request.
  virtual void remove_all(const std::vector<std::string>& names) {
    for (const std::string& name : names) remove(name);
  }
};

} // namespace weir
