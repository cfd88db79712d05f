#include <weir/runtime/frontends/job_file/job_loader.hpp>

#include <weir/runtime/connectors/files/file_names.hpp>
#include <weir/runtime/execution/job_store.hpp>
#include <weir/runtime/frontends/job_file/input_notes.hpp>
#include <weir/runtime/frontends/job_file/job_digests.hpp>
#include <weir/runtime/lowering/lower.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <set>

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

} // namespace

logical::relation job_sink::writing(const logical::relation& rows) const {
  return make(logical::sink{spec, names_of(columns)}, {rows}, name, options);
}

job_loader::job_loader(const job_text& text, job_surroundings around, job_document& document)
    : text_{&text}, around_{std::move(around)}, document_{&document}, job_{.name =
                                                                               text.path.stem()} {}

job_table job_loader::open(job_value tree) {
  tree_ = std::move(tree);
  job_table root{tree_, "", *document_};
  read_run_options(root, *text_, around_, job_.options);
  job_.options.state_dir = text_->state_dir.value_or(job_.options.state_dir);
  return root;
}

job_table job_loader::add_table(const std::string& group, job_value table) {
  const auto member = [](job_value& holder, const std::string& key) -> job_value& {
    const auto found = std::ranges::find(holder.items, key, &job_value::key);
    return found != holder.items.end() ? *found : holder.items.emplace_back(job_value{.key = key});
  };
  job_value& placed = member(member(tree_, group), table.key);
  placed = std::move(table);
  return {placed, group + '.' + placed.key, *document_};
}

std::optional<std::string> job_loader::stored_note(const std::string& stage,
                                                   const std::string& key) const {
  if (text_->is_fresh) return std::nullopt;
  const auto store = open_store_to_check(job_.options);
  const auto latest = store->latest();
  const stage_state* stored = latest ? latest->find(stage) : nullptr;
  if (stored == nullptr || !stored->settings.contains(key)) return std::nullopt;
  return stored->settings.at(key);
}

job_source job_loader::read_source(job_table& table) {
  if (const auto path = table.text("path")) {
    const auto [first, is_new] = readers_.emplace(*path, table.name());
    // Each would get some of the bytes.
    if (!is_new && path == "-") {
      table.place("path").fail(fmt::format("source '{}' reads standard input too; any number of "
                                           "operators and sinks can share that one",
                                           first->second));
    }
  }
  const std::string name = table.name();
  constexpr const char* note = ".catalog";
  return {table,
          around_,
          job_.warnings,
          {.stored = [this, name] { return stored_note(name, note); },
           .keep = [this, name](std::string text) { add_note(name, note, std::move(text)); }}};
}

job_sink job_loader::read_sink(job_table& table) {
  job_sink sink{
      .name = table.name(),
      .options = {.origin = table.place().text, .label = table.text("label").value_or("")},
      .spec = {.rate = table.positive_number("rate")},
      .columns = table.names("columns")};
  if (const auto choice = table.choice("on_error", {"fail", "skip"}))
    sink.spec.skip_bad_rows = choice == 1U;
  sink_output output = read_sink_output(table, around_);
  check_is_not_read(table, output.destination);
  const auto [first, is_new] = writers_.emplace(output.destination, table.name());
  if (!is_new && !output.destination.empty()) {
    table.place().fail(fmt::format("sink '{}' writes to the same place; give each its own, or "
                                   "merge their streams with a union",
                                   first->second));
  }
  sink.spec.connector = std::move(output.connector);
  return sink;
}

/// A job that read its own output would double rows whenever it listed its files again.
void job_loader::check_is_not_read(job_table& sink, const std::string& destination) const {
  if (!sink.has("path") || destination == "-" || around_.notes->recalls()) return;
  std::filesystem::path written = destination;
  if (written.extension() != ".csv" && written.extension() != ".jsonl") {
    written /= "part-0." + sink.text("format").value_or("csv");
  }
  for (const auto& [path, source] : readers_) {
    if (!file_pattern{path, around_.folder}.covers(written)) continue;
    sink.place("path").fail(fmt::format("source '{}' would read what this sink writes; write to "
                                        "another folder, or narrow the source's path",
                                        source));
  }
}

std::vector<std::string>
job_loader::remembered(const std::vector<std::string>& question,
                       const std::function<std::vector<std::string>()>& look) {
  return around_.notes->answer(question, look);
}

job_definition job_loader::finish(logical::job steps) {
  job_.steps = std::move(steps);
  job_.graph = lower(job_.steps);
  add_digests(job_.graph, tree_, document_->lookup);
  for (std::size_t index = 0; index < job_.graph.stages().size(); ++index) {
    stage& each = job_.graph.at(index);
    if (each.type != "sink") each.settings.merge(notes_[each.name]);
  }
  // A source whose columns are inferred is read twice.
  std::set<std::string> said;
  std::erase_if(job_.warnings, [&](const std::string& text) { return !said.insert(text).second; });
  job_.variables = document_->variables;
  job_.bundle = around_.notes->encode(*text_);
  return std::move(job_);
}

} // namespace weir
