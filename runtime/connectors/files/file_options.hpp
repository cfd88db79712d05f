#pragma once

#include <weir/serialization/base/time.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weir {

enum class file_format : std::uint8_t { csv, jsonl, debezium };

struct file_options {
  /// Default: from the extension; CSV for a sink's folder.
  std::optional<file_format> format = {};

  /// Source: more spellings of null.
  std::vector<std::string> nulls = {};

  /// Source: keep reading as files grow and appear.
  bool follow = false;

  /// Sink: gather checkpoints into one part for this long. Default: only those that come
  /// faster than one a second.
  std::optional<duration> roll = {};

  /// Every node of a cluster sees these files at this path.
  bool shared = false;

  /// Sink: in a single CSV file, write text that a spreadsheet would take for a formula as it is.
  bool keep_formulas = false;

  /// CSV source. Default: the one of comma, semicolon, tab and bar that fits each file.
  std::optional<char> delimiter = {};

  /// CSV source: the header's line, counted from 1. With 0 there is none, and the cells are
  /// `names`, or else the record's fields in order. Default: found below any title.
  std::optional<std::size_t> header = {};
  std::vector<std::string> names = {};

  /// CSV source: what encloses a cell (default `"`), and what marks that character within one
  /// (default: doubling it). `\0` is none.
  std::optional<char> quote = {};
  char escape = '\0';

  /// Source: the decimal mark, `,` or `.`; the other may then group thousands.
  std::optional<char> decimal = {};

  /// Source: a sign such as `$` that may stand before or after a number.
  std::string currency = {};

  /// Source: as iconv names it. Default: UTF-8, or UTF-16 after its byte-order mark.
  std::string encoding = {};

  /// Source with `follow`: a file whose text is replaced holds only new rows, so it is read from
  /// its start. Otherwise the job stops, unless the old text has been rotated.
  bool read_replaced = false;
};

} // namespace weir
