#pragma once

// A sink commits in two phases. Its writers, one for each instance, stage rows and prepare them at
// a barrier. Its one committer publishes them once the checkpoint is durable. A sink that has
// nowhere to stage has no writers: the checkpoint itself then keeps its rows.
//
// A destination may reject a row. A `row_check` says so before the checkpoint, and a committer
// after it, by `rows_rejected`. The runtime then names the row and ends the job, or sets it aside.
//
// With standbys or workers, a writer or committer of an earlier attempt may stall at any
// instruction and wake after later attempts have committed much more. The runtime cannot stop a
// call that is under way, and no check before an act can. What holds is this: a committer only ever
// gets the transaction of a durable checkpoint, and its successor recovers that one or a later one.
// So a sink is safe if publishing is idempotent at the destination itself, names what it stages by
// `connector_context::attempt`, and never removes what a later attempt has staged. Better, the
// destination records the attempt in `recover` and refuses earlier ones, which throw `taken_over`.

#include <weir/actors/contracts/context.hpp>
#include <weir/serialization/base/error.hpp>
#include <weir/serialization/rows/batch.hpp>

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace weir {

struct rejection {
  /// Counts the rows that were given, from 0.
  std::uint64_t place = 0;

  /// The cause alone: the runtime adds the row and the remedy.
  std::string reason;
};

/// Adds, in order, those of the rows that the destination is sure to reject. Each instance has its
/// own. It must not wait for a destination that is down: a row that it cannot judge passes.
using row_check = std::function<void(std::span<const record> rows, std::vector<rejection>& into)>;

/// From a writer that has taken all the other rows of the call. Or from the committer of a sink
/// that `has_writers` denies, and then places count the rows of `for_each_batch`. If the sink skips
/// bad rows, that call is repeated without them after a checkpoint, so name all that you know.
class rows_rejected : public error {
public:
  /// At least one.
  explicit rows_rejected(std::vector<rejection> rows);

  [[nodiscard]] const std::vector<rejection>& rows() const { return *rows_; }

private:
  std::shared_ptr<const std::vector<rejection>> rows_;
};

class sink_writer {
public:
  virtual ~sink_writer() = default;

  virtual void write(std::span<const record> rows) = 0;

  /// Makes what was written durable but not visible, and returns what the committer needs to
  /// publish it; empty if there is nothing. After the `last` checkpoint of a run no row follows.
  virtual std::string prepare(std::uint64_t checkpoint, bool last) = 0;

  /// Comes to all instances before a `prepare` that follows others closely. A writer that makes a
  /// file for each may then leave these rows to be published with the next that comes without it.
  virtual void may_defer() {}
};

/// What one checkpoint adds to a sink, or several if the sink has fallen behind. It is the same
/// whenever it is committed again, but for rejected rows, and only the latest one ever is.
struct sink_transaction {
  /// Its newest checkpoint. Ids rise, with gaps; 0 means that the job has none yet.
  std::uint64_t id = 0;

  /// What the writers prepared, by instance and then oldest first.
  std::vector<std::string> prepared;

  /// How many rows the sink got before this transaction, and in it. A row's number, counted from
  /// `first_row`, is the same in every replay and belongs to no other row.
  std::uint64_t first_row = 0;
  std::uint64_t rows = 0;

  /// Of a sink without writers: passes the rows to its argument, always in the same order.
  std::function<void(const std::function<void(std::span<const record>)>&)> for_each_batch;

  /// The commit is known to have succeeded earlier. Only `recover` sees this set.
  bool published = false;

  /// The numbers of the rows that were rejected, ascending. `for_each_batch` leaves them out.
  std::vector<std::uint64_t> skipped = {};

  /// The places in `for_each_batch`, ascending, at which the rows of another instance or of a later
  /// checkpoint begin.
  std::vector<std::uint64_t> breaks = {};
};

/// On an `unavailable` error from either call, the runtime shows the reason, backs off and repeats
/// it.
class sink_committer {
public:
  virtual ~sink_committer() = default;

  /// Publishes a transaction. Called also for one without rows.
  virtual void commit(const sink_transaction& transaction) = 0;

  /// Comes first in every attempt, before any writer opens. Completes the commit of the restored
  /// checkpoint, which may have been done wholly or in part, and discards what this or earlier
  /// attempts staged after it.
  virtual void recover(const sink_transaction& restored) {
    if (restored.id != 0 && !restored.published) commit(restored);
  }
};

/// The description of a sink, shared by all its instances and attempts.
class sink_connector {
public:
  virtual ~sink_connector() = default;

  /// The most instances that may write; 0 for any number.
  [[nodiscard]] virtual std::size_t max_instances() const { return 0; }

  /// Whether its writers can only run in the coordinator's process.
  [[nodiscard]] virtual bool local() const { return true; }

  /// Whether it writes only through `connector_context::files`, a line for each row, and stages
  /// only in files whose names start with a dot. The simulator then runs it rather than a stand-in.
  [[nodiscard]] virtual bool confined() const { return false; }

  /// False promises that `open_writer` returns null. Checkpoints, and so the other sinks, then go
  /// on while its commit is under way or its destination is down.
  [[nodiscard]] virtual bool has_writers() const { return true; }

  /// Promises that once a committer has recovered, the destination takes nothing more from one of
  /// an earlier attempt. Unless the sink is `local` or has writers, its committer may then run on a
  /// worker. Any other runs beside the coordinator, one call at a time.
  [[nodiscard]] virtual bool fences() const { return false; }

  /// Where its input has the columns of a key, if a row takes the place of earlier ones with that
  /// key. A rejected row does not end the job if it is replaced before the checkpoint.
  [[nodiscard]] virtual std::vector<std::size_t> replaces_by() const { return {}; }

  /// Before a run, altering nothing: throws `incompatible_state` if the destination holds output
  /// that the stored state does not account for, and `invalid_job` if it cannot take these columns.
  virtual void verify(const connector_context& /*context*/,
                      const sink_transaction& /*restored*/) const {}

  /// For output that cannot carry the job's mark: whether it is what `stored` has left behind.
  [[nodiscard]] virtual bool accounts_for_output(const connector_context& /*context*/,
                                                 const sink_transaction& /*stored*/) const {
    return true;
  }

  /// Removes this job's own earlier output, for a fresh start. `job_id` is that of the discarded
  /// state, and empty if there is none or it does not account for the output.
  virtual void discard(const connector_context& /*context*/) const {}

  /// How many of the sink's rows readers have been given, before or after the transaction's commit.
  [[nodiscard]] virtual std::uint64_t rows_published(const sink_transaction& transaction,
                                                     bool committed) const {
    return transaction.first_row + (committed ? transaction.rows : 0);
  }

  /// Null if no row can be judged before its commit.
  [[nodiscard]] virtual row_check open_check(const connector_context& /*context*/) const {
    return nullptr;
  }

  /// Null has the checkpoint keep the rows.
  [[nodiscard]] virtual std::unique_ptr<sink_writer>
  open_writer(const connector_context& /*context*/) const {
    return nullptr;
  }

  [[nodiscard]] virtual std::unique_ptr<sink_committer>
  open_committer(const connector_context& context) const = 0;
};

/// What `verify` throws if the unpublished rows were staged in a way that this sink does not know.
error rows_for_another_destination(const std::string& sink);

} // namespace weir
