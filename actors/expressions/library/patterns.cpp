#include <weir/actors/expressions/kernels/row_kernel.hpp>
#include <weir/actors/expressions/library/characters.hpp>
#include <weir/actors/expressions/library/library.hpp>
#include <weir/actors/expressions/library/like.hpp>
#include <weir/actors/expressions/library/regex.hpp>
#include <weir/serialization/base/ascii.hpp>

#include <fmt/core.h>

namespace weir::library {
namespace {

/// Flags for a function that decides for itself how many matches it finds.
struct local_flags : regex_flags {
  explicit local_flags(text letters) : regex_flags{letters} {
    if (global) fail_row("this function does not support the \"global\" option");
  }
};

const regex_flags& fixed_flags(bool ignores_case) {
  static const std::array flags{regex_flags{""}, regex_flags{"i"}};
  return flags[ignores_case ? 1 : 0];
}

template <class Pattern, bool Wanted>
kernel liking() {
  return total([](text subject, Pattern& pattern) { return pattern.matches(subject) == Wanted; });
}

template <bool IgnoresCase, bool Wanted>
kernel searching() {
  return total([](text subject, regex& pattern) {
    return pattern.is_in(subject, fixed_flags(IgnoresCase)) == Wanted;
  });
}

datum nullable(text group) { return group.data() == nullptr ? datum{} : datum::of(group); }

/// The cells of the last match's groups, or of all of it if it has none.
void write_groups(const regex& pattern, byte_buffer& to) {
  for (std::size_t index = pattern.groups() > 0 ? 1 : 0; index <= pattern.groups(); ++index)
    write_datum(nullable(pattern.group(index)), column_type::text, to);
}

void append_replacement(const regex& pattern, text with, byte_buffer& to) {
  for (;;) {
    to.append(take_while(with, [](char byte) { return byte != '\\'; }));
    if (!take_byte(with, '\\')) return;
    if (take_byte(with, '&')) {
      to.append(pattern.group(0));
    } else if (!with.empty() && with.front() >= '1' && with.front() <= '9') {
      to.append(pattern.group(static_cast<std::size_t>(with.front() - '0')));
      with.remove_prefix(1);
    } else {
      take_byte(with, '\\');
      to.push_back('\\');
    }
  }
}

/// Of an open search, match `number`, or all if that is 0.
text replace_matches(frame& call, text subject, regex& pattern, text with, word number) {
  byte_buffer& out = call.start();
  const char* copied = subject.data();
  for (word count = 1; (number == 0 || count <= number) && pattern.next(); ++count) {
    if (count < number) continue;
    out.append({copied, pattern.group(0).data()});
    append_replacement(pattern, with, out);
    check_value_size(out.size());
    copied = pattern.group(0).data() + pattern.group(0).size();
  }
  out.append({copied, subject.data() + subject.size()});
  return call.keep();
}

/// An empty match at either end, or right after another match, splits nothing.
text split_at_matches(frame& call, text subject, regex& pattern, const regex_flags& flags) {
  row_writer parts{call.start()};
  const char* from = subject.data();
  const char* end = subject.data() + subject.size();
  for (pattern.open(subject, flags); pattern.next();) {
    const text match = pattern.group(0);
    if (match.data() == end || match.data() + match.size() == from) continue;
    parts.text({from, match.data()});
    from = match.data() + match.size();
  }
  parts.text({from, end});
  return call.keep();
}

void require_at_least(word value, word least, text name) {
  if (value < least) fail_row(fmt::format("invalid value for parameter \"{}\": {}", name, value));
}

/// Starts a search at the character `start`, from 1.
void open_at(regex& pattern, text subject, word start, const regex_flags& flags) {
  require_at_least(start, 1, "start");
  const bool is_past = start > 1 && start - 1 > count_characters(subject);
  pattern.open(subject, flags,
               is_past ? subject.size() + 1 : offset_of_character(subject, start - 1));
}

/// Group `part` of match `number`, or null.
text nth_match(regex& pattern, word number, word part) {
  require_at_least(number, 1, "n");
  require_at_least(part, 0, "subexpr");
  for (; number > 0; --number) {
    if (!pattern.next()) return {};
  }
  return pattern.group(part == 1 && pattern.groups() == 0 ? 0 : static_cast<std::size_t>(part));
}

/// The elements of an array as patterns, each compiled once.
class pattern_list {
public:
  explicit pattern_list(const frame& call) : sign_{call.at(2).bytes()} {
    one_.arguments.push_back({.values = {&pattern_}, .type = column_type::text});
  }

  bool matches(text subject, text pattern) {
    pattern_ = datum::of(pattern);
    const bool ignores_case = sign_.ends_with('*');
    const bool found = sign_.find("~~") == text::npos
                           ? one_.prepared<regex>(0).is_in(subject, fixed_flags(ignores_case))
                       : ignores_case ? one_.prepared<folded_like_pattern>(0).matches(subject)
                                      : one_.prepared<like_pattern>(0).matches(subject);
    return found != sign_.starts_with('!');
  }

private:
  text sign_;
  datum pattern_;
  frame one_;
};

template <bool All>
kernel matching_each() {
  return partial([](frame& call, datum subject, row_view patterns, text /*sign*/) {
    return quantify<All>(subject, patterns, [&](cell pattern) {
      return call.state<pattern_list>().matches(subject.bytes(), pattern.bytes);
    });
  });
}

} // namespace

kernel quantified_pattern_kernel(bool all) {
  return all ? matching_each<true>() : matching_each<false>();
}

table pattern_functions() {
  using capturing = capturing_regex&;
  using options = const local_flags&;
  const kernel split = total([](frame& f, text a, capturing pattern, options flags) {
    return split_at_matches(f, a, pattern, flags);
  });
  return {
      {"~~ like(text, text) bool", liking<like_pattern, true>()},
      {"!~~(text, text) bool", liking<like_pattern, false>()},
      {"~~*(text, text) bool", liking<folded_like_pattern, true>()},
      {"!~~*(text, text) bool", liking<folded_like_pattern, false>()},
      {"~(text, text) bool", searching<false, true>()},
      {"!~(text, text) bool", searching<false, false>()},
      {"~*(text, text) bool", searching<true, true>()},
      {"!~*(text, text) bool", searching<true, false>()},
      {"like_escape(text, text) text", partial([](frame& f, text pattern, text escape) {
         append_like_with_backslash(pattern, escape, f.start());
         return f.keep();
       })},
      {"similar_to_escape(text, text=\\) text", partial([](frame& f, text pattern, text escape) {
         append_similar_as_regex(pattern, escape, f.start());
         return f.keep();
       })},
      {"regexp_like(text, text, text=) bool",
       total([](text a, regex& pattern, options flags) { return pattern.is_in(a, flags); })},
      {"substring(text, text) text", total([](text a, capturing pattern) {
         pattern.open(a, fixed_flags(false));
         return nullable(nth_match(pattern, 1, 1));
       })},
      {"regexp_match(text, text, text=) text[]",
       total([](frame& f, text a, capturing pattern, options flags) {
         pattern.open(a, flags);
         if (!pattern.next()) return datum{};
         write_groups(pattern, f.start());
         return datum::of(f.keep());
       })},
      {"regexp_matches(text, text, text=) setof text[]",
       total([](frame& f, text a, capturing pattern, const regex_flags& flags) {
         byte_buffer& out = f.start();
         pattern.open(a, flags);
         for (bool more = true; more && pattern.next(); more = flags.global) {
           const std::size_t start = begin_cell(out);
           out.push_back(static_cast<char>(array_tag));
           write_groups(pattern, out);
           end_cell(start, cell_kind::tagged, out);
         }
         return f.keep();
       })},
      {"regexp_replace(text, text, text, text=) text",
       total([](frame& f, text a, capturing pattern, text with, const regex_flags& flags) {
         pattern.open(a, flags);
         return replace_matches(f, a, pattern, with, flags.global ? 0 : 1);
       })},
      {"regexp_replace(text, text, text, int4, int4=1, text=) text",
       partial([](frame& f, text a, capturing pattern, text with, word start, word number,
                  const regex_flags& flags) {
         require_at_least(number, 0, "n");
         open_at(pattern, a, start, flags);
         return replace_matches(f, a, pattern, with, number);
       })},
      {"regexp_split_to_array(text, text, text=) text[]", split},
      {"regexp_split_to_table(text, text, text=) setof text", split},
      {"regexp_count(text, text, int4=1, text=) int4",
       partial([](text a, capturing pattern, word start, options flags) {
         word count = 0;
         for (open_at(pattern, a, start, flags); pattern.next();) ++count;
         return count;
       })},
      {"regexp_substr(text, text, int4=1, int4=1, text=, int4=0) text",
       partial([](text a, capturing pattern, word start, word number, options flags, word part) {
         open_at(pattern, a, start, flags);
         return nullable(nth_match(pattern, number, part));
       })},
      {"regexp_instr(text, text, int4=1, int4=1, int4=0, text=, int4=0) int4",
       partial([](text a, capturing pattern, word start, word number, word at_end, options flags,
                  word part) {
         if (at_end != 0 && at_end != 1)
           fail_row(fmt::format("invalid value for parameter \"endoption\": {}", at_end));
         open_at(pattern, a, start, flags);
         const text match = nth_match(pattern, number, part);
         if (match.data() == nullptr) return word{0};
         return count_characters({a.data(), match.data() + (at_end == 1 ? match.size() : 0)}) + 1;
       })},
  };
}

} // namespace weir::library
