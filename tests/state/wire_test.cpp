#include <weir/serialization/wire/columns.hpp>
#include <weir/tests/state/samples.hpp>

#include <boost/test/unit_test.hpp>

namespace weir {

BOOST_AUTO_TEST_SUITE(stored_messages)

namespace {

/// After the segment table and the root pointer.
constexpr std::size_t version_offset = 16;

shared_bytes aligned_copy(std::string_view bytes) {
  byte_buffer copy;
  copy.append(bytes);
  return copy.share();
}

batch three_rows() {
  batch_builder rows;
  rows.row().text("a").integer(-7);
  rows.finish_row(from_nanos(-5), 9);
  rows.finish_row(start_of_time);
  rows.row().text(std::string(40, 'x')).null();
  rows.finish_row(from_nanos(12), 0);
  batch built = rows.take();
  built.records[2].hash = 0xfeedbeef;
  return built;
}

checkpoint varied_checkpoint() {
  checkpoint state = sample_checkpoint(
      7, {{{1, 2, 5}}, {{1, 2, 3}}, {{1, 2, 900'000}}, {{1, 3, 900'001}}, {{2, 3, UINT64_MAX}}});
  state.taken_at = from_nanos(-3);
  state.finished = true;
  data_type prices = data_type{column_type::numeric}.array();
  prices.precision = 10;
  prices.scale = 2;
  state.stages.push_back(
      {.name = "sink",
       .type = "file",
       .stateful = true,
       .settings = {{"path", std::string{"a\0b", 3}}},
       .inputs = {{{"n", column_type::integer, true, -1, 1}}, {{"prices", prices}}}});
  return state;
}

/// Calls `decode` with each bit flipped and at each shorter length. Returns how often it refused.
template <class Decode>
std::size_t refusals_of_damage(std::string_view message, Decode decode) {
  std::size_t refusals = 0;
  const auto attempt = [&](std::string_view damaged) {
    try {
      decode(aligned_copy(damaged));
      return false;
    } catch (const error& failure) {
      BOOST_REQUIRE(failure.code() == errc::damaged_state);
      return true;
    }
  };
  for (std::size_t size = 0; size < message.size(); ++size) {
    BOOST_REQUIRE(attempt(message.substr(0, size)));
  }
  for (std::size_t bit = 0; bit < message.size() * 8; ++bit) {
    std::string flipped{message};
    flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ 1 << bit % 8);
    refusals += attempt(flipped) ? 1U : 0U;
  }
  return refusals;
}

} // namespace

BOOST_AUTO_TEST_CASE(columns_read_back_aligned) {
  const std::string large(100'001, 'z');
  for (const auto& columns : std::vector<std::vector<std::string_view>>{
           {}, {""}, {"", "", ""}, {"a", "", "12345678", large, "123456789"}}) {
    const shared_bytes message = encode_columns(columns);
    const std::vector<std::string_view> decoded = decode_columns(message.view);
    BOOST_CHECK(decoded == columns);
    for (const std::string_view column : decoded) {
      BOOST_TEST(reinterpret_cast<std::uintptr_t>(column.data()) % 8 == 0U);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_batch_keeps_time_rank_hash_and_row) {
  const batch sent = three_rows();
  const batch received = decode_batch(encode_batch(sent.records));
  const auto same = [](const record& one, const record& other) {
    return one.time == other.time && one.rank == other.rank && one.hash == other.hash &&
           one.row() == other.row();
  };
  BOOST_TEST(std::equal(sent.records.begin(), sent.records.end(), received.records.begin(),
                        received.records.end(), same));
  BOOST_TEST(decode_batch(encode_batch({})).records.empty());
}

BOOST_AUTO_TEST_CASE(a_checkpoint_reads_back_whole) {
  const checkpoint saved = varied_checkpoint();
  const std::string unaligned = "x" + encode_checkpoint(saved);
  const checkpoint read = decode_checkpoint(std::string_view{unaligned}.substr(1));
  BOOST_CHECK(read.id == 7 && read.taken_at == saved.taken_at && read.finished);
  const stage_state& sink = *read.find("sink");
  BOOST_CHECK(sink.type == "file" && sink.stateful && sink.settings == saved.stages[1].settings &&
              sink.inputs == saved.stages[1].inputs);
  BOOST_TEST(read.find("join")->snapshots.at(0).find("rows")->data == "data");
  BOOST_CHECK(std::ranges::equal(blocks_in(read), blocks_in(saved), {}, &block::id, &block::id));
}

BOOST_AUTO_TEST_CASE(a_manifest_spends_two_bytes_on_a_block) {
  snapshot state{{{.name = "rows"}}};
  for (std::uint64_t serial = 0; serial < 50'000; ++serial) {
    state.parts[0].blocks.push_back({{1, 1, serial * 3}});
  }
  const std::string message = encode_snapshot(state);
  BOOST_TEST(message.size() < 100'200U);
  BOOST_TEST(decode_snapshot(message).parts.at(0).blocks.at(49'999).id.serial == 149'997U);
}

BOOST_AUTO_TEST_CASE(damaged_messages_are_refused_or_safe_to_read) {
  const auto read_rows = [](const shared_bytes& message) {
    for (const batch rows = decode_batch(message); const record& each : rows.records) {
      BOOST_REQUIRE(is_valid_row(each.row().bytes()));
    }
  };
  BOOST_TEST(refusals_of_damage(encode_batch(three_rows().records).view, read_rows) > 0U);
  BOOST_TEST(refusals_of_damage(encode_checkpoint(varied_checkpoint()), [](const auto& message) {
               return decode_checkpoint(message.view);
             }) > 0U);
}

BOOST_AUTO_TEST_CASE(a_newer_version_is_refused) {
  const auto newer = [](std::string message) {
    store(message.data() + version_offset, format_version + 1);
    return aligned_copy(message);
  };
  const auto by_version = says(errc::damaged_state, "use a newer weir");
  BOOST_CHECK_EXCEPTION(decode_batch(newer(std::string{encode_batch({}).view})), error, by_version);
  BOOST_CHECK_EXCEPTION(decode_checkpoint(newer(encode_checkpoint({})).view), error, by_version);
  BOOST_CHECK_EXCEPTION(decode_snapshot(newer(encode_snapshot({})).view), error, by_version);
  BOOST_CHECK_EXCEPTION(decode_job_record(newer(encode_job_record({})).view), error, by_version);
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir
