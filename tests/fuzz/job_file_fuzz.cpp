// A job file loads or is refused with a reason. Its inputs are in memory, and it is never run.

#include <weir/runtime/frontends/job_file/job_file.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/state/files/memory_file_system.hpp>

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  weir::memory_file_system files;
  files.put("a.csv", "id,user,amount,at\n1,ann,2.5,1\n");
  files.put("b.jsonl", R"({"id": 1, "user": "ann", "at": "2024-01-01T00:00:00Z"})");
  files.close_standard_input();
  const auto lookup = [](const std::string& name) {
    return name == "SET" ? std::optional<std::string>{"a.csv"} : std::nullopt;
  };
  try {
    weir::load_job({{data, size}, "job.toml"}, files, lookup);
  } catch (const weir::error& refusal) {
    if (refusal.code() == weir::errc::internal) throw;
  }
  return 0;
}
