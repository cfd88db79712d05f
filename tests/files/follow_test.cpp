#include <weir/tests/files/reading.hpp>

#include <boost/test/unit_test.hpp>

#include <deque>
#include <random>

BOOST_AUTO_TEST_SUITE(following)

using namespace weir;
using namespace weir::test;
using namespace std::chrono_literals;
using boost::test_tools::per_element;

namespace {

/// Writes numbered rows to `app.csv` and rotates it as logrotate does, one small step at a time.
class rotating_log {
public:
  rotating_log(memory_file_system& files, std::mt19937& random) : files_{&files}, random_{&random} {
    files.put("app.csv", "n\n");
  }

  void step() {
    if (!steps_.empty()) {
      steps_.front()();
      steps_.pop_front();
    } else if ((*random_)() % 4 != 0) {
      written.push_back(std::to_string(1000 + written.size()));
      files_->append("app.csv", written.back() + '\n');
    } else {
      plan_rotation();
    }
  }

  void catch_up() {
    while (!steps_.empty()) step();
  }

  texts written;

private:
  void plan_rotation() {
    for (int age = generations_++; age > 0; --age) {
      steps_.emplace_back([this, age] {
        const std::string suffix = files_->status(aged(age)) ? "" : ".gz";
        files_->rename(aged(age) + suffix, aged(age + 1) + suffix);
      });
    }
    if ((*random_)() % 2 == 0) {
      steps_.emplace_back([this] { files_->rename("app.csv", aged(1)); });
    } else {
      write_in_halves(aged(1), files_->content("app.csv"));
      steps_.emplace_back([this] { files_->put("app.csv", ""); });
    }
    steps_.emplace_back([this] { files_->put("app.csv", "n\n"); });
    if ((*random_)() % 2 == 0) {
      write_in_halves(aged(1) + ".gz", gzipped(files_->content("app.csv")));
      steps_.emplace_back([this] { files_->remove(aged(1)); });
    }
  }

  void write_in_halves(const std::string& name, const std::string& content) {
    for (const std::size_t size : {content.size() / 2, content.size()}) {
      steps_.emplace_back([=, this] { files_->put(name, content.substr(0, size)); });
    }
  }

  static std::string aged(int age) { return "app.csv." + std::to_string(age); }

  memory_file_system* files_;
  std::mt19937* random_;
  std::deque<std::function<void()>> steps_;
  int generations_ = 0;
};

} // namespace

BOOST_AUTO_TEST_CASE(a_line_is_read_only_once_it_is_whole) {
  const std::string text = "\xEF\xBB\xBFReport\r\nk,t\r\na,1\r\n\"b\r\nc\",10\r\nd,2\r\n";
  memory_file_system files;
  source_driver source{files, "*.csv", {.follow = true}};
  source.with_lines = true;
  source.start({"k", "t"});
  for (const char byte : text) {
    source.roll_back();
    files.append("s.csv", {&byte, 1});
    source.drain();
    source.stop();
  }
  BOOST_TEST(source.rows == (texts{"3:a,1", "4:b\r\nc,10", "6:d,2"}), per_element());
}

BOOST_AUTO_TEST_CASE(rotation_neither_repeats_nor_skips_a_row) {
  for (unsigned seed = 0; seed < 120; ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    std::mt19937 random{seed};
    memory_file_system files;
    rotating_log log{files, random};
    source_driver source{files, seed % 2 == 0 ? "app.csv" : "app.csv*", {.follow = true}};
    source.start({"n"});
    source.checkpoint();
    for (int round = 0; round < 30; ++round) {
      for (auto steps = random() % 4; steps > 0; --steps) log.step();
      source.now += 1s;
      if (random() % 2 == 0) source.list();
      if (random() % 2 == 0) source.read(random() % 3 + 1);
      if (random() % 3 == 0) source.checkpoint();
      if (random() % 8 != 0) continue;
      for (auto steps = random() % 20; steps > 0; --steps) log.step();
      source.start({"n"});
    }
    log.catch_up();
    BOOST_TEST(source.drain() == log.written, per_element());
    source.now += 1min;
    source.drain();
    BOOST_TEST(source.live_partitions() == 1U);
  }
}

BOOST_AUTO_TEST_CASE(logs_that_were_rotated_away_before_the_job_are_not_its_input) {
  memory_file_system files;
  files.put("app.jsonl.1", "{\"n\":0}\n");
  files.put("app.jsonl", "{\"n\":1}\n");
  source_driver source{files, "app.jsonl", {.follow = true}};
  source.start();
  source.drain();
  source.stop();
  files.rename("app.jsonl.1", "app.jsonl.2");
  files.append("app.jsonl", "{\"n\":2}\n");
  files.rename("app.jsonl", "any-name");
  source.start({"n"});
  BOOST_TEST(source.drain() == (texts{"1", "2"}), per_element());
}

BOOST_AUTO_TEST_CASE(a_rotated_file_that_grows_after_its_end_is_taken_up_again) {
  memory_file_system files;
  files.put("app.csv", "n\n1\n");
  source_driver source{files, "app.csv*", {.follow = true}};
  source.start();
  files.rename("app.csv", "app.csv.1");
  source.drain();
  source.now += 1min;
  source.drain();
  BOOST_TEST(source.live_partitions() == 0U);

  files.append("app.csv.1", "2\n");
  source.drain();
  source.stop();
  source.start();
  BOOST_TEST(source.drain() == (texts{"1", "2"}), per_element());
}

BOOST_AUTO_TEST_CASE(a_copy_is_not_taken_for_an_empty_generation_that_had_its_name) {
  memory_file_system files;
  files.put("app.csv.1", "n\r\n");
  files.put("app.csv", "n\n1\n");
  source_driver source{files, "app.csv*", {.follow = true}};
  source.start({"n"});
  source.drain();
  files.remove("app.csv.1");
  files.put("app.csv.1", "n\n1\n");
  BOOST_TEST(source.drain() == texts{"1"}, per_element());
}

BOOST_AUTO_TEST_CASE(a_copy_that_lacks_the_last_rows_is_not_read_again) {
  memory_file_system files;
  files.put("app.csv", "n\n1\n2\n");
  source_driver source{files, "app.csv*", {.follow = true}};
  source.start();
  source.drain();
  files.put("app.csv.1", "n\n1\n");
  files.put("app.csv", "n\n3\n");
  BOOST_TEST(source.drain() == (texts{"1", "2", "3"}), per_element());
  BOOST_TEST(source.live_partitions() == 1U);
}

namespace {

/// A followed file whose two rows have been read.
struct read_file {
  explicit read_file(bool read_replaced = false)
      : source{files, "s.csv", {.follow = true, .read_replaced = read_replaced}} {
    files.put("s.csv", "n\n1\n2\n");
    source.start({"n"});
    source.drain();
    source.checkpoint();
  }

  texts after(duration time) {
    source.now += time;
    return source.drain();
  }

  bool is_refused() {
    return fails(errc::incompatible_state, "s.csv has changed", [&] { source.drain(); }) &&
           fails(errc::incompatible_state, "s.csv has changed", [&] { source.start({"n"}); });
  }

  memory_file_system files;
  source_driver source;
};

} // namespace

BOOST_AUTO_TEST_CASE(a_corrected_file_is_refused_however_it_was_saved) {
  for (const char* corrected : {"n\n7\n2\n3\n", "n\n1\n7\n"}) {
    for (const std::string way : {"in place", "renamed over", "backup renamed", "backup copied"}) {
      BOOST_TEST_INFO_SCOPE(way << ' ' << corrected);
      read_file log;
      if (way == "backup renamed") log.files.rename("s.csv", "s.csv~");
      if (way == "backup copied") log.files.put("s.csv.bak", log.files.content("s.csv"));
      log.files.put(way == "renamed over" ? "new" : "s.csv", corrected);
      if (way == "renamed over") log.files.rename("new", "s.csv");
      BOOST_TEST(log.is_refused());
    }
  }
}

BOOST_AUTO_TEST_CASE(a_file_that_is_written_again_repeats_no_row) {
  for (const bool removed : {false, true}) {
    read_file log;
    if (removed) log.files.remove("s.csv");
    log.after(1min);
    log.after(1min);
    const std::string text = "n\n1\n2\n3\n";
    for (std::size_t size = 0; size <= text.size(); ++size) {
      log.files.put("s.csv", text.substr(0, size));
      log.source.now = {};
      log.source.drain();
      log.source.checkpoint();
      if (size % 2 == 0) log.source.start({"n"});
    }
    BOOST_TEST(log.source.drain() == (texts{"1", "2", "3"}), per_element());
  }
}

BOOST_AUTO_TEST_CASE(a_file_that_stays_shorter_is_refused) {
  read_file log;
  log.files.put("s.csv", "n\n1\n");
  BOOST_TEST(log.after(1s).size() == 2U);
  log.source.now += 2min;
  BOOST_TEST(log.is_refused());
}

BOOST_AUTO_TEST_CASE(a_replaced_file_is_read_anew_if_the_job_says_that_its_rows_are_new) {
  read_file log{true};
  log.source.stop();
  log.files.put("s.csv", "n\n3\n");
  log.source.start();
  BOOST_TEST(log.source.drain() == (texts{"1", "2", "3"}), per_element());
  BOOST_TEST(log.source.warnings.size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_file_that_is_removed_with_unread_rows_is_an_error) {
  read_file log;
  log.files.append("s.csv", "3\n");
  log.source.list();
  log.source.stop();
  log.files.remove("s.csv");
  BOOST_TEST(fails(errc::incompatible_state, "from line 4", [&] { log.source.start({"n"}); }));
}

BOOST_AUTO_TEST_CASE(a_last_row_without_a_line_end_is_read_once_the_file_has_rested) {
  read_file log;
  log.files.append("s.csv", "3");
  BOOST_TEST(log.after(1s).size() == 2U);
  BOOST_TEST(log.after(2min) == (texts{"1", "2", "3"}), per_element());
  log.files.append("s.csv", "\n4");
  BOOST_TEST(log.after(2min) == (texts{"1", "2", "3", "4"}), per_element());
  log.files.append("s.csv", "5\n");
  BOOST_TEST(fails(errc::bad_input, "s.csv: line 5", [&] { log.source.drain(); }));
}

BOOST_AUTO_TEST_CASE(an_archive_that_is_still_being_written_is_waited_for) {
  std::string text = "n\n";
  for (int row = 0; row < 3000; ++row) text += std::to_string(row) + '\n';
  const std::string packed = gzipped(text);
  memory_file_system files;
  source_driver source{files, "*.csv.gz", {.follow = true}};
  source.start({"n"});
  for (std::size_t at = 0; at < packed.size(); at += 1000) {
    files.append("s.csv.gz", packed.substr(at, 1000));
    for (int round = 0; round < 2; ++round) {
      source.now += 2min;
      source.drain();
    }
  }
  const texts rows = source.drain();
  BOOST_TEST(rows.size() == 3000U);
  BOOST_TEST((std::adjacent_find(rows.begin(), rows.end()) == rows.end()));
  BOOST_TEST(source.live_partitions() == 0U);
}

BOOST_AUTO_TEST_SUITE_END()
