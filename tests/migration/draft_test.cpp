#include <weir/actors/channels/in_flight.hpp>
#include <weir/runtime/migration/draft.hpp>
#include <weir/serialization/wire/columns.hpp>
#include <weir/state/checkpoints/manifest.hpp>
#include <weir/state/keyed/keyed_store.hpp>
#include <weir/state/stores/memory/memory_store.hpp>

#include <boost/test/unit_test.hpp>

namespace weir {

BOOST_AUTO_TEST_CASE(a_step_can_write_more_state_than_fits_in_memory) {
  constexpr std::size_t instances = 40;
  constexpr std::uint32_t keys = 500;
  const job_setup setup{.memory = std::size_t{256} << 10U};
  const auto value_of = [](std::uint32_t key) { return std::string(200, static_cast<char>(key)); };
  checkpoint migrated;
  {
    migration::draft draft{
        {.stages = {{.snapshots = std::vector<snapshot>(instances)}}}, setup, {}};
    for (snapshot& instance : draft.state.stages[0].snapshots) {
      keyed_store rows{draft.blocks(), "rows"};
      for (std::uint32_t key = 0; key < keys; ++key) {
        rows.put({key, std::to_string(key)}, value_of(key));
        draft.compact(rows);
      }
      rows.save(instance);
    }
    migrated = std::move(draft.state);
  }
  std::size_t on_heap = 0;
  for_each_block(migrated,
                 [&](const block& each) { on_heap += each.mapped ? 0 : each.bytes.view.size(); });
  BOOST_TEST(on_heap < instances * keys * value_of(0).size() / 3);

  memory_store store;
  store.save(migrated);
  const auto stored = store.latest();
  block_manager blocks{{.attempt = 1}, setup.memory};
  for (const snapshot& instance : stored->stages[0].snapshots) {
    keyed_store rows{blocks, "rows"};
    rows.restore({.snapshots = {&instance}});
    while (rows.compact()) continue;
    BOOST_TEST(rows.size() == keys);
    BOOST_TEST(rows.get({7, "7"}).value_or("") == value_of(7));
  }
}

BOOST_AUTO_TEST_CASE(rows_in_flight_are_rewritten_for_their_own_input) {
  const auto numbers = [](std::int64_t first, std::size_t count) {
    batch_builder rows;
    while (rows.rows() < count) {
      rows.row().integer(first++);
      rows.finish_row(start_of_time);
    }
    return rows.take();
  };
  flight_record recorded;
  recorded.add(0, {.bytes = encode_batch(numbers(10, 2).records)}, 2);
  recorded.add(1, {.bytes = encode_batch(numbers(20, 1).records)}, 1);
  stage_state stage{.snapshots = {{.parts = {std::move(recorded).finish()}}}};

  const job_setup setup;
  migration::draft draft{{}, setup, {}};
  draft.rewrite_in_flight(stage, [&](std::size_t input, const batch& rows) {
    return numbers(rows.records[0].row()[0].integer() + 1, 4 * input);
  });
  const state_part& part = stage.snapshots[0].parts.at(0);
  BOOST_TEST(rows_in_flight(stage) == 4U);
  BOOST_TEST(row_view{part.data}[1].integer() == 1);
  BOOST_TEST(decode_batch(part.blocks.at(0).bytes).records.at(0).row()[0].integer() == 21);
}

} // namespace weir
