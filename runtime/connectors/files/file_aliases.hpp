#pragma once

#include <functional>
#include <string>

namespace weir {

/// What messages and checkpoints call a source's files, and the way back to their names.
struct file_aliases {
  std::function<std::string(const std::string&)> alias_of = std::identity{};
  std::function<std::string(const std::string&)> name_of = std::identity{};
};

} // namespace weir
