#pragma once

// A job's columns come from a look at its inputs, which a worker may not have, or may see at
// another moment. So the coordinator notes what it has seen, and workers load the job from that.

#include <weir/runtime/frontends/job_file/connector_kinds.hpp>

#include <map>

namespace weir {

struct job_text;

class input_notes {
public:
  /// One that takes notes.
  input_notes() = default;

  /// One that answers from the notes in `encoded`, which also has the job file.
  input_notes(const std::string& encoded, job_text& text);

  /// The input of a source, by `read_source_input` or from the notes.
  source_input input_of(job_table& table, const job_surroundings& around);

  /// What `look` finds, or what it found on the coordinator. A question starts with a source's
  /// name.
  std::vector<std::string> answer(const std::vector<std::string>& question,
                                  const std::function<std::vector<std::string>()>& look);

  [[nodiscard]] bool recalls() const { return recalls_; }

  /// The job's bundle: its text, with variables unexpanded, and the notes.
  [[nodiscard]] std::string encode(const job_text& text) const;

private:
  using words = std::vector<std::string>;

  /// Answers by question.
  using notes = std::map<words, words>;

  source_input noting(const std::string& source, source_input real);
  source_input recalling(job_table& table, const job_surroundings& around) const;

  std::shared_ptr<notes> notes_ = std::make_shared<notes>();
  bool recalls_ = false;
};

} // namespace weir
