#include <weir/serialization/base/error.hpp>
#include <weir/serialization/csv/csv_encoder.hpp>
#include <weir/serialization/csv/csv_header.hpp>
#include <weir/serialization/csv/csv_parser.hpp>
#include <weir/serialization/csv/csv_splitter.hpp>
#include <weir/serialization/text/byte_finder.hpp>
#include <weir/tests/formats/parsing.hpp>

#include <boost/test/unit_test.hpp>

#include <random>

BOOST_AUTO_TEST_SUITE(csv)

using namespace weir;
using namespace weir::test;
using boost::test_tools::per_element;

namespace {

parsed parse_csv(const row_format& format, const std::string& text, const lines& nulls = {}) {
  return parse_all(*make_csv_parser({format, nulls}), text);
}

lines header_of(const std::string& text) {
  const std::string padded = text + std::string(text_padding, ' ');
  const auto header = find_csv_header({padded.data(), padded.data() + text.size(), true}, {}, {});
  return header ? header->names : lines{};
}

} // namespace

BOOST_AUTO_TEST_CASE(every_scan_kernel_agrees_with_a_plain_loop) {
  std::mt19937 random{2};
  const std::string alphabet = "ab,\"\n\r-\x0b\xac";
  for (int round = 0; round < 200; ++round) {
    std::string text(random() % (scan_window + 1) + text_padding, ' ');
    const std::size_t letters = random() % alphabet.size() + 1;
    for (char& byte : text) byte = alphabet[random() % letters];
    const std::string_view scanned{text.data(), text.size() - text_padding};
    std::vector<std::uint16_t> expected;
    for (std::size_t at = 0; at < scanned.size(); ++at) {
      if (mentions(",\"\n\r", scanned.substr(at, 1))) {
        expected.push_back(static_cast<std::uint16_t>(at));
      }
    }
    for (const scan_kernel kernel : scan_kernels()) {
      scan_offsets found;
      const scan_result result = kernel(scanned, {',', '"', '\n', '\r'}, found);
      BOOST_REQUIRE(std::vector(found.begin(), found.begin() + result.count) == expected);
      BOOST_REQUIRE(!result.ascii || scanned.find('\xac') == std::string_view::npos);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_short_row_is_padded_unless_the_file_stops_within_it) {
  const row_format format = format_of({"a", "b", "c"});
  BOOST_TEST(parse_csv(format, "a,b,c\n1,2,3\n4,5\n").rows == (lines{"1|2|3", "4|5|~"}),
             per_element());
  BOOST_TEST(parse_csv(format, "a,b,c\n1,2\n4,5").rows == (lines{"1|2|~", "4|5|~"}), per_element());

  const parsed cut = parse_csv(format, "a,b,c\n1,2,3\n4,5");
  BOOST_TEST(cut.rows == lines{"1|2|3"}, per_element());
  BOOST_TEST(cut.bad.at(0).starts_with("3: '4,5' has 2 of the header's 3 cells and no line end"));
}

BOOST_AUTO_TEST_CASE(files_as_people_save_them_read_like_a_clean_one) {
  const lines expected{"ann|café|1", "bob|~|2"};
  for (const char* text : {
           "user,note,t\nann,café,1\nbob,,2\n",
           "user,note,t\r\nann,café,1\r\nbob,,2",
           "user,note,t\rann,café,1\rbob,,2\r",
           "user\tnote\tt\nann\tcafé\t1\nbob\t\t2\n",
           "sep=;\nuser;note;t\nann;café;1\nbob;;2\n",
           "t|user|note\n1|ann|café\n2|bob\n",
           "Export of 1 May,,\n\nUser, NOTE ,T\nann,café,1\n\n,,\n  \nbob,,2\n",
           "\"Sales\" by user, daily, final\nuser,note,t\nann,café,1\nbob,,2\n",
           "\"user\",\"note\",\"t\"\n\"ann\",\"café\",\"1\"\n\"bob\",\"\",\"2\"",
           "user,note,t\nann,café,1,\nbob,,2,\n",
           "user, note, t\nann, \"café\", 1\nbob, ,  2\n",
           "user | note | t\nann  | café | 1\nbob  |      | 2\n",
           "user,note,t\nann,café,1\nuser,note,t\nbob,,2\n",
           ",user,note,t,,\n0,ann,café,1,,\n1,bob,,2,,\n",
       }) {
    BOOST_TEST_INFO_SCOPE(text);
    const parsed result = parse_csv(format_of({"user", "note", "t"}), text);
    BOOST_TEST(result.rows == expected, per_element());
    BOOST_TEST(result.bad.empty());
  }
}

BOOST_AUTO_TEST_CASE(a_header_is_found_without_knowing_its_names) {
  const lines expected{"a", "b"};
  BOOST_TEST(header_of("a;b\n1,5;2,5\n3,5;4,5\n") == expected, per_element());
  BOOST_TEST(header_of("Report,\n\na,b\nx,y\n") == expected, per_element());
  BOOST_TEST(header_of("a,b\n1,2,3\n4,5,6\n") == expected, per_element());
  BOOST_TEST(header_of("a,b\nx,y,z\nu,v,w\n") == expected, per_element());
  BOOST_TEST(header_of("a,b\nx,\ny,\n") == expected, per_element());
  BOOST_TEST(header_of("Exported:,2024-03-01\n\na,b\nx,y\n") == expected, per_element());
  BOOST_TEST(header_of("Report\na,b\nx,1\n") == expected, per_element());
  BOOST_TEST(header_of("name\nLee,Bo\nKim,Jo\n") == lines{"name"}, per_element());
  BOOST_TEST(header_of("a,2023\nx,5\n") == (lines{"a", "2023"}), per_element());
  BOOST_CHECK_THROW(header_of("x,1\ny,2\n"), error);
  BOOST_CHECK_THROW(header_of("a,b;c\n1,2;3\n"), error);
  BOOST_CHECK_THROW(parse_csv(format_of({"a"}), "a,a\n1,2\n"), error);
}

BOOST_AUTO_TEST_CASE(a_bad_row_is_named_by_its_line_and_costs_no_other) {
  const parsed result = parse_csv(format_of({"id", "name"}), "id,name\n"
                                                             "1,\"two\r\nlines\"\n"
                                                             "2,Lee, Bo\n"
                                                             "3,\"open\n"
                                                             "4,\"5\"\" pipe\"\n"
                                                             "5,caf\xE9\n"
                                                             "6,5\" pipe\n"
                                                             "7,Lee,\n"
                                                             "8,\"open\n"
                                                             "9,last\n");
  BOOST_TEST(result.rows == (lines{"1|two\r\nlines", "4|5\" pipe", "6|5\" pipe", "9|last"}),
             per_element());
  BOOST_REQUIRE_EQUAL(result.bad.size(), 5U);
  BOOST_TEST(result.bad[0].starts_with("4: '2,Lee, Bo' has 3 cells"));
  BOOST_TEST(result.bad[1].starts_with("5: '3,\"open' has a quote"));
  BOOST_TEST(result.bad[2].starts_with("7: the byte 0xE9"));
  BOOST_TEST(result.bad[3].starts_with("9: '7,Lee,' has 3 cells"));
  BOOST_TEST(mentions(result.bad[4], "never closed"));
  BOOST_TEST(result.good.records.back().rank == 11U);
}

BOOST_AUTO_TEST_CASE(a_stray_quote_in_a_tab_separated_file_is_text_unless_it_could_be_closed) {
  const row_format format = format_of({"n", "query"});
  BOOST_TEST(parse_csv(format, "n\tquery\n1\t\"big\" data\n2\t\"open\n3\t\"a\"\n4\t\"x\n").rows ==
                 (lines{"1|\"big\" data", "2|\"open", "3|a", "4|\"x"}),
             per_element());
  BOOST_TEST(parse_csv(format, "n\tquery\n1\t\"two\nlines\"\n").rows == lines{"1|two\nlines"},
             per_element());
  const parsed doubtful = parse_csv(format, "n\tquery\n1\t\"big\n2\tb\n3\tpipe 12\"\n");
  BOOST_TEST(doubtful.rows == (lines{"2|b", "3|pipe 12\""}), per_element());
  BOOST_TEST(doubtful.bad.size() == 1U);
}

BOOST_AUTO_TEST_CASE(every_line_of_a_chain_of_stray_quotes_is_one_bad_row) {
  std::string text = "a,b\n";
  for (int row = 0; row < 20'000; ++row) text += row % 2 == 0 ? "x\",\"y\n" : "1,2\n";
  const parsed result = parse_csv(format_of({"a", "b"}), text);
  BOOST_TEST(result.rows.size() == 10'000U);
  BOOST_TEST(result.bad.size() == 10'000U);
}

BOOST_AUTO_TEST_CASE(both_splitters_agree) {
  std::mt19937 random{8};
  const std::string alphabet = "ab ,,\"\"\n\r";
  for (int round = 0; round < 5000; ++round) {
    std::string text(random() % 12 + text_padding, ' ');
    for (char& byte : text) byte = alphabet[random() % alphabet.size()];
    text_cursor one{text.data(), text.data() + text.size() - text_padding, round % 2 == 0};
    text_cursor other = one;
    BOOST_TEST_INFO_SCOPE(one.rest());
    std::array<std::string_view, 16> quick_cells;
    std::array<std::string_view, 16> slow_cells;
    scan_offsets offsets;
    byte_buffer quick_bytes;
    byte_buffer slow_bytes;
    const csv_split quick = csv_splitter{one, {}, offsets, quick_bytes}.split(one, quick_cells);
    const csv_split slow = split_csv_row(other, {}, slow_cells, slow_bytes);
    BOOST_REQUIRE(quick.outcome == slow.outcome && one.next == other.next &&
                  one.line == other.line);
    BOOST_REQUIRE(quick.outcome != csv_outcome::row || quick_cells == slow_cells);
  }
}

BOOST_AUTO_TEST_CASE(fields_become_their_columns_types) {
  const row_format format{.columns = {{"n", column_type::integer, true, -128, 255},
                                      {"x", column_type::real},
                                      {"ok", column_type::boolean},
                                      {"at", column_type::time}}};
  const parsed result = parse_csv(format,
                                  "n,x,ok,at\n255,1e3,TRUE,2024-01-01\n -128 ,NA,0,\n"
                                  "256,,,\n1.5,,,\nNA,1,,\n1,one,,\n1,,maybe,\n",
                                  {"NA"});
  BOOST_TEST(result.rows == (lines{"255|1000|true|2024-01-01T00:00:00Z", "-128|~|false|~"}),
             per_element());
  BOOST_REQUIRE_EQUAL(result.bad.size(), 5U);
  BOOST_TEST(result.bad[0] == "4: column 'n': '256' is outside the range of its type, -128 to 255");
  BOOST_TEST(mentions(result.bad[2], "no value"));
}

BOOST_AUTO_TEST_CASE(an_integer_has_the_same_bytes_however_it_was_read) {
  std::string text = "n\n";
  byte_buffer expected;
  for (int shift = 0; shift < 64; ++shift) {
    const std::int64_t most = INT64_MAX >> shift;
    for (const std::int64_t value : {most, most / 2 + 1, -most - 1}) {
      text += std::to_string(value) + '\n';
      row_writer{expected}.integer(value);
    }
  }
  const parsed result = parse_csv({.columns = {{"n", column_type::integer}}}, text);
  BOOST_TEST((result.good.storage.view == expected.view()));
}

BOOST_AUTO_TEST_CASE(quotes_around_every_cell_change_nothing) {
  std::mt19937 random{6};
  const lines values{
      "", " ", "7", "NA", "é", "x", "1700000000", std::string(30, 'y'), std::string(31, 'z')};
  std::string plain = "a,b,t\n";
  std::string quoted = plain;
  for (int count = 0; count < 3000; ++count) {
    const auto cells = random() % 50 == 0 ? random() % 3 + 2 : 3;
    for (std::size_t index = 0; index < cells; ++index) {
      const bool is_time = index == 2 && random() % 20 != 0;
      const std::string& value = values[is_time ? 6 : random() % values.size()];
      const char* line_end = count / 500 % 2 == 0 ? "\n" : "\r\n";
      const char* after = index + 1 < cells ? "," : line_end;
      plain += value + after;
      quoted += '"' + value + '"' + after;
    }
  }
  for (const lines& names : {lines{"a", "b", "t"}, lines{"absent", "a", "t"}}) {
    row_format format = format_of(names);
    format.time_column = 2;
    format.times.unit = std::chrono::seconds{1};
    const parsed one = parse_csv(format, plain, {"NA"});
    const parsed other = parse_csv(format, quoted, {"NA"});
    BOOST_TEST((one.good.storage.view == other.good.storage.view));
    BOOST_TEST(one.bad.size() == other.bad.size());
    BOOST_TEST(one.good.records.size() > 2500U);
    BOOST_TEST(one.good.records.back().rank == other.good.records.back().rank);
  }
}

BOOST_AUTO_TEST_CASE(any_rows_survive_being_written_and_read) {
  std::mt19937 random{3};
  const lines pieces{"a", "0", ",", "\"", "\n", "\r", " ", "é", ";", "\t", "0123456789abcdef"};
  for (const lines& names : {lines{"only"}, lines{"x,y", "b", "c"}}) {
    const row_format format = format_of(names);
    batch_builder built;
    for (int count = 0; count < 2000; ++count) {
      for (std::size_t index = 0; index < names.size(); ++index) {
        // A row of several cells that are all blank is a blank row.
        std::string value = index == 1 ? "b" : "";
        for (auto left = random() % 6; left > 0; --left) value += pieces[random() % pieces.size()];
        built.row().add({value.empty() ? cell_kind::null : cell_kind::text, value});
      }
      built.finish_row(start_of_time);
    }
    const batch rows = built.take();
    const csv_encoder encoder{format.columns};
    byte_buffer text;
    text.append(encoder.header());
    encoder.encode_lines(rows.records, text);
    const parsed result = parse_csv(format, std::string{text.view()});
    BOOST_TEST(result.good.records.size() == rows.records.size());
    BOOST_TEST((result.good.storage.view == rows.storage.view));
  }
}

BOOST_AUTO_TEST_SUITE_END()
