#include <weir/runtime/command/command.hpp>

#include <array>

namespace weir {

std::vector<command> all_commands(bool job_is_built_in) {
  constexpr std::array table {
    run_command,         //
        sql_command,     //
        worker_command,  //
        check_command,   //
        explain_command, //
        chaos_command,   //
#if WEIR_WITH_HTTP
        status_command, //
#endif
        inspect_command,   //
        backup_command,    //
        drop_slot_command, //
        graph_command,     //
        certs_command,     //
        init_command,      //
        manual_command,    //
        completion_command,
  };

  std::vector<command> commands;
  for (const auto describe : table) {
    command next = describe();
    if (job_is_built_in && !next.in_programs) continue;
    if (next.takes_job && !job_is_built_in) {
      next.parameters.insert(next.parameters.begin(),
                             {.name = "JOB", .help = "The job file: .toml or .sql"});
    }
    next.parameters.push_back({.name = "--log-format",
                               .value = "FORMAT",
                               .help = "Write messages as text (default) or as json lines",
                               .choices = {"text", "json"}});
    commands.push_back(std::move(next));
  }
  return commands;
}

std::vector<parameter> state_flags() {
  return {{.name = "--reset-state",
           .value = "OP",
           .help = "Resume with that operator's state dropped; may be repeated",
           .repeats = true},
          {.name = "--rebuild",
           .value = "VIEW",
           .help = "Compute that view or operator again, in place of its output; may be repeated",
           .repeats = true},
          {.name = "--rewind-watermark",
           .value = "SOURCE=TIME",
           .help = "Resume with that source's watermark set back to TIME; may be repeated",
           .repeats = true},
          {"--state-dir", "DIR", "Keep checkpoints here, whatever the job says"}};
}

std::string version() { return WEIR_VERSION; }

} // namespace weir
