#include <weir/tests/files/reading.hpp>
#include <weir/tests/support/scratch_folder.hpp>

#include <boost/test/unit_test.hpp>
#include <zstd.h>

#include <random>

BOOST_AUTO_TEST_SUITE(sources)

using namespace weir;
using namespace weir::test;
using boost::test_tools::per_element;

namespace {

std::string zstd_packed(const std::string& text) {
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1));
  return packed;
}

std::string utf16_bytes(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

std::string numbered_csv(int rows) {
  std::string text = "Title\r\nn,note\r\n";
  for (int row = 0; row < rows; ++row) {
    text +=
        std::to_string(row) + (row % 9 == 0 ? ",\"a\r\nb\"" : ',' + std::string(row % 300, 'x'));
    text += row % 500 == 7 ? ",extra\r\n\r\n" : "\r\n";
  }
  return text;
}

} // namespace

BOOST_AUTO_TEST_CASE(a_glob_unites_the_columns_of_its_files) {
  memory_file_system files;
  files.put("in/a/1.csv", "ID,t\na,1\n");
  files.put("in/b/c/2.csv", "t;Note;id\n2;hi;b\n");
  files.put("in/_temporary/0/1.csv", "ID,t\na,1\n");
  files.put("in/empty.csv", "");
  files.put("in/.hidden.csv", "id\nno\n");
  const file_input input{"**/*.csv", "in", {}, files};
  BOOST_TEST(input.columns(texts{"note", "other"}) == (texts{"ID", "t", "note"}), per_element());

  source_driver source{files, "in/**/*.csv"};
  source.start();
  BOOST_TEST(source.drain() == (texts{"a,1,", "b,2,hi"}), per_element());
  BOOST_TEST(fails(errc::invalid_job, "no/*.csv", [&] { file_input{"no/*.csv", "", {}, files}; }));
  BOOST_TEST(fails(errc::invalid_job, "is a folder", [&] { file_input{"in", "", {}, files}; }));
}

BOOST_AUTO_TEST_CASE(encodings_and_compression_are_known_by_their_bytes) {
  const std::string plain = "a,b\né,🙂\n";
  const std::u16string_view wide = u"\uFEFFa,b\né,🙂\n";
  for (const std::string& content :
       {"\xEF\xBB\xBF" + plain, utf16_bytes(wide, false), utf16_bytes(wide, true),
        gzipped(plain.substr(0, 5)) + gzipped(plain.substr(5)),
        zstd_packed(utf16_bytes(wide, false))}) {
    memory_file_system files;
    files.put("s.data", content);
    source_driver source{files, "s.data"};
    source.start();
    BOOST_TEST(source.drain() == texts{"é,🙂"}, per_element());
  }
}

BOOST_AUTO_TEST_CASE(a_cut_off_archive_is_not_taken_for_a_whole_one) {
  for (const std::string& packed : {gzipped(numbered_csv(900)), zstd_packed(numbered_csv(900))}) {
    memory_file_system files;
    files.put("s.csv", packed.substr(0, packed.size() - 3));
    source_driver source{files, "s.csv"};
    BOOST_TEST(fails(errc::bad_input, "s.csv: the file is cut off", [&] {
      source.start();
      source.drain();
    }));
  }
}

BOOST_AUTO_TEST_CASE(a_damaged_archive_is_refused) {
  std::string packed = gzipped("n\n1\n");
  packed[packed.size() - 6] ^= 1;
  memory_file_system files;
  files.put("s.csv", packed);
  BOOST_TEST(fails(errc::bad_input, "damaged", [&] { source_driver{files, "s.csv"}.start(); }));
}

BOOST_AUTO_TEST_CASE(a_file_that_shrinks_ahead_of_the_reader_is_an_error) {
  const std::string text = numbered_csv(4000);
  memory_file_system files;
  files.put("s.csv", text);
  source_driver source{files, "s.csv"};
  source.start();
  source.read(1);
  files.put("s.csv", text.substr(0, text.find("\r\n3000,") + 2));
  BOOST_TEST(fails(errc::bad_input, "s.csv: the file has shrunk", [&] { source.drain(); }));
}

BOOST_AUTO_TEST_CASE(json_in_any_layout_resumes_after_any_row) {
  for (const std::string between : {"", ",\r\n  ", "\n"}) {
    const bool in_array = between.starts_with(',');
    std::string text = in_array ? "[" : "";
    for (int row = 0; row < 1500; ++row) {
      text.append(row == 0 ? "" : between).append(R"({"n":)").append(std::to_string(row));
      text += row % 7 == 0 ? ",\n  \"pad\":\"" + std::string(700, '{') + "\"\n  }" : "}";
    }
    memory_file_system files;
    files.put("s.json", text + (in_array ? "]" : ""));
    source_driver straight{files, "s.json"};
    source_driver resumed{files, "s.json"};
    straight.with_lines = resumed.with_lines = true;
    straight.start();
    resumed.start();
    while (resumed.read(211)) {
      resumed.checkpoint();
      resumed.start();
    }
    BOOST_TEST(straight.drain().size() == 1500U);
    BOOST_TEST(straight.rows.back().ends_with(":1499,"));
    BOOST_TEST((resumed.drain() == straight.drain()));
  }
}

BOOST_AUTO_TEST_CASE(a_resumed_file_gives_the_same_rows_on_the_same_lines) {
  const std::string text = numbered_csv(4000);
  for (const std::string& content : {text, gzipped(text), zstd_packed(text)}) {
    memory_file_system files;
    files.put("s.csv", content);
    source_driver straight{files, "s.csv"};
    source_driver resumed{files, "s.csv"};
    straight.with_lines = resumed.with_lines = true;
    straight.start();
    resumed.start();
    std::mt19937 random{5};
    while (resumed.read(random() % 700 + 1)) {
      resumed.checkpoint();
      resumed.read(50);
      BOOST_REQUIRE(resumed.start());
    }
    BOOST_TEST(straight.drain().size() == 4000U);
    BOOST_TEST((resumed.drain() == straight.drain()));
    resumed.checkpoint();
    BOOST_TEST(!resumed.start());
  }
}

BOOST_AUTO_TEST_CASE(input_that_changed_where_it_was_read_is_refused) {
  memory_file_system files;
  files.put("a.csv", "n\n1\n2");
  source_driver source{files, "*.csv"};
  source.start();
  source.drain();
  source.stop();
  const auto start = [&] { source.start(); };

  for (const char* changed : {"n\n7\n2", "n\n1\n", "n\n1\n25\n"}) {
    files.put("a.csv", changed);
    BOOST_TEST(fails(errc::incompatible_state, "a.csv", start));
  }
  files.put("a.csv", "n\n1\n2\n3\n");
  BOOST_TEST(source.start());
  files.rename("a.csv", "b.csv");
  BOOST_TEST(fails(errc::incompatible_state, "a.csv", start));
}

BOOST_AUTO_TEST_CASE(one_changed_byte_is_noticed_anywhere_in_a_file_read_over_several_runs) {
  std::string text = "n\n";
  for (int row = 0; row < 12'000; ++row) text += std::string(99, '7') + '\n';
  memory_file_system files;
  files.put("s.csv", text);
  source_driver source{files, "s.csv"};
  source.start();
  while (source.read(2'500)) {
    source.checkpoint();
    source.start();
  }
  source.stop();

  for (std::size_t at = 50; at < text.size(); at += 100'000) {
    files.put("s.csv", std::string{text}.replace(at, 1, "8"));
    BOOST_TEST(fails(errc::incompatible_state, "s.csv has changed", [&] { source.start(); }));
  }
  files.put("s.csv", text);
  BOOST_TEST(!source.start());
}

BOOST_AUTO_TEST_CASE(a_row_past_the_limit_costs_only_its_own_line) {
  memory_file_system files;
  files.put("s.jsonl", "{\"a\":1}\n{\"a\":\"" + std::string(17 << 20, 'x') + "\"}\n{\"a\":2}\n");
  files.put("s.csv", "a\n1\n\"open\n" + std::string(17 << 20, ' ') + "\n2\n");
  for (const char* name : {"s.jsonl", "s.csv"}) {
    source_driver source{files, name};
    source.with_lines = true;
    source.start();
    const texts rows = source.drain();
    BOOST_TEST_INFO_SCOPE(name);
    BOOST_REQUIRE_GE(rows.size(), 3U);
    BOOST_TEST(rows[1].ends_with("16 MiB, the limit for a row"));
    BOOST_TEST(rows.back() == (name == std::string{"s.csv"} ? "5:2" : "3:2"));
  }
}

BOOST_AUTO_TEST_CASE(many_files_are_read_without_being_held_open) {
  memory_file_system files;
  for (int index = 0; index < 200; ++index) files.put(std::to_string(index) + ".csv", "n\n1\n2\n");
  for (const bool follow : {false, true}) {
    source_driver source{files, "*.csv", {.follow = follow}};
    source.start();
    source.read(1);
    BOOST_TEST(files.open_files() == 0U);
    BOOST_TEST(source.drain().size() == 400U);
  }
}

BOOST_AUTO_TEST_CASE(standard_input_is_read_as_it_comes_and_can_be_rolled_back) {
  memory_file_system files;
  files.feed_standard_input("{\"a\":1}\n{\"a\":2}\n{\"a\"");
  source_driver source{files, "-"};
  source.start();
  source.read(1);
  source.checkpoint();
  BOOST_TEST(source.drain() == (texts{"1", "2"}), per_element());
  BOOST_TEST(source.live_partitions() == 1U);

  source.roll_back();
  files.feed_standard_input(":3}");
  files.close_standard_input();
  BOOST_TEST(source.drain() == (texts{"1", "2", "3"}), per_element());
  BOOST_TEST(source.live_partitions() == 0U);
}

BOOST_AUTO_TEST_CASE(real_files_behave_like_simulated_ones) {
  const scratch_folder scratch;
  memory_file_system memory;
  for (file_system* files : {static_cast<file_system*>(&memory), &real_file_system()}) {
    const std::filesystem::path folder = scratch.path() / "a" / "b";
    files->make_folder(folder);
    const auto file = files->open(folder / "new", open_mode::create);
    file->write(0, "n\n1\n");
    files->rename(folder / "new", folder / "s.csv");
    file->write(4, "2\n");
    file->sync();
    files->sync_folder(folder);
    BOOST_TEST(files->list(folder) == texts{"s.csv"}, per_element());
    BOOST_TEST((files->status(folder / "s.csv") == file->status()));
    BOOST_TEST(!files->open(folder / "new", open_mode::read));
    BOOST_TEST(fails(errc::io, "s.csv", [&] { files->open(folder / "s.csv", open_mode::create); }));

    source_driver source{*files, scratch.path() / "*" / "b" / "*.csv"};
    source.start();
    BOOST_TEST(source.drain() == (texts{"1", "2"}), per_element());
    files->remove(folder / "s.csv");
    BOOST_TEST(!files->status(folder / "s.csv"));
  }
}

BOOST_AUTO_TEST_SUITE_END()
