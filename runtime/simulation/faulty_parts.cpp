#include <weir/runtime/simulation/faulty_parts.hpp>

#include <weir/runtime/simulation/wrapped_source.hpp>

namespace weir::simulation {
namespace {

class faulty_store final : public checkpoint_store {
public:
  faulty_store(world& home, checkpoint_store& inner) : world_{home}, inner_{inner} {}

  job_record job() override { return inner_.job(); }
  void clear() override { inner_.clear(); }

  void set_job(const job_record& record) override {
    world_.reach(fault_site::disk, "record job");
    inner_.set_job(record);
    world_.reach(fault_site::disk, "recorded job");
  }

  std::shared_ptr<const checkpoint> latest() override {
    world_.reach(fault_site::disk, "load");
    return inner_.latest();
  }

  std::size_t save(const checkpoint& next) override {
    world_.reach(fault_site::disk, "save", next.id);
    const std::size_t bytes = inner_.save(next);
    world_.reach(fault_site::disk, "saved", next.id);
    return bytes;
  }

  std::vector<block> spill(std::span<const block> blocks) override {
    world_.reach(fault_site::disk, "spill");
    return inner_.spill(blocks);
  }

private:
  world& world_;
  checkpoint_store& inner_;
};

class faulty_partition final : public partition_reader {
public:
  faulty_partition(world& home, std::unique_ptr<partition_reader> inner)
      : world_{home}, inner_{std::move(inner)} {}

  read_status read(read_result& into, std::size_t most_rows) override {
    world_.reach(fault_site::server, "read");
    const std::size_t before = into.rows.rows() + into.bad.size();
    const read_status status = inner_->read(into, most_rows);
    world_.note_rows_read(into.rows.rows() + into.bad.size() - before);
    return status;
  }

  std::string position() override { return inner_->position(); }
  void committed(const std::string& position) override { inner_->committed(position); }
  void feedback(const batch& rows) override { inner_->feedback(rows); }
  [[nodiscard]] std::string label() const override { return inner_->label(); }

private:
  world& world_;
  std::unique_ptr<partition_reader> inner_;
};

class faulty_reader final : public source_reader {
public:
  faulty_reader(world& home, std::unique_ptr<source_reader> inner)
      : world_{home}, inner_{std::move(inner)} {}

  std::vector<partition> partitions() override {
    world_.reach(fault_site::server, "list partitions");
    return inner_->partitions();
  }

  std::unique_ptr<partition_reader> open(const partition& which,
                                         const std::optional<std::string>& position) override {
    world_.reach(fault_site::server, "open partition");
    return std::make_unique<faulty_partition>(world_, inner_->open(which, position));
  }

private:
  world& world_;
  std::unique_ptr<source_reader> inner_;
};

class faulty_writer final : public sink_writer {
public:
  faulty_writer(world& home, std::unique_ptr<sink_writer> inner)
      : world_{home}, inner_{std::move(inner)} {}

  void write(std::span<const record> rows) override {
    world_.reach(fault_site::writer, "write");
    inner_->write(rows);
  }

  std::string prepare(std::uint64_t checkpoint, bool last) override {
    world_.reach(fault_site::writer, "prepare", checkpoint);
    std::string prepared = inner_->prepare(checkpoint, last);
    world_.reach(fault_site::writer, "prepared", checkpoint);
    return prepared;
  }

  void may_defer() override { inner_->may_defer(); }

private:
  world& world_;
  std::unique_ptr<sink_writer> inner_;
};

class faulty_committer final : public sink_committer {
public:
  faulty_committer(world& home, std::unique_ptr<sink_committer> inner)
      : world_{home}, inner_{std::move(inner)} {}

  void commit(const sink_transaction& transaction) override {
    world_.reach(fault_site::server, "commit", transaction.id);
    inner_->commit(interruptible(transaction));
    world_.reach(fault_site::server, "committed", transaction.id);
  }

  void recover(const sink_transaction& restored) override {
    world_.reach(fault_site::server, "recover", restored.id);
    inner_->recover(interruptible(restored));
    world_.reach(fault_site::server, "recovered", restored.id);
  }

private:
  /// Lets a commit break off when only some of its rows are out.
  sink_transaction interruptible(const sink_transaction& whole) {
    sink_transaction copy = whole;
    copy.for_each_batch = [this, rows = whole.for_each_batch, id = whole.id](const auto& visit) {
      rows([&](std::span<const record> some) {
        visit(some);
        world_.reach(fault_site::server, "committed some", id);
      });
    };
    return copy;
  }

  world& world_;
  std::unique_ptr<sink_committer> inner_;
};

class faulty_sink final : public sink_connector {
public:
  faulty_sink(world& home, std::shared_ptr<const sink_connector> inner, file_system& files)
      : world_{home}, inner_{std::move(inner)}, files_{files} {}

  [[nodiscard]] std::size_t max_instances() const override { return inner_->max_instances(); }
  [[nodiscard]] bool local() const override { return inner_->local(); }
  [[nodiscard]] bool fences() const override { return inner_->fences(); }
  [[nodiscard]] bool has_writers() const override { return inner_->has_writers(); }

  [[nodiscard]] std::vector<std::size_t> replaces_by() const override {
    return inner_->replaces_by();
  }

  [[nodiscard]] row_check open_check(const connector_context& context) const override {
    return inner_->open_check(redirected(context));
  }

  void verify(const connector_context& context, const sink_transaction& restored) const override {
    inner_->verify(redirected(context), restored);
  }

  void discard(const connector_context& context) const override {
    inner_->discard(redirected(context));
  }

  [[nodiscard]] std::unique_ptr<sink_writer>
  open_writer(const connector_context& context) const override {
    std::unique_ptr<sink_writer> writer = inner_->open_writer(redirected(context));
    return writer ? std::make_unique<faulty_writer>(world_, std::move(writer)) : nullptr;
  }

  [[nodiscard]] std::unique_ptr<sink_committer>
  open_committer(const connector_context& context) const override {
    return std::make_unique<faulty_committer>(world_, inner_->open_committer(redirected(context)));
  }

private:
  [[nodiscard]] connector_context redirected(connector_context context) const {
    context.files = &files_;
    context.now = [home = &world_] { return home->clock().wall_clock(); };
    return context;
  }

  world& world_;
  std::shared_ptr<const sink_connector> inner_;
  file_system& files_;
};

} // namespace

std::unique_ptr<checkpoint_store> with_faults(world& home, checkpoint_store& store) {
  return std::make_unique<faulty_store>(home, store);
}

std::shared_ptr<const source_connector>
with_faults(world& home, std::shared_ptr<const source_connector> source) {
  return wrap_readers(std::move(source), [&home](std::unique_ptr<source_reader> reader) {
    return std::make_unique<faulty_reader>(home, std::move(reader));
  });
}

std::shared_ptr<const sink_connector>
with_faults(world& home, std::shared_ptr<const sink_connector> sink, file_system& files) {
  return std::make_shared<faulty_sink>(home, std::move(sink), files);
}

} // namespace weir::simulation
