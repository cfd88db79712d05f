#pragma once

#include <weir/runtime/command/input_survey.hpp>

namespace weir {

/// What `weir init --format sql` prints.
std::string first_script(const std::vector<surveyed_source>& sources, file_system& files);

} // namespace weir
