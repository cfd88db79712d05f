#pragma once

#include <weir/actors/operators/process/process_scope.hpp>
#include <weir/serialization/rows/projection.hpp>
#include <weir/state/checkpoints/checkpoint.hpp>

#include <map>

namespace weir {

/// The states that a user's operator has used, and every layout that their values have had. A value
/// names its layout, and is brought up to date when it is read, so a struct may gain or lose
/// fields. Ids are hashes, so that instances agree on them without talking.
class state_catalog {
public:
  struct entry {
    /// Never 0, which is left to the operator.
    std::uint32_t id = 0;
    std::uint32_t layout = 0;
    detail::state_kind kind = detail::state_kind::value;
    schema (*columns)() = nullptr;

    /// The object that has the name now. The pointer only spares locking.
    std::weak_ptr<const detail::state_declaration> owner;
    const detail::state_declaration* last_used = nullptr;

    /// Layouts that have been judged against their successors, the newest last.
    std::vector<std::uint32_t> history;
    std::map<std::uint32_t, projection> upgrades;
  };

  /// Throws if the name was used for another kind of state, or is that of two at once.
  entry& find(const detail::state_declaration& state);

  /// `value`, which was written with `layout`, in the layout of `state`. Valid until the next call.
  row_view upgraded(const detail::state_declaration& state, std::uint32_t layout, row_view value);

  /// Calls `visit` with the id of each state that has been used in this run.
  void for_each_id(const std::function<void(std::uint32_t)>& visit) const;

  static std::uint32_t id_of(std::string_view text);

  void save(snapshot& to) const;
  void restore(const snapshot& from);

private:
  void declare(const detail::state_declaration& state, entry& known);

  std::map<std::string, entry, std::less<>> states_;

  /// A row with the name and type of each column.
  std::map<std::uint32_t, std::string> layouts_;
  byte_buffer upgraded_;
};

} // namespace weir
