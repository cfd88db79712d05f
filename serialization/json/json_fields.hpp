#pragma once

#include <weir/serialization/rows/row.hpp>

#include <functional>
#include <memory>
#include <span>
#include <string>

namespace weir {

/// A document that nests deeper is bad.
inline constexpr std::size_t deepest_json = 128;

struct json_path {
  /// `user.id` is the field `id` of the object `user`, or a field of that very name.
  std::string name;

  /// Where its value goes. Paths may share a slot.
  std::size_t slot = 0;
};

/// Picks fields out of JSON objects, and validates all the rest of each. Strings become text cells
/// and other values JSON cells, as written. Of two fields with one name the last counts.
class json_fields {
public:
  /// Is told the path of the enclosing object, such as "" or "user.", a field's name, and whether
  /// it is null. Returns whether documents of the same shape may pass without its hearing of them.
  using other_field =
      std::function<bool(std::string_view within, std::string_view name, bool is_null)>;

  /// `on_other` hears of the fields that no path names, in objects that some path leads into. It
  /// may do so for a document that then turns out not to be valid.
  json_fields(std::span<const json_path> paths, other_field on_other);
  ~json_fields();
  json_fields(const json_fields&) = delete;
  json_fields& operator=(const json_fields&) = delete;

  /// Reads a document that has `text_padding`. If it is no valid object, `problem` says why.
  bool read(std::string_view document);

  /// By slot, with `text_padding`, until the next `read`. A missing field is null.
  [[nodiscard]] std::span<const cell> values() const { return values_; }

  /// Whether any document so far had this field, even as null.
  [[nodiscard]] bool was_seen(std::size_t slot) const;

  [[nodiscard]] const std::string& problem() const { return problem_; }

private:
  class walker;
  std::vector<cell> values_;
  std::string problem_;
  std::unique_ptr<walker> walker_;
};

} // namespace weir
