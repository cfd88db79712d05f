#pragma once

// A job's columns come from a look at its inputs, which a worker may not have, or may see at
// another moment. So the coordinator notes what it has seen, and workers load the job from that.

#include <weir/runtime/frontends/job_file/connector_kinds.hpp>

#include <map>

namespace weir {

struct job_text;

class job_recipe {
public:
  /// One that takes notes.
  job_recipe() = default;

  /// One that answers from the notes in `encoded`, which also has the job file.
  job_recipe(const std::string& encoded, job_text& text);

  /// The input of a source, by `read_source_input` or from the notes.
  source_input input_of(job_table& table, const job_surroundings& around);

  [[nodiscard]] bool recalls() const { return recalls_; }

  /// Variables stay unexpanded in it.
  [[nodiscard]] std::string encode(const job_text& text) const;

private:
  using words = std::vector<std::string>;

  /// Answers by question. A question starts with the source's name.
  using notes = std::map<words, words>;

  source_input noting(const std::string& source, source_input real);
  source_input recalling(job_table& table, const job_surroundings& around) const;

  std::shared_ptr<notes> notes_ = std::make_shared<notes>();
  bool recalls_ = false;
};

} // namespace weir
