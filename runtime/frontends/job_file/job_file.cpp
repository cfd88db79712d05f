#include <weir/runtime/frontends/job_file/job_file.hpp>

#include <weir/runtime/frontends/job_file/input_notes.hpp>
#include <weir/runtime/frontends/job_file/job_wiring.hpp>

#include <fmt/core.h>

#include <fstream>
#include <system_error>

namespace weir {
namespace {

/// The tables `[group.NAME]`.
std::vector<job_table> named_tables(job_table& root, const std::string& group) {
  std::vector<job_table> tables = root.tables(group);
  for (const job_table& table : tables) {
    if (table.name().empty() || table.name().find_first_of("./") != std::string::npos) {
      table.place().fail("a name cannot be empty, or contain '.' or '/'");
    }
  }
  return tables;
}

logical::job read_toml_job(job_loader& loader) {
  job_table root = loader.open(parse_toml(loader.text().content, loader.text().path));
  auto sources = named_tables(root, "source");
  auto operators = named_tables(root, "op");
  auto sinks = named_tables(root, "sink");
  root.finish();
  if (sources.empty()) root.place().fail("a job needs at least one [source.NAME]");

  job_wiring wiring;
  for (job_table& table : sources) wiring.add(table, loader.read_source(table));
  for (job_table& table : operators) wiring.add(table, read_operator(table, loader.readers()));
  for (job_table& table : sinks) {
    mention from = read_input(table, "from").stream;
    wiring.add(std::move(from), loader.read_sink(table));
  }
  logical::job job = wiring.build();
  if (sinks.empty()) root.place().fail("a job needs at least one [sink.NAME]");
  return job;
}

logical::job read_by_extension(job_loader& loader) {
  if (loader.text().path.extension() != ".sql") return read_toml_job(loader);
  if (loader.readers().sql_job == nullptr) refuse_without_sql();
  return loader.readers().sql_job(loader);
}

job_definition load_with(const job_text& text, file_system& files, const variable_lookup& lookup,
                         input_notes& notes, const optional_readers& readers,
                         const job_reader& read) {
  job_document document{.label = text.path, .lookup = lookup};
  if (text.on_outage) {
    document.on_outage = [&](const error& cause, std::size_t failures) {
      text.on_outage({cause.code(), document.variables.conceal(cause.what())}, failures);
    };
  }
  try {
    job_loader loader{text, {text.path.parent_path(), &files, &notes, readers}, document};
    return loader.finish(read(loader));
  } catch (const error& failure) {
    throw error{failure.code(), document.variables.conceal(failure.what())};
  }
}

} // namespace

void refuse_without_sql() {
  throw error{errc::invalid_job,
              "this program has no SQL; link weir::sql, and call add_sql_readers"};
}

job_text read_job_text(const std::filesystem::path& path) {
  constexpr std::streamsize largest = 1 << 20;
  const auto refuse = [&](const std::string& reason) {
    throw error{errc::invalid_job,
                fmt::format("cannot read job file {}: {}", path.string(), reason)};
  };
  std::ifstream file{path, std::ios::binary};
  if (!file) refuse(std::generic_category().message(errno));
  if (std::filesystem::is_directory(path)) refuse("it is a folder");

  std::string content;
  for (char letter = 0; file.get(letter); content += letter) {
    if (std::ssize(content) == largest) refuse("it is over 1 MiB; is this a data file?");
  }
  if (content.starts_with("\xFF\xFE") || content.starts_with("\xFE\xFF")) {
    refuse("it is UTF-16; save it as UTF-8");
  }
  return {std::move(content), path};
}

job_definition load_job(const job_text& text, file_system& files, const variable_lookup& lookup,
                        const optional_readers& readers) {
  return load_job(text, files, lookup, readers, read_by_extension);
}

job_definition load_job(const job_text& text, file_system& files, const variable_lookup& lookup,
                        const optional_readers& readers, const job_reader& read) {
  input_notes notes;
  return load_with(text, files, lookup, notes, readers, read);
}

job_definition load_job_bundle(const std::string& bundle, file_system& files,
                               const variable_lookup& lookup, const optional_readers& readers) {
  job_text text;
  input_notes notes{bundle, text};
  return load_with(text, files, lookup, notes, readers, read_by_extension);
}

} // namespace weir
