// Loads a program inside an image as its loader would, by reading alone.
#pragma once

#include "lib/base/access.hpp"
#include "lib/base/elf.hpp"
#include "lib/program/loader_setup.hpp"

namespace cc {

// What one file asks of a library in vain.
struct LackingSymbols {
  std::string library;     // "" if it cannot be told which should have them
  Strings names;           // the first few
  bool are_fatal = false;  // otherwise the file loads, and may never call them
  CC_FIELDS(library, names, are_fatal)
};

// What a file needs and does not get, directly or through its libraries.
struct LinkFaults {
  // A library, "the end of" a file that is cut short, or a symbol version, as in "GLIBC_2.34 in libc.so.6".
  Strings lacking = {};
  Strings uncached = {};  // the libraries among those that ldconfig would find
  std::vector<LackingSymbols> symbols = {};
  std::vector<Denial> denials = {};
  CC_FIELDS(lacking, uncached, symbols, denials)

  bool is_empty() const { return lacking.empty() && symbols.empty() && denials.empty(); }
  // The faults that keep the file from loading for every user. Each can follow "the image lacks".
  Strings fatal_ones() const;
};

// An image's programs and libraries. Each is read once, since many files need the same libraries.
class Linker {
 public:
  struct File {
    File(const Root& root, const std::string& path);
    const bool is_missing;  // false also behind a folder that this process may not enter
    const MappedFile mapped;
    const Elf elf;
    const SymbolTable symbols;
    const std::string machine;  // empty unless it is ELF of 64 bits
    const Strings rpath, runpath, versions;
    bool gets_all_symbols = false;  // known from an earlier program
  };

  explicit Linker(const Root& the_root) : root(the_root), setup(the_root) {}
  File& file(const std::string& path) { return files_.try_emplace(path, root, path).first->second; }

  const Root root;
  const LoaderSetup setup;

 private:
  std::map<std::string, File> files_;
};

// What one process has loaded. A copy can go on to load a plug-in.
class LoadedProgram {
 public:
  // `library_path` is as LD_LIBRARY_PATH. `user` is the one who starts the program.
  LoadedProgram(Linker& linker, OrdinaryUser& user, Strings library_path = {});

  enum class Symbols { checked, ignored };
  // Adds a program or a library, with those that it needs. Faults of earlier files are not repeated.
  LinkFaults load(const std::string& path, Symbols symbols = Symbols::checked);
  // The library that dlopen would find by this name, for a file such as `asker`.
  std::optional<std::string> find(const std::string& name, const std::string& asker);

 private:
  std::optional<std::string> locate(const std::string& name, const Linker::File& asker,
                                    const Strings& inherited, std::optional<Denial>& denial);
  Strings load_libraries(const std::string& path, LinkFaults& faults);
  void note_absence(const std::string& name, LinkFaults& faults) const;
  void check_versions(const Linker::File& file, LinkFaults& faults);
  void check_symbols(Linker::File& file, LinkFaults& faults);
  std::string library_meant_for(std::string_view symbol, const Linker::File& asker);

  Linker* linker_;
  OrdinaryUser* user_;
  Strings library_path_;
  Variables paths_;  // by name; "" for a library that was not found
  std::vector<const Linker::File*> files_;
  Strings rpaths_;  // of the files that were loaded by their paths; these serve plug-ins too
  bool is_whole_ = true;
};

// LinkFaults::fatal_ones for a program of the system's, whose own mode counts too.
Strings obstacles_to_start(const std::string& path, Linker& linker, OrdinaryUser& user);

using ObstaclesByProgram = Marked<TextKind::path, std::map<std::string, Strings>>;
// For one finding about them all, since programs mostly share their obstacles.
struct MergedObstacles {
  Strings programs, obstacles;
};
MergedObstacles merge_obstacles(const ObstaclesByProgram& by_program);

}  // namespace cc
