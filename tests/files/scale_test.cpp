// One large file on several threads, and many files in little memory.

#include <weir/runtime/connectors/files/parsed_ahead.hpp>
#include <weir/serialization/csv/csv_parser.hpp>
#include <weir/tests/files/reading.hpp>

#include <boost/test/unit_test.hpp>

#include <fstream>
#include <random>

#include <unistd.h>

BOOST_AUTO_TEST_SUITE(scale)

using namespace weir;
using namespace weir::test;

namespace {

/// Only real files can be read by several threads.
struct large_file {
  template <class Row>
  large_file(const std::string& extension, const std::string& header, Row row)
      : path{std::filesystem::temp_directory_path() /
             ("weir-large-" + std::to_string(getpid()) + extension)} {
    std::string text = header;
    std::mt19937 random{3};
    while (text.size() < 10 * text_window::hashed_block) text += row(random);
    std::ofstream{path} << text;
  }
  ~large_file() { std::filesystem::remove(path); }
  large_file(const large_file&) = delete;
  large_file& operator=(const large_file&) = delete;

  std::filesystem::path path;
};

std::string filler(std::mt19937& random) { return std::string(100 + random() % 200, 'x'); }

/// Rows with their lines, positions and warnings, of reads of many sizes with restarts between.
texts history(const large_file& file, std::size_t threads) {
  source_driver source{real_file_system(), file.path};
  source.with_lines = true;
  source.context().threads = threads;
  source.start();
  std::mt19937 random{5};
  texts positions;
  while (source.read(1 + random() % 300)) {
    if (random() % 4 == 0) {
      source.checkpoint();
      positions.push_back(source.stored().at(0).position);
    }
    if (random() % 40 == 0) source.roll_back();
  }
  for (const texts& more : {positions, source.warnings})
    source.rows.insert(source.rows.end(), more.begin(), more.end());
  return source.rows;
}

void check_as_serial(const large_file& file) {
  const texts serial = history(file, 1);
  BOOST_TEST(serial.size() > 1000U);
  BOOST_TEST((history(file, 4) == serial));
}

/// Writes the files, and returns their rows, sorted.
texts gzip_rows(memory_file_system& files, int count, int rows) {
  texts all;
  for (int file = 0; file < count; ++file) {
    std::string text = "file,row\n";
    for (int row = 0; row < rows; ++row) {
      all.push_back(std::to_string(file) + ',' + std::to_string(row));
      text += all.back() + '\n';
    }
    files.put("in/" + std::to_string(file) + ".csv.gz", gzipped(text));
  }
  std::ranges::sort(all);
  return all;
}

} // namespace

BOOST_AUTO_TEST_CASE(threads_change_no_row_line_position_or_warning) {
  check_as_serial({".csv", "a,b\r\n", [](std::mt19937& random) {
                     const auto kind = random() % 6000;
                     return kind == 0   ? "short\n"
                            : kind == 1 ? "too,many,cells\n"
                            : kind == 2 ? "a,b\n\n"
                            : kind < 9  ? "long," + std::string(9000, 'y') + '\n'
                                        : "1," + filler(random) + "\r\n";
                   }});
  // Most lines are within quotes, and are good rows to a parser that starts there.
  check_as_serial({".csv", "a,b\n", [](std::mt19937& random) {
                     return "1,\"\n2," + filler(random) + "\n3," + filler(random) + "\"\"\"\n";
                   }});
  check_as_serial({".tsv", "a\tb\n", [](std::mt19937& random) {
                     return (random() % 3000 == 0 ? "1\t\"" : "1\t") + filler(random) + '\n';
                   }});
  check_as_serial({".jsonl", "", [](std::mt19937& random) {
                     const auto kind = random() % 5000;
                     return kind == 0   ? "{\"a\": 1} {\"a\": 2}\n"
                            : kind == 1 ? "{\"a\": \n"
                                        : "{\"a\": \"" + filler(random) + "\"}\n";
                   }});
}

BOOST_AUTO_TEST_CASE(blocks_that_were_parsed_ahead_follow_each_other) {
  const large_file file{".csv", "a,b\n", [](std::mt19937& /*random*/) { return "1,2345\n"; }};
  const text_settings settings{.rows = {.columns = {{"a"}}}};
  text_window window{
      std::make_shared<disk_input>(real_file_system(), file.path, disk_input::options{}), ""};
  window.fetch(wait_for_ever);
  const auto leader = make_csv_parser(settings);
  text_cursor start = window.cursor();
  batch_builder rows;
  leader->parse(start, 1, rows, nullptr);
  window.consume_to(4 + 7 * 40'000);
  text_position at{.line = 40'002};

  parsed_ahead ahead{real_file_system().open(file.path, open_mode::read), 3,
                     [&](const auto& /*warn*/) {
                       auto parser = make_csv_parser(settings);
                       parser->follow(*leader);
                       return parser;
                     }};
  while (ahead.has_rows(window, at)) ahead.read(window, at, rows, 4096);
  BOOST_TEST(window.offset() / text_window::hashed_block == 9U);
  BOOST_TEST(window.offset() == 4 + 7 * (at.line - 2));
  BOOST_TEST(rows.take().records.back().rank == at.line - 1);
}

BOOST_AUTO_TEST_CASE(readers_that_are_closed_to_save_memory_go_on_where_they_were) {
  for (const bool follows : {false, true}) {
    memory_file_system files;
    const texts expected = gzip_rows(files, 70, 50);
    source_driver source{files, "in/*.csv.gz", {.follow = follows}};
    source.context().memory = 1;
    source.start();
    source.read(7);
    source.checkpoint();
    source.read(11);
    source.roll_back();
    source.read(13);
    BOOST_TEST((source.drain() == expected));
    BOOST_TEST(source.warnings.empty());
  }
}

BOOST_AUTO_TEST_CASE(a_compressed_file_is_reopened_only_as_often_as_it_grows_by_half) {
  memory_file_system files;
  gzip_rows(files, 6, 3000);
  const file_input input{"in/*.csv.gz", "", {}, files};
  const auto source =
      input.connector({.columns = {{"row"}}})->open({.files = &files, .memory = 1}, {});
  std::vector<std::unique_ptr<partition_reader>> readers;
  for (const partition& each : source->partitions()) readers.push_back(source->open(each, {}));
  std::size_t reopenings = 0;
  std::size_t rows = 0;
  for (int round = 0; round < 300; ++round) {
    for (const auto& reader : readers) {
      read_result result;
      reader->read(result, 10);
      if (result.keeps_turn) ++reopenings;
      while (result.keeps_turn) reader->read(result, 10);
      rows += result.rows.rows();
    }
  }
  BOOST_TEST(reopenings > readers.size());
  BOOST_TEST(reopenings < 20 * readers.size());
  BOOST_TEST(rows == 3000 * readers.size());
}

BOOST_AUTO_TEST_SUITE_END()
