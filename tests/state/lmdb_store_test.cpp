#include <weir/state/stores/lmdb/lmdb_store.hpp>
#include <weir/tests/state/samples.hpp>
#include <weir/tests/support/child_process.hpp>

#include <boost/test/unit_test.hpp>

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <random>

namespace weir {

struct state_folder {
  scratch_folder folder;

  [[nodiscard]] auto run() const { return open_lmdb_store(folder.path(), store_access::run); }
  [[nodiscard]] auto inspect() const {
    return open_lmdb_store(folder.path(), store_access::inspect);
  }

  /// Names the blocks from `id` on, some too small for pages of their own.
  static checkpoint sliding(checkpoint_id id, std::size_t blocks = 4) {
    std::vector<block> window;
    for (std::uint64_t serial = id; serial < id + blocks; ++serial) {
      window.push_back(sample_block(serial, serial % 4 == 0 ? 5000 + serial % 7 * 900 : 700));
    }
    return sample_checkpoint(id, std::move(window));
  }

  static bool is_sliding(const checkpoint& found, std::size_t blocks = 4) {
    const auto bytes = [](const block& each) { return each.bytes.view; };
    return std::ranges::equal(blocks_in(found), blocks_in(sliding(found.id, blocks)), {}, bytes,
                              bytes);
  }

  void save_three() const {
    const auto store = run();
    store->set_job({.id = "job", .attempt = 2, .published = 1});
    for (checkpoint_id id = 1; id <= 3; ++id) store->save(sliding(id, 16));
  }

  /// True if the store reads exactly as `save_three` left it, false if it says that it is damaged.
  [[nodiscard]] bool reads_back() const {
    try {
      const auto store = run();
      const auto latest = store->latest();
      BOOST_REQUIRE(store->job().attempt == 2 && latest && latest->id == 3);
      BOOST_REQUIRE(is_sliding(*latest, 16));
      return true;
    } catch (const error& failure) {
      BOOST_REQUIRE_MESSAGE(says(errc::damaged_state, folder.path())(failure), failure.what());
      return false;
    }
  }
};

namespace {

/// Runs `work` in a process of its own, which exits with 0 if that returns true.
class forked {
public:
  template <class Work>
  explicit forked(Work work) : id_{::fork()} {
    if (id_ != 0) return;
    try {
      ::_exit(work() ? 0 : 1);
    } catch (...) {
      ::_exit(2);
    }
  }

  ~forked() {
    if (id_ > 0 && ::kill(id_, SIGKILL) == 0) wait();
  }

  forked(const forked&) = delete;
  forked& operator=(const forked&) = delete;

  int wait() {
    int status = -1;
    ::waitpid(std::exchange(id_, 0), &status, 0);
    return status;
  }

private:
  pid_t id_;
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(durable_store, state_folder)

BOOST_AUTO_TEST_CASE(a_reopened_store_has_its_job_and_latest_checkpoint) {
  save_three();
  BOOST_TEST(reads_back());
  BOOST_TEST(inspect()->job().id == "job");
  BOOST_TEST(inspect()->job().published == 1U);
  BOOST_TEST(inspect()->latest()->id == 3U);
}

BOOST_AUTO_TEST_CASE(inspecting_a_missing_folder_creates_nothing) {
  BOOST_TEST(!open_lmdb_store(folder / "absent", store_access::inspect)->latest());
  BOOST_TEST(!std::filesystem::exists(folder / "absent"));
}

BOOST_AUTO_TEST_CASE(a_folder_admits_one_run_until_its_last_block_is_dropped) {
  auto store = run();
  BOOST_CHECK_EXCEPTION(std::ignore = run(), error, says(errc::invalid_job, "another run"));
  BOOST_CHECK_EXCEPTION(std::ignore = inspect(), error, says(errc::invalid_job, "this process"));
  open_lmdb_store(folder / "other", store_access::run)->set_job({.id = "other"});

  std::vector<block> twins = store->spill(std::vector{sample_block(1)});
  store.reset();
  BOOST_TEST(is_intact(twins[0]));
  BOOST_CHECK_THROW(std::ignore = run(), error);
  twins.clear();
  BOOST_TEST(run()->job().id.empty());
}

BOOST_AUTO_TEST_CASE(lent_blocks_of_any_size_hold_still_while_the_file_stops_growing) {
  const auto store = run();
  std::vector<block> originals;
  for (std::size_t size = 2000; size < 2100; size += 4)
    originals.push_back(sample_block(size, size));
  const std::vector<block> twins = store->spill(originals);
  std::uintmax_t warmed_up = 0;
  for (checkpoint_id id = 1; id <= 150; ++id) {
    store->save(sliding(id));
    if (id == 40) warmed_up = file_size(folder / "data.mdb");
  }
  BOOST_TEST(file_size(folder / "data.mdb") < warmed_up * 5 / 4);
  BOOST_TEST(std::ranges::all_of(twins, is_intact));
}

BOOST_AUTO_TEST_CASE(a_checkpoint_of_many_transactions_reads_back) {
  const shared_bytes bytes = sample_block(0, 1 << 20).bytes;
  std::vector<block> blocks;
  for (std::uint64_t serial = 0; serial < 70; ++serial) blocks.push_back({{1, 1, serial}, bytes});
  run()->save(sample_checkpoint(1, blocks));
  const std::vector<block> read = blocks_in(*run()->latest());
  BOOST_TEST(std::ranges::count(read, bytes.view,
                                [](const block& each) { return each.bytes.view; }) == 70);
}

BOOST_AUTO_TEST_CASE(a_run_can_be_inspected_and_killed_at_any_time) {
  checkpoint_id seen = 0;
  for (int kills = 0; kills < 8; ++kills) {
    const forked job{[&] {
      const auto store = run();
      const auto resumed = store->latest();
      for (checkpoint_id id = resumed ? resumed->id + 1 : 1; id < 100'000; ++id) {
        store->save(sliding(id));
      }
      return true;
    }};
    const checkpoint_id wanted = seen + 5;
    wait_until(
        [&] {
          const auto latest = inspect()->latest();
          BOOST_REQUIRE(latest ? latest->id >= seen && is_sliding(*latest) : seen == 0);
          if (latest) seen = latest->id;
          return seen >= wanted;
        },
        "five more checkpoints");
  }
  BOOST_TEST(is_sliding(*run()->latest()));
}

BOOST_AUTO_TEST_CASE(a_write_that_finds_no_room_leaves_the_earlier_checkpoint) {
  save_three();
  forked job{[&] {
    const rlimit limit{1 << 20, 1 << 20};
    if (std::signal(SIGXFSZ, SIG_IGN) == SIG_ERR || ::setrlimit(RLIMIT_FSIZE, &limit) != 0) {
      return false;
    }
    const auto store = run();
    try {
      store->save(sample_checkpoint(4, {sample_block(99, 2 << 20)}));
      return false;
    } catch (const error& failure) {
      store->save(sliding(3, 16));
      return says(errc::io, "cannot write the state")(failure);
    }
  }};
  BOOST_TEST(job.wait() == 0);
  BOOST_TEST(reads_back());
}

BOOST_AUTO_TEST_CASE(an_interrupted_creation_starts_over) {
  folder.write("data.mdb", std::string(5000, 'x'));
  folder.write("format.new", "weir st");
  BOOST_TEST(!inspect()->latest());
  save_three();
  BOOST_TEST(reads_back());
}

BOOST_AUTO_TEST_CASE(a_lost_or_newer_marker_is_refused) {
  save_three();
  folder.write("format", "weir state, format 3\n");
  BOOST_CHECK_EXCEPTION(std::ignore = run(), error, says(errc::damaged_state, "use a newer weir"));
  folder.write("format", "");
  BOOST_TEST(!reads_back());
  remove(folder / "format");
  BOOST_TEST(!reads_back());
  folder.write("format", "weir state, format 1\n");
  BOOST_TEST(reads_back());
}

BOOST_AUTO_TEST_CASE(a_cut_file_is_an_error_unless_it_lost_nothing) {
  save_three();
  const std::uintmax_t whole = file_size(folder / "data.mdb");
  for (std::uintmax_t size = whole; size > 0;) {
    size -= std::min<std::uintmax_t>(size, 1500);
    resize_file(folder / "data.mdb", size);
    BOOST_TEST((!reads_back() || size > whole / 2));
  }
  remove(folder / "data.mdb");
  BOOST_TEST(!reads_back());
}

BOOST_AUTO_TEST_CASE(a_flipped_bit_is_an_error_unless_it_changed_nothing) {
  save_three();
  const std::string intact = folder.read("data.mdb");
  std::fstream file{folder / "data.mdb", std::ios::in | std::ios::out | std::ios::binary};
  std::size_t noticed = 0;
  const auto flip = [&](std::size_t at, std::size_t bit) {
    const auto offset = static_cast<std::streamoff>(at);
    file.seekp(offset).put(static_cast<char>(intact[at] ^ 1 << bit)).flush();
    BOOST_TEST_CONTEXT("bit " << bit << " of byte " << at) { noticed += reads_back() ? 0U : 1U; }
    file.seekp(offset).put(intact[at]).flush();
  };
  // The two transaction numbers, whose damage could bring back an older checkpoint.
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  for (std::size_t bit = 0; bit < 16; ++bit) flip(bit / 8 * page + 144, bit % 8);
  BOOST_TEST(noticed == 16U);

  // A page's structure lies near its two ends.
  std::mt19937_64 random{1};
  for (int round = 0; round < 2000; ++round) {
    const std::size_t inset = random() % (round % 3 == 0 ? page : 160);
    const std::size_t start = random() % (intact.size() / page) * page;
    flip(start + (round % 3 == 1 ? page - 1 - inset : inset), random() % 8);
  }
  BOOST_TEST(noticed > 500U);
}

BOOST_AUTO_TEST_SUITE_END()

} // namespace weir
