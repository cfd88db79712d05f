// An attempt that stalls at any file operation, and wakes at any of its successor's.

#include <weir/actors/contracts/fencing.hpp>
#include <weir/runtime/connectors/files/file_sink.hpp>
#include <weir/tests/files/reading.hpp>
#include <weir/tests/support/overlap.hpp>

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <sstream>

BOOST_AUTO_TEST_SUITE(takeover)

using namespace weir;
using namespace weir::test;
using namespace std::chrono_literals;

namespace {

/// Calls `step` before each operation whose outcome another attempt can change or see.
class stepped_files final : public memory_file_system {
public:
  std::function<void()> step = [] {};

  std::optional<file_status> status(const path& file) override {
    step();
    return memory_file_system::status(file);
  }

  std::vector<std::string> list(const path& folder) override {
    step();
    return memory_file_system::list(folder);
  }

  std::unique_ptr<open_file> open(const path& file, open_mode mode) override {
    step();
    std::unique_ptr<open_file> opened = memory_file_system::open(file, mode);
    if (!opened) return nullptr;
    return std::make_unique<stepped_file>(*this, std::move(opened));
  }

  void rename(const path& from, const path& to) override {
    step();
    memory_file_system::rename(from, to);
  }

  void remove(const path& file) override {
    step();
    memory_file_system::remove(file);
  }

private:
  struct stepped_file final : open_file {
    stepped_file(stepped_files& on, std::unique_ptr<open_file> opened)
        : disk{on}, file{std::move(opened)} {}

    std::size_t read(std::uint64_t offset, std::span<char> into) override {
      return file->read(offset, into);
    }

    void write(std::uint64_t offset, std::string_view bytes) override {
      disk.step();
      file->write(offset, bytes);
    }

    void sync() override { file->sync(); }
    file_status status() override { return file->status(); }

    stepped_files& disk;
    std::unique_ptr<open_file> file;
  };
};

/// A sink whose rows are the numbers from 0, and someone who reads them.
struct destination {
  destination(overlap& order, const std::string& path, const file_options& options = {})
      : sink{make_file_sink(path, options)}, takes_parts{sink->max_instances() != 1} {
    files.step = [this, &order] {
      if (takes_parts) take_output();
      order.step();
    };
  }

  void take_output() {
    for (const std::string& name : files.memory_file_system::list("out")) {
      if (name.starts_with('.')) continue;
      std::istringstream lines{files.content("out/" + name)};
      for (std::string line; std::getline(lines, line);) {
        if (line != "n") taken.push_back(line);
      }
      files.memory_file_system::remove("out/" + name);
    }
  }

  void require_rows(std::uint64_t count) {
    take_output();
    texts expected;
    for (std::uint64_t row = 0; row < count; ++row) expected.push_back(std::to_string(row));
    std::ranges::sort(expected);
    std::ranges::sort(taken);
    BOOST_TEST_REQUIRE(taken == expected, boost::test_tools::per_element());
  }

  stepped_files files;
  std::shared_ptr<const sink_connector> sink;
  bool takes_parts;
  texts taken;
};

struct sink_attempt {
  sink_attempt(destination& to, std::uint32_t number, sink_transaction restored = {})
      : sink{*to.sink}, context{.name = "report",
                                .columns = {{"n"}},
                                .job_id = "job",
                                .attempt = number,
                                .files = &to.files,
                                .uptime = [] { return duration{0}; }},
        committer{sink.open_committer(context)}, durable{std::move(restored)} {}

  void start() {
    committer->recover(durable);
    for (context.instance = 0; context.instance < (sink.max_instances() == 1 ? 1U : 2U);
         ++context.instance) {
      writers.push_back(sink.open_writer(context));
    }
  }

  /// Each writer gets a row, and the first may leave its file open.
  void prepare(bool last = false, bool defers = false) {
    sink_transaction next{.id = durable.id + 1, .first_row = rows()};
    if (defers) writers[0]->may_defer();
    for (const auto& writer : writers) {
      batch_builder row;
      row.row().text(std::to_string(next.first_row + next.rows++));
      row.finish_row(start_of_time);
      writer->write(row.take().records);
      next.prepared.push_back(writer->prepare(next.id, last));
    }
    durable = next;
  }

  void commit() const { committer->commit(durable); }

  /// What a standby does, up to a commit of its own.
  void succeed() {
    sink.verify(context, durable);
    start();
    prepare();
    commit();
  }

  [[nodiscard]] std::uint64_t rows() const { return durable.first_row + durable.rows; }

  const sink_connector& sink;
  connector_context context;
  std::unique_ptr<sink_committer> committer;
  std::vector<std::unique_ptr<sink_writer>> writers;
  sink_transaction durable;
};

/// `story` gets an attempt with a durable checkpoint, which it has not committed yet.
void for_each_overlap(bool last,
                      const std::function<void(overlap&, destination&, sink_attempt&)>& story) {
  for (const char* path : {"out", "out/all.csv"}) {
    BOOST_TEST_INFO_SCOPE(path);
    overlap::try_all([&](overlap& order) {
      destination out{order, path};
      // After a run's last commit, only the job's record knows of parts that have been taken.
      out.takes_parts = out.takes_parts && !last;
      sink_attempt first{out, 1};
      first.start();
      first.prepare(last, true);
      story(order, out, first);
    });
  }
}

} // namespace

BOOST_AUTO_TEST_CASE(a_stalled_commit_repeats_nothing) {
  for (const bool last : {false, true}) {
    for_each_overlap(last, [](overlap& order, destination& out, sink_attempt& first) {
      sink_attempt second{out, 2, first.durable};
      order.run([&] { first.commit(); }, [&] { second.succeed(); });
      out.require_rows(second.rows());
    });
  }
}

BOOST_AUTO_TEST_CASE(a_stalled_recovery_repeats_nothing_and_spares_its_successors_files) {
  for_each_overlap(false, [](overlap& order, destination& out, sink_attempt& first) {
    sink_attempt second{out, 2, first.durable};
    sink_attempt third{out, 3, first.durable};
    order.run([&] { second.committer->recover(second.durable); }, [&] { third.succeed(); });
    out.require_rows(third.rows());
  });
}

BOOST_AUTO_TEST_CASE(a_stalled_commit_leaves_what_the_next_recovery_needs) {
  for_each_overlap(false, [](overlap& order, destination& out, sink_attempt& first) {
    sink_attempt second{out, 2, first.durable};
    order.run([&] { first.commit(); }, [&] { second.start(); });
    sink_attempt third{out, 3, first.durable};
    third.succeed();
    out.require_rows(third.rows());
  });
}

BOOST_AUTO_TEST_CASE(a_stalled_writer_adds_nothing_and_its_files_go_when_the_job_ends) {
  for_each_overlap(false, [](overlap& order, destination& out, sink_attempt& first) {
    first.commit();
    sink_attempt second{out, 2, first.durable};
    order.run([&] { first.prepare(); }, [&] { second.succeed(); });
    second.prepare(true);
    second.commit();
    out.require_rows(second.rows());
    BOOST_TEST_REQUIRE(out.files.list("out").empty());
  });
}

BOOST_AUTO_TEST_CASE(a_stalled_rebuild_discards_nothing_that_its_successor_has_written) {
  for_each_overlap(true, [](overlap& order, destination& out, sink_attempt& first) {
    first.commit();
    int owner = 1;
    const auto discard_as = [&](int run) {
      connector_context context = first.context;
      context.confirm_ownership = [&, run] {
        order.step();
        if (owner != run) throw taken_over("the mirror");
      };
      out.sink->discard(context);
    };
    sink_attempt second{out, 2, {.id = first.durable.id}};
    order.run([&] { discard_as(1); },
              [&] {
                discard_as(++owner);
                second.succeed();
                second.prepare(true);
                second.commit();
              });
    out.require_rows(second.rows());
  });
}

BOOST_AUTO_TEST_SUITE_END()
