#include <weir/serialization/wire/columns.hpp>

#include <weir/schemas/columns.capnp.h>
#include <weir/serialization/wire/message.hpp>

#include <array>

namespace weir {
namespace {

constexpr std::size_t word_bytes = sizeof(capnp::word);

/// Cap'n Proto counts the bytes of a list, and the words of a segment, in 29 bits.
constexpr std::size_t count_limit = std::size_t{1} << 29;

/// `counts` is left out if all are 1.
enum batch_column : std::size_t {
  times,
  ranks,
  hashes,
  row_sizes,
  row_bytes,
  counts,
  batch_columns
};

constexpr std::size_t words_for(std::size_t bytes) { return (bytes + word_bytes - 1) / word_bytes; }

/// Lays out a message with columns of these sizes, and says in `starts` where to write each.
shared_bytes allocate_columns(std::span<const std::size_t> sizes, std::span<char*> starts,
                              const word_allocator& allocate = {}) {
  // The segment table, the root pointer, the root, and a pointer for each column.
  const std::size_t header_words = 2 + capnp::sizeInWords<wire::Columns>() + sizes.size();
  std::size_t words = header_words;
  for (const std::size_t size : sizes) {
    words += words_for(size);
    if (size >= count_limit || words >= count_limit) {
      throw error{errc::bad_input, "a row or a value of state is larger than the limit of 512 MiB"};
    }
  }

  // The builder expects zeroes, but never looks at the columns: only the rest is cleared.
  std::shared_ptr<std::uint64_t[]> buffer =
      allocate ? allocate(words) : std::make_shared_for_overwrite<std::uint64_t[]>(words);
  std::memset(buffer.get(), 0, header_words * word_bytes);
  buffer[0] = std::uint64_t{words - 1} << 32; // One segment, of this size.
  capnp::FlatMessageBuilder message{{reinterpret_cast<capnp::word*>(buffer.get() + 1), words - 1}};
  auto root = message.initRoot<wire::Columns>();
  root.setVersion(format_version);
  auto columns = root.initColumns(static_cast<unsigned>(sizes.size()));
  for (unsigned index = 0; index < sizes.size(); ++index) {
    const std::size_t size = sizes[index];
    starts[index] = columns.init(index, static_cast<unsigned>(size)).asChars().begin();
    std::memset(starts[index] + size, 0, words_for(size) * word_bytes - size);
  }
  message.requireFilled();
  const std::string_view bytes{reinterpret_cast<const char*>(buffer.get()), words * word_bytes};
  return {bytes, std::move(buffer)};
}

} // namespace

shared_bytes encode_columns(std::span<const std::string_view> columns,
                            const word_allocator& allocate) {
  std::vector<std::size_t> sizes;
  sizes.reserve(columns.size());
  for (const std::string_view column : columns) sizes.push_back(column.size());
  std::vector<char*> starts(columns.size());
  shared_bytes message = allocate_columns(sizes, starts, allocate);
  for (std::size_t index = 0; index < columns.size(); ++index) {
    columns[index].copy(starts[index], sizes[index]);
  }
  return message;
}

std::vector<std::string_view> decode_columns(std::string_view message) {
  return wire::read_message<wire::Columns>("a block", message, [](wire::Columns::Reader root) {
    const auto stored = root.getColumns();
    std::vector<std::string_view> columns;
    columns.reserve(stored.size());
    for (const auto column : stored) columns.push_back(wire::view_of(column));
    return columns;
  });
}

shared_bytes encode_batch(std::span<const record> records) {
  const std::size_t count = records.size();
  std::array<std::size_t, batch_columns> sizes{count * 8, count * 8, count * 4,
                                               count * 4, 0,         count * 8};
  bool has_counts = false;
  for (const record& each : records) {
    sizes[row_bytes] += each.size;
    has_counts |= each.count != 1;
  }
  std::array<char*, batch_columns> starts{};
  shared_bytes message =
      allocate_columns(std::span{sizes}.first(has_counts ? batch_columns : counts), starts);
  for (std::size_t index = 0; index < count; ++index) {
    const record& each = records[index];
    store(starts[times] + index * 8, to_nanos(each.time));
    store(starts[ranks] + index * 8, each.rank);
    store(starts[hashes] + index * 4, each.hash);
    store(starts[row_sizes] + index * 4, each.size);
    if (has_counts) store(starts[counts] + index * 8, each.count);
    starts[row_bytes] += each.row().bytes().copy(starts[row_bytes], each.size);
  }
  return message;
}

batch decode_batch(shared_bytes message) {
  constexpr std::string_view what = "a batch of rows";
  const std::vector<std::string_view> columns = decode_columns(message.view);
  const bool has_counts = columns.size() == batch_columns;
  if (!has_counts && columns.size() != counts)
    wire::refuse(what, "it has the wrong number of columns");
  const std::size_t count = columns[times].size() / 8;
  if (columns[times].size() != count * 8 || columns[ranks].size() != count * 8 ||
      columns[hashes].size() != count * 4 || columns[row_sizes].size() != count * 4 ||
      (has_counts && columns[counts].size() != count * 8)) {
    wire::refuse(what, "its columns differ in length");
  }

  batch decoded{.storage = std::move(message)};
  decoded.records.reserve(count);
  std::string_view rows = columns[row_bytes];
  for (std::size_t index = 0; index < count; ++index) {
    const auto size = load<std::uint32_t>(columns[row_sizes].data() + index * 4);
    if (size > rows.size() || !is_valid_row(rows.substr(0, size))) {
      wire::refuse(what, "a row is malformed");
    }
    decoded.records.push_back(
        {.time = from_nanos(load<std::int64_t>(columns[times].data() + index * 8)),
         .rank = load<row_rank>(columns[ranks].data() + index * 8),
         .data = rows.data(),
         .size = size,
         .hash = load<std::uint32_t>(columns[hashes].data() + index * 4),
         .count = has_counts ? load<std::int64_t>(columns[counts].data() + index * 8) : 1});
    rows.remove_prefix(size);
  }
  if (!rows.empty()) wire::refuse(what, "bytes follow its last row");
  return decoded;
}

} // namespace weir
