#pragma once

// A mirror is a place for named entries. One of them, the head, is replaced atomically and says
// which others count. Those never change once they are written.

#include <weir/serialization/base/time.hpp>

#include <cstddef>
#include <cstdint>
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
  /// `incompatible_state`. Returns a number that no other run gets, or 0 if the medium itself
  /// drops what a fenced run puts.
  virtual std::uint64_t claim() = 0;

  /// No name may be used twice, since a put that has failed can take effect at any later time.
  virtual void put(const std::string& name, std::string_view bytes) = 0;

  /// Makes what was put durable, then replaces the head, and then frees the `dropped` entries.
  virtual void commit(std::string_view head, const entry_sizes& dropped) = 0;

  /// Right after a commit: frees what failures have left, which is all that is not `kept`.
  virtual void sweep(const entry_sizes& /*kept*/) {}
};

class checkpoint_mirror;

/// Tells standbys that the run which has claimed a mirror is alive. It only decides when another
/// run tries to claim it: no result depends on its times. One thread at a time may call.
class mirror_lease {
public:
  virtual ~mirror_lease() = default;

  /// The mirror for the run that keeps this lease. Its media share one claim, and get no other.
  [[nodiscard]] virtual std::shared_ptr<const checkpoint_mirror> mirror() const = 0;

  /// For a standby, now and then: claims the mirror if its lease is released, or has not been
  /// renewed for `term`, and returns whether it has. `now` is on a clock that never jumps.
  virtual bool seek(duration now, duration term) = 0;

  /// Whether the mirror has been claimed for this run, even if another has taken over since.
  [[nodiscard]] virtual bool claimed() const = 0;

  /// Once it is `claimed`. False means that another run has taken over.
  virtual bool renew() = 0;

  /// Lets a standby take over at once.
  virtual void release() = 0;
};

class checkpoint_mirror {
public:
  virtual ~checkpoint_mirror() = default;

  /// Alters nothing.
  [[nodiscard]] virtual std::unique_ptr<mirror_medium> open() const = 0;

  /// Null if it cannot have standbys.
  [[nodiscard]] virtual std::unique_ptr<mirror_lease> open_lease() const { return nullptr; }

  /// Whether workers can reach it too. Their media put and read entries without a claim.
  [[nodiscard]] virtual bool reaches_workers() const { return false; }
};

} // namespace weir
