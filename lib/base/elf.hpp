// What can be read from a program's bytes without running it.
#pragma once

#include "lib/base/text.hpp"

namespace cc {

// What the headers of a 64-bit ELF file say. For any other file, the members are empty.
struct Elf {
  bool truncated = false;    // a part that the loader maps lies beyond the end
  bool foreign = false;      // for another architecture than this program's
  bool has_auditor = false;  // it names an audit library, which the loader runs before anything else
  std::string loader, soname;
  Strings needed;
  std::string_view constants;      // the part of the content that holds its strings
  std::string_view dynamic_names;  // of what it imports and exports, each ending in a zero byte
  std::string rpath, runpath;      // with $ORIGIN as written
  bool binds_now = false;          // the loader looks up its functions at once, and not at their first call
  std::string_view data_relocations, call_relocations;
};

// A symbol version, such as GLIBC_2.34, that a file needs of one of its libraries.
struct VersionNeed {
  std::string library, version;
};

// The symbols that a file offers to others, and asks of them. `content` must outlive it.
class SymbolTable {
 public:
  // Hashed once, for a search in many files.
  struct Name {
    explicit Name(std::string_view name);
    std::string_view letters;
    std::uint32_t hash;
  };
  struct Import {
    Name name;
    std::size_t index;
  };

  explicit SymbolTable(std::string_view content);
  bool is_readable() const { return !symbols_.empty(); }
  bool defines(const Name& name) const;
  std::vector<Import> imports() const;  // without the weak ones

 private:
  bool is_definition(std::size_t index, const Name& name) const;

  std::string_view symbols_, strings_, hashes_;
};

// Whether the loader would refuse the file for the lack of this import, and not only its first call.
bool is_bound_at_start(const Elf& elf, const SymbolTable::Import& import);

// SymbolTable and these three read the table of sections, and find nothing in a file that is stripped of it.
bool defines_symbol(std::string_view content, std::string_view name);
std::vector<VersionNeed> needed_versions(std::string_view content);  // without the weak ones
Strings defined_versions(std::string_view content);

// The first of a binary's texts that has this ending, if that text is an absolute path; or "".
std::string built_in_path(std::string_view content, std::string_view ending);

bool is_elf(std::string_view content);
// `content` must be the whole file.
Elf read_elf(std::string_view content);
// A script's interpreter and its one argument, as the kernel reads the #! line; nothing without one.
Strings interpreter_line(std::string_view content);
// Every string of the form 4.1.4 or 4.2.0rc1 that stands alone in `content`.
Strings version_strings(std::string_view content);
// A run path with $ORIGIN replaced by the folder of `file`.
std::string expand_origin(const std::string& run_path, const std::string& file);
// A program for running from a folder such as /tmp, where $ORIGIN/../lib could be anyone's. Only the absolute
// folders of its run path are left.
std::string with_absolute_run_path(std::string content);

}  // namespace cc
