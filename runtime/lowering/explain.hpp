#pragma once

#include <weir/runtime/logical/node.hpp>

namespace weir {

/// The plan for people to read: a paragraph for each step, after those of its inputs.
std::string explain(const logical::job& job);

/// For each of the job's roots, those paragraphs of the whole plan that lead to it.
std::vector<std::string> explain_each_root(const logical::job& job);

} // namespace weir
