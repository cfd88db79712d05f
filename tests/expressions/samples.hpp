#pragma once

#include <weir/serialization/types/data_type.hpp>

#include <random>
#include <string>
#include <vector>

namespace weir::test {

/// Every type of SQL, and a few with modifiers.
const std::vector<data_type>& sample_types();

/// Seeded texts of values, ordinary and extreme, in many of the forms that PostgreSQL reads.
class sampler {
public:
  explicit sampler(unsigned seed) : random_{seed} {}

  std::size_t below(std::size_t bound) { return random_() % bound; }

  template <class T>
  const T& one_of(const std::vector<T>& choices) {
    return choices[below(choices.size())];
  }

  /// One of the parts of `choices`, which `¦` separates.
  std::string pick(std::string_view choices);

  std::string value_of(const data_type& type);

  /// The same, but it suits that argument of that function, such as a pattern or a zone.
  std::string argument_of(const std::string& function, std::size_t index,
                          const std::vector<data_type>& types);

private:
  std::string digits(std::size_t most);

  std::mt19937 random_;
};

} // namespace weir::test
