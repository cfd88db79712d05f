#include <weir/runtime/frontends/job_file/input_notes.hpp>

#include <weir/runtime/frontends/job_file/job_file.hpp>

namespace weir {
namespace {

/// Stands in on a worker for a source that only the coordinator reads.
class distant_source final : public source_connector {
public:
  explicit distant_source(bool endless) : endless_{endless} {}

  [[nodiscard]] bool endless() const override { return endless_; }

  [[nodiscard]] std::unique_ptr<source_reader>
  open(const connector_context& context,
       std::span<const partition_position> /*stored*/) const override {
    throw error{errc::internal, "'" + context.name + "' can only be read beside the coordinator"};
  }

private:
  bool endless_;
};

std::vector<std::string>
noted_answer(const std::map<std::vector<std::string>, std::vector<std::string>>& notes,
             const std::vector<std::string>& question) {
  const auto found = notes.find(question);
  if (found != notes.end()) return found->second;
  throw error{errc::invalid_job, "source '" + question.at(0) +
                                     "' is not set up as on the coordinator; are the job's "
                                     "variables the same there?"};
}

std::vector<std::string> columns_question(const std::string& source,
                                          std::span<const std::string> named) {
  std::vector<std::string> question{source, "columns"};
  question.insert(question.end(), named.begin(), named.end());
  return question;
}

std::vector<std::string> yes_or_no(bool answer) { return {answer ? "yes" : "no"}; }

std::string row_of_words(const std::vector<std::string>& words) {
  byte_buffer row;
  for (const std::string& each : words) row_writer{row}.text(each);
  return std::string{row.view()};
}

std::vector<std::string> words_of_row(std::string_view row) {
  if (!is_valid_row(row)) throw error{errc::damaged_state, "the job has arrived damaged"};
  std::vector<std::string> words;
  for (cell_reader cells{row}; !cells.done();) words.emplace_back(cells.next().bytes);
  return words;
}

} // namespace

input_notes::input_notes(const std::string& encoded, job_text& text) : recalls_{true} {
  const words parts = words_of_row(encoded);
  if (parts.size() < 2) {
    throw error{errc::invalid_job, "the coordinator's job is compiled into its program; start that "
                                   "program with `worker --join`"};
  }
  text = {parts[0], parts[1]};
  for (std::size_t index = 2; index + 1 < parts.size(); index += 2)
    (*notes_)[words_of_row(parts[index])] = words_of_row(parts[index + 1]);
}

std::string input_notes::encode(const job_text& text) const {
  words parts{text.content, std::filesystem::absolute(text.path)};
  for (const auto& [question, answer] : *notes_) {
    parts.push_back(row_of_words(question));
    parts.push_back(row_of_words(answer));
  }
  return row_of_words(parts);
}

source_input input_notes::input_of(job_table& table, const job_surroundings& around) {
  return recalls_ ? recalling(table, around)
                  : noting(table.name(), read_source_input(table, around));
}

std::vector<std::string> input_notes::answer(const words& question,
                                             const std::function<words()>& look) {
  if (!recalls_ && !notes_->contains(question)) notes_->emplace(question, look());
  return noted_answer(*notes_, question);
}

source_input input_notes::noting(const std::string& source, source_input real) {
  (*notes_)[{source, "open_ended"}] = yes_or_no(real.open_ended);
  (*notes_)[{source, "change_events"}] = yes_or_no(real.change_events);
  (*notes_)[{source, "is_log"}] = yes_or_no(real.is_log);
  (*notes_)[{source, "brings_time"}] = yes_or_no(real.brings_time);
  (*notes_)[{source, "time_rises"}] = yes_or_no(real.time_rises);
  (*notes_)[{source, "catalog"}] = yes_or_no(real.catalog != nullptr);
  (*notes_)[{source, "has_field"}] = yes_or_no(real.has_field != nullptr);
  real.columns = [seen = notes_, source, ask = real.columns](std::span<const std::string> named) {
    const auto [note, is_new] = seen->try_emplace(columns_question(source, named));
    if (is_new) note->second = ask(named);
    return note->second;
  };
  if (real.has_field) {
    real.has_field = [seen = notes_, source, ask = real.has_field](const std::string& field) {
      const std::optional<bool> found = ask(field);
      (*seen)[{source, "has_field", field}] = found ? yes_or_no(*found) : words{};
      return found;
    };
  }
  real.connector = [seen = notes_, source, make = real.connector](row_format rows) {
    std::shared_ptr<const source_connector> made = make(std::move(rows));
    (*seen)[{source, "local"}] = yes_or_no(made->local());
    (*seen)[{source, "endless"}] = yes_or_no(made->endless());
    return made;
  };
  return real;
}

source_input input_notes::recalling(job_table& table, const job_surroundings& around) const {
  const std::string source = table.name();
  const auto recall = [seen = notes_](const words& question) {
    return noted_answer(*seen, question);
  };
  const auto holds = [&](const char* what) { return recall({source, what}) == yes_or_no(true); };

  source_input input{.open_ended = holds("open_ended"),
                     .change_events = holds("change_events"),
                     .is_log = holds("is_log"),
                     .brings_time = holds("brings_time"),
                     .time_rises = holds("time_rises")};
  // What it has said is among the notes, so it is never asked.
  if (holds("catalog")) input.catalog = [] { return catalog_entry{}; };
  input.columns = [recall, source](std::span<const std::string> named) {
    return recall(columns_question(source, named));
  };
  if (holds("has_field")) {
    input.has_field = [recall, source](const std::string& field) {
      const words answer = recall({source, "has_field", field});
      return answer.empty() ? std::nullopt : std::optional{answer == yes_or_no(true)};
    };
  }
  input.connector = [endless = holds("endless")](const row_format& /*rows*/) {
    return std::make_shared<distant_source>(endless);
  };
  if (!holds("local")) input.connector = read_source_input(table, around).connector;
  return input;
}

} // namespace weir
