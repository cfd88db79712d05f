#include <weir/runtime/frontends/job_file/job_file.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/state/files/memory_file_system.hpp>

#include <boost/test/unit_test.hpp>

#include <fstream>
#include <set>

namespace weir::test {
namespace {

struct manual_page {
  explicit manual_page(const std::filesystem::path& file) {
    std::ifstream in{file};
    std::optional<std::string> language;
    for (std::string line; std::getline(in, line);) {
      if (line.starts_with("```")) {
        language = language ? std::nullopt : std::optional{line.substr(3)};
        if (language == "toml") toml_blocks.emplace_back();
      } else if (language == "toml") {
        toml_blocks.back() += line + "\n";
      } else if (!language) {
        prose += line + "\n";
        if (line.starts_with('#')) anchors.insert(anchor_of(line.substr(line.find(' ') + 1)));
      }
    }
  }

  static std::string anchor_of(const std::string& heading) {
    std::string anchor;
    for (const unsigned char each : heading) {
      if (std::isalnum(each) != 0 || each == '_') anchor += static_cast<char>(std::tolower(each));
      if (each == ' ' || each == '-') anchor += '-';
    }
    return anchor;
  }

  std::string prose;
  std::vector<std::string> toml_blocks;
  std::set<std::string> anchors;
};

std::set<std::filesystem::path> manual_files() {
  const std::filesystem::path root = WEIR_SOURCE_DIR;
  std::set<std::filesystem::path> files{root / "README.md"};
  for (const auto& entry : std::filesystem::directory_iterator{root / "docs"}) {
    if (entry.path().extension() == ".md") files.insert(entry.path());
  }
  return files;
}

std::vector<std::string> texts_between(const std::string& text, const std::string& open,
                                       char close) {
  std::vector<std::string> found;
  for (std::size_t start = text.find(open); start != std::string::npos;
       start = text.find(open, start)) {
    start += open.size();
    found.push_back(text.substr(start, text.find(close, start) - start));
  }
  return found;
}

/// Makes each file that the job reads, with a column for every word of the job.
void invent_inputs(const std::string& job, memory_file_system& files) {
  std::set<std::string> words;
  std::string word;
  for (const unsigned char each : job) {
    if (std::isalnum(each) != 0 || each == '_') {
      word += static_cast<char>(std::tolower(each));
    } else if (!word.empty()) {
      words.insert(std::exchange(word, {}));
    }
  }
  std::string csv = "first column";
  std::string json = R"({"first column": 1)";
  for (const std::string& each : words) {
    csv += "," + each;
    json += ", \"" + each + "\": 1";
  }
  for (std::string path : texts_between(job.substr(0, job.find("[sink.")), "path = \"", '"')) {
    std::ranges::replace(path, '*', 'a');
    files.put(std::filesystem::path{"/job"} / path,
              path.ends_with("sv") ? csv + "\n" : json + "}\n");
  }
}

} // namespace

BOOST_AUTO_TEST_SUITE(manual)

BOOST_AUTO_TEST_CASE(every_complete_job_over_files_loads) {
  std::size_t loaded = 0;
  for (const std::filesystem::path& file : manual_files()) {
    for (const std::string& job : manual_page{file}.toml_blocks) {
      const auto has = [&](const char* text) { return job.find(text) != std::string::npos; };
      const bool needs_more_than_files = has("kafka") || has("postgres") || has("${");
      if (!has("[source.") || !has("[sink.") || needs_more_than_files) continue;
      memory_file_system files;
      invent_inputs(job, files);
      try {
        load_job({job, "/job/job.toml"}, files);
        ++loaded;
      } catch (const error& failure) {
        BOOST_ERROR(file << ": " << failure.what());
      }
    }
  }
  BOOST_TEST(loaded > 0U);
}

BOOST_AUTO_TEST_CASE(every_relative_link_leads_to_a_file_and_its_heading) {
  for (const std::filesystem::path& file : manual_files()) {
    for (const std::string& link : texts_between(manual_page{file}.prose, "](", ')')) {
      if (link.find("://") != std::string::npos) continue;
      const std::size_t hash = link.find('#');
      const auto target = hash == 0 ? file : file.parent_path() / link.substr(0, hash);
      const bool leads_there = std::filesystem::exists(target) &&
                               (hash == std::string::npos ||
                                manual_page{target}.anchors.contains(link.substr(hash + 1)));
      BOOST_TEST(leads_there, file << " has a broken link to " << link);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir::test
