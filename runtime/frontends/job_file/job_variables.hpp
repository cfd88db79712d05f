#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

using variable_lookup = std::function<std::optional<std::string>(const std::string& name)>;

std::optional<std::string> environment_variable(const std::string& name);

/// Expands `${NAME}` and remembers the values, so that they can be kept out of what is shown.
class job_variables {
public:
  /// `$${` stands for `${`. Throws `invalid_job` if a variable is not set.
  std::string expand(std::string_view written, const variable_lookup& lookup);

  /// `text` with `${NAME}` in place of each value. A short value, which may well occur by chance,
  /// is replaced only where it is a whole word.
  [[nodiscard]] std::string conceal(std::string_view text) const;

  /// Undoes `conceal`.
  [[nodiscard]] std::string reveal(std::string_view text) const;

  [[nodiscard]] bool empty() const { return expansions_.empty(); }

private:
  struct expansion {
    std::string written;
    std::string value;
  };

  void remember(std::string_view written, const std::string& value);

  /// The longest value first, so that a part of it is not replaced instead.
  std::vector<expansion> expansions_;
};

} // namespace weir
