#pragma once

// Avro resolves a writer's schema against one reader's. A job has only columns, and outlives any
// one version, so here every version of the subject has a say. A column is read from the field
//
//   1. of its name, or else of that name in another case;
//   2. that it was renamed from, by the `aliases` of any versions;
//   3. that it was renamed to, unless another column has that name.
//
// If the writer has none, it is the default that the nearest later version gives, or else the
// nearest earlier one, or else null. So once a field has a default, further versions do not change
// what a record means, and a replay reads what the first run did.

#include <weir/serialization/avro/avro_values.hpp>

#include <memory>

namespace weir {

/// A schema that records were written with, among the versions of its subject.
struct avro_lineage {
  std::shared_ptr<const avro_schema> writer;

  /// Oldest first.
  std::vector<std::shared_ptr<const avro_schema>> versions = {};

  /// How many of them are older than the writer.
  std::size_t older = 0;
};

struct avro_path {
  /// `user.id` is the field `id` of the record `user`.
  std::string name;

  /// Where its value goes, and the type of the column that will take it.
  std::size_t slot = 0;
  data_type type = {};
};

/// Picks fields out of the data of one writer, as text and JSON cells.
class avro_fields {
public:
  /// A datum that is no record is taken for the field `bare`. The record at `watched`, or with ""
  /// the datum itself, is the one that `new_field` is about.
  avro_fields(avro_lineage lineage, std::span<const avro_path> paths, const std::string& bare,
              const std::optional<std::string>& watched);
  ~avro_fields();
  avro_fields(const avro_fields&) = delete;
  avro_fields& operator=(const avro_fields&) = delete;

  /// By slot, with `text_padding`, until the next call. Throws `bad_input`.
  std::span<cell> read(std::string_view datum);

  /// A field of the newest version that had a value in the last datum, and that no path names.
  [[nodiscard]] const std::string* new_field() const { return new_field_; }

private:
  struct node;
  struct plan;
  struct picked {
    std::size_t slot;
    cell_kind kind;
    std::size_t start;
    std::size_t end;
  };

  const plan& plan_for(node& wanted, const avro_type& record);
  void read_value(node& wanted, const avro_type& written, std::size_t depth, avro_input& from);
  void read_record(const plan& how, std::size_t depth, avro_input& from);

  avro_lineage lineage_;
  std::unique_ptr<node> root_;
  node* bare_ = nullptr;
  const node* watched_ = nullptr;

  byte_buffer text_;
  std::vector<picked> picked_;
  std::vector<cell> values_;
  const std::string* new_field_ = nullptr;

  /// The field that is being read, for messages.
  const std::string* reading_ = nullptr;
};

} // namespace weir
