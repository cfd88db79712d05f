#include <weir/runtime/frontends/job_file/job_file.hpp>

#include <weir/runtime/connectors/files/file_names.hpp>
#include <weir/runtime/frontends/job_file/job_digests.hpp>
#include <weir/runtime/frontends/job_file/job_recipe.hpp>
#include <weir/runtime/frontends/job_file/job_wiring.hpp>

#include <fmt/core.h>

#include <fstream>
#include <system_error>

namespace weir {
namespace {

void read_run_options(job_table& root, const job_text& text, const job_surroundings& around,
                      run_options& options) {
  options.parallelism = root.count("parallelism", key_groups).value_or(0);
  options.memory = root.size("memory").value_or(0);
  options.state_dir = std::filesystem::path{text.path}.replace_extension(".state");

  auto table = root.table("checkpoint");
  if (!table) return;
  const auto folder = table->text("dir");
  options.mirror = read_mirror(*table, around);
  options.checkpoint_every = table->span("every").value_or(options.checkpoint_every);
  options.checkpoint_timeout = table->span("timeout").value_or(options.checkpoint_timeout);
  options.checkpoints =
      static_cast<checkpoint_mode>(table->choice("mode", {"aligned", "unaligned"}).value_or(0));
  table->finish();
  if (folder == "") table->place("dir").fail("'dir' is empty");
  if (folder) options.state_dir = text.path.parent_path() / *folder;
  if (options.checkpoint_every == duration::zero()) {
    table->place("every").fail("'every' must be above zero");
  }
}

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

/// Each would get some of the bytes.
void check_one_reads_standard_input(std::vector<job_table>& sources) {
  const job_table* first = nullptr;
  for (job_table& source : sources) {
    if (source.text("path") != "-") continue;
    if (first != nullptr) {
      source.place("path").fail(fmt::format("source '{}' reads standard input too; any number of "
                                            "operators and sinks can share that one",
                                            first->name()));
    }
    first = &source;
  }
}

/// A job that read its own output would double rows whenever it listed its files again.
void check_is_not_read(job_table& sink, const std::string& destination,
                       std::vector<job_table>& sources, const job_surroundings& around) {
  if (!sink.has("path") || destination == "-" || around.recipe->recalls()) return;
  std::filesystem::path written = destination;
  if (written.extension() != ".csv" && written.extension() != ".jsonl") {
    written /= "part-0." + sink.text("format").value_or("csv");
  }
  for (job_table& source : sources) {
    if (!file_pattern{source.text("path").value_or("-"), around.folder}.covers(written)) continue;
    sink.place("path").fail(fmt::format("source '{}' would read what this sink writes; write to "
                                        "another folder, or narrow the source's path",
                                        source.name()));
  }
}

void read_sinks(std::vector<job_table>& tables, std::vector<job_table>& sources,
                const job_surroundings& around, job_wiring& wiring) {
  std::map<std::string, std::string> writers;
  for (job_table& table : tables) {
    job_input input = read_input(table, "from", table.names("columns"));
    const auto rate = table.positive_number("rate");
    sink_output output = read_sink_output(table, around);
    check_is_not_read(table, output.destination, sources, around);
    const auto [first, is_new] = writers.emplace(output.destination, table.name());
    if (!is_new && !output.destination.empty()) {
      table.place().fail(fmt::format("sink '{}' writes to the same place; give each its own, or "
                                     "merge their streams with a union",
                                     first->second));
    }
    wiring.add(
        {table.name(), table.place(), std::move(input), {std::move(output.connector), rate}});
  }
}

/// The `label` of each table that has one, by its name.
std::map<std::string, std::string> read_labels(std::vector<job_table>& tables) {
  std::map<std::string, std::string> labels;
  for (job_table& table : tables) {
    if (auto label = table.text("label")) labels[table.name()] = std::move(*label);
  }
  return labels;
}

job_definition read_job(const job_text& text, const job_surroundings& around,
                        job_document& document) {
  const job_value parsed = parse_toml(text.toml, document.label);
  job_table root{parsed, "", document};
  job_definition job{.name = text.path.stem()};
  read_run_options(root, text, around, job.options);
  auto sources = named_tables(root, "source");
  auto operators = named_tables(root, "op");
  auto sinks = named_tables(root, "sink");
  root.finish();
  if (sources.empty()) root.place().fail("a job needs at least one [source.NAME]");

  check_one_reads_standard_input(sources);
  auto labels = read_labels(sources);
  labels.merge(read_labels(operators));
  auto sink_labels = read_labels(sinks);
  job_wiring wiring;
  for (job_table& table : sources) wiring.add(table, job_source{table, around, job.warnings});
  for (job_table& table : operators) wiring.add(table, read_operator(table));
  read_sinks(sinks, sources, around, wiring);
  job.graph = wiring.build();
  if (sinks.empty()) root.place().fail("a job needs at least one [sink.NAME]");
  for (std::size_t index = 0; index < job.graph.stages().size(); ++index) {
    stage& each = job.graph.at(index);
    each.label =
        (each.type == "sink" ? sink_labels : labels)[each.name.substr(0, each.name.find('/'))];
  }
  add_digests(job.graph, parsed, document.lookup);
  return job;
}

job_definition load_with(const job_text& text, file_system& files, const variable_lookup& lookup,
                         job_recipe& recipe, const optional_readers& readers) {
  job_document document{.label = text.path, .lookup = lookup};
  try {
    job_definition job =
        read_job(text, {text.path.parent_path(), &files, &recipe, readers}, document);
    job.variables = document.variables;
    job.recipe = recipe.encode(text);
    return job;
  } catch (const error& failure) {
    throw error{failure.code(), document.variables.conceal(failure.what())};
  }
}

} // namespace

job_text read_job_text(const std::filesystem::path& path) {
  constexpr std::streamsize largest = 1 << 20;
  const auto refuse = [&](const std::string& reason) {
    throw error{errc::invalid_job,
                fmt::format("cannot read job file {}: {}", path.string(), reason)};
  };
  std::ifstream file{path, std::ios::binary};
  if (!file) refuse(std::generic_category().message(errno));
  if (std::filesystem::is_directory(path)) refuse("it is a folder");

  std::string toml;
  for (char letter = 0; file.get(letter); toml += letter) {
    if (std::ssize(toml) == largest) refuse("it is over 1 MiB; is this a data file?");
  }
  if (toml.starts_with("\xFF\xFE") || toml.starts_with("\xFE\xFF")) {
    refuse("it is UTF-16; save it as UTF-8");
  }
  return {std::move(toml), path};
}

job_definition load_job(const job_text& text, file_system& files, const variable_lookup& lookup,
                        const optional_readers& readers) {
  job_recipe notes;
  return load_with(text, files, lookup, notes, readers);
}

job_definition load_job_recipe(const std::string& recipe, file_system& files,
                               const variable_lookup& lookup, const optional_readers& readers) {
  job_text text;
  job_recipe notes{recipe, text};
  return load_with(text, files, lookup, notes, readers);
}

} // namespace weir
