#pragma once

#include <weir/runtime/diagnosis/cause.hpp>

#include <string>
#include <vector>

namespace weir::diagnostics {

/// Rows, or other lines, under a short label.
struct exhibit {
  std::string label;
  std::vector<std::string> lines;
};

/// What is wrong with one source, operator or sink, and the evidence.
struct finding {
  cause kind = cause::unknown;

  /// Empty if no stage could be singled out.
  std::string stage;

  std::vector<std::string> sentences;
  std::vector<exhibit> exhibits;

  /// Empty for the usual one of its kind.
  std::string remedy;

  /// It gives other rows when nothing at all is varied.
  bool is_erratic = false;

  /// The text of the exception that the experiment has brought about, if any.
  std::string thrown;
};

/// A few lines from `Cause:` to `Remedy:`, each after a line break.
std::string to_string(const finding& found);

/// The first few lines of each exhibit, aligned, each after a line break.
std::string to_string(const std::vector<exhibit>& exhibits);

} // namespace weir::diagnostics
