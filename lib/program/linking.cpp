#include "lib/program/linking.hpp"

#include <deque>
#include <span>

namespace cc {
namespace {

std::string machine_of(std::string_view content) {
  constexpr std::size_t machine_at = 18;
  const bool is_64_bits = content.starts_with("\177ELF\2") && content.size() > machine_at;
  return is_64_bits ? std::string(content.substr(machine_at, 2)) : "";
}

// As in "ucp" for ucp_tag_send_nbx.
std::string family_of(std::string_view symbol) {
  const Strings parts = split(symbol, "_");
  return parts.empty() ? "" : lower(parts.front());
}

}  // namespace

Strings LinkFaults::fatal_ones() const {
  Strings fatal = lacking;
  for (const LackingSymbols& lack : symbols)
    if (lack.are_fatal)
      fatal.push_back(
          text("the symbol {}{}", lack.names.front(), lack.library.empty() ? "" : " in " + lack.library));
  for (const Denial& denial : denials)
    if (!denial.admits_a_group) fatal.push_back(text("a right for users ({})", denial.account()));
  return fatal;
}

Linker::File::File(const Root& root, const std::string& path)
    : is_missing(!root.resolve(path) && errno != EACCES),
      mapped(root.map(is_missing ? "" : path, whole_file)),
      elf(read_elf(mapped.bytes())),
      symbols(mapped.bytes()),
      machine(machine_of(mapped.bytes())),
      rpath(elf.runpath.empty() ? split(expand_origin(elf.rpath, path), ":") : Strings{}),
      runpath(split(expand_origin(elf.runpath, path), ":")),
      versions(defined_versions(mapped.bytes())) {}

LoadedProgram::LoadedProgram(Linker& linker, OrdinaryUser& user, Strings library_path)
    : linker_(&linker), user_(&user), library_path_(std::move(library_path)) {}

// The loader passes over a library that is for another architecture or that it may not read, and gives up on
// any other file of that name.
std::optional<std::string> LoadedProgram::locate(const std::string& name, const Linker::File& asker,
                                                 const Strings& inherited, std::optional<Denial>& denial) {
  const auto is_taken = [&](const std::string& path, bool is_from_cache = false) {
    const Linker::File& file = linker_->file(path);
    if (is_elf(file.mapped.bytes()) && file.machine != asker.machine) return false;
    if (file.is_missing) return false;
    auto closed = user_->denial(path, Right::read);
    if (!closed && is_from_cache) closed = user_->denial(loader_cache_file, Right::read);
    const bool is_passed_over = closed && !closed->admits_a_group;
    if (!is_passed_over || !denial) denial = closed;
    return !is_passed_over;
  };
  if (contains(name, "/")) return is_taken(name) ? std::optional(name) : std::nullopt;
  Strings folders = asker.runpath.empty() ? inherited : Strings{};
  append(folders, library_path_);
  append(folders, asker.runpath);
  for (const auto& folder : folders)
    if (const std::string path = folder + "/" + name; is_taken(path)) return path;
  for (auto [entry, end] = linker_->setup.cache.equal_range(name); entry != end; ++entry)
    if (is_taken(entry->second, /*is_from_cache=*/true)) return entry->second;
  // Every process has the loader already, from the place that programs name.
  const bool is_loader = starts_with_any(name, {"ld-linux", "ld64.so"});
  for (const auto& folder : is_loader ? Strings{"/lib64", "/lib"} : linker_->setup.default_folders)
    if (const std::string path = folder + "/" + name; is_taken(path)) return path;
  return std::nullopt;
}

std::optional<std::string> LoadedProgram::find(const std::string& name, const std::string& asker) {
  const Linker::File& file = linker_->file(asker);
  std::optional<Denial> unused;
  return file.machine.empty() ? std::nullopt : locate(name, file, file.rpath, unused);
}

void LoadedProgram::note_absence(const std::string& name, LinkFaults& faults) const {
  faults.lacking.push_back(name);
  if (any_in(linker_->setup.configured_folders,
             [&](const std::string& folder) { return linker_->root.exists(folder + "/" + name); }))
    faults.uncached.push_back(name);
}

// Returns the paths of the files that are new.
Strings LoadedProgram::load_libraries(const std::string& path, LinkFaults& faults) {
  struct Pending {
    std::string path;
    Strings inherited;  // an RPATH also serves the libraries' own libraries
  };
  Strings added;
  for (std::deque<Pending> pending{{path, rpaths_}}; !pending.empty(); pending.pop_front()) {
    auto [current, inherited] = pending.front();
    const Linker::File& file = linker_->file(added.emplace_back(current));
    files_.push_back(&file);
    const bool is_no_library = current != path && file.machine.empty() && linker_->root.read(current, 0);
    if (file.elf.truncated || is_no_library)
      faults.lacking.push_back("the end of " + base_name(linker_->root.resolve(current).value_or(current)));
    inherited.insert(inherited.begin(), file.rpath.begin(), file.rpath.end());
    for (const auto& name : file.elf.needed) {
      if (paths_.contains(name)) continue;
      std::optional<Denial> denial;
      const auto found = locate(name, file, inherited, denial);
      paths_[name] = found.value_or("");
      if (denial) add_once(faults.denials, *denial);
      if (found) pending.push_back({*found, inherited});
      if (!found && !denial) note_absence(name, faults);
      is_whole_ &= found.has_value();
    }
  }
  return added;
}

// A library without any versions serves them all.
void LoadedProgram::check_versions(const Linker::File& file, LinkFaults& faults) {
  for (const auto& [library, version] : needed_versions(file.mapped.bytes())) {
    const Strings& offered = linker_->file(value_of(paths_, library)).versions;
    if (offered.empty() || has(offered, version)) continue;
    add_once(faults.lacking, text("{} in {}", version, library));
    is_whole_ = false;
  }
}

// The library that is named after the symbol's family, or else gives the file others of that family.
std::string LoadedProgram::library_meant_for(std::string_view symbol, const Linker::File& asker) {
  const std::string family = family_of(symbol);
  for (const auto& name : asker.elf.needed)
    if (const Strings parts = split(name, "._-"); !parts.empty() && parts.front() == "lib" + family)
      return name;
  for (const SymbolTable::Import& other : asker.symbols.imports()) {
    if (family_of(other.name.letters) != family) continue;
    for (const auto& name : asker.elf.needed)
      if (linker_->file(value_of(paths_, name)).symbols.defines(other.name)) return name;
  }
  return "";
}

void LoadedProgram::check_symbols(Linker::File& file, LinkFaults& faults) {
  constexpr std::size_t most_names = 3, most_examined = 200;
  if (file.gets_all_symbols) return;
  auto absent = without(file.symbols.imports(), [&](const SymbolTable::Import& import) {
    return any_in(files_, [&](const Linker::File* other) { return other->symbols.defines(import.name); });
  });
  file.gets_all_symbols = absent.empty();
  std::map<std::pair<std::string, bool>, Strings> by_library;
  Variables libraries;  // by family
  for (const SymbolTable::Import& import : std::span(absent).first(std::min(absent.size(), most_examined))) {
    const auto [library, is_new] = libraries.try_emplace(family_of(import.name.letters));
    if (is_new) library->second = library_meant_for(import.name.letters, file);
    const bool is_fatal = is_bound_at_start(file.elf, import);
    // A function that belongs to none of the libraries is one that a program may bring.
    if (!is_fatal && library->second.empty()) continue;
    Strings& names = by_library[{library->second, is_fatal}];
    if (names.size() < most_names) names.emplace_back(import.name.letters);
  }
  for (const auto& [kind, names] : by_library) {
    const auto& [library, stops_loading] = kind;
    const SymbolTable& offered = linker_->file(value_of(paths_, library)).symbols;
    // Then it is not an older version, of which the file may use only the rest.
    const bool has_none =
        names.size() == most_names &&
        !any_in(file.symbols.imports(), [&](const auto& import) { return offered.defines(import.name); });
    faults.symbols.push_back({library, names, stops_loading || has_none});
  }
}

LinkFaults LoadedProgram::load(const std::string& path, Symbols symbols) {
  LinkFaults faults;
  const Linker::File& file = linker_->file(path);
  if (const std::string& loader = file.elf.loader; !loader.empty()) {
    if (const auto denial = user_->denial(loader, Right::run)) faults.denials.push_back(*denial);
    if (faults.denials.empty() && linker_->file(loader).machine.empty()) faults.lacking.push_back(loader);
    if (paths_.emplace(base_name(loader), loader).second) load_libraries(loader, faults);
  }
  if (!file.elf.soname.empty()) paths_.emplace(file.elf.soname, path);
  const Strings added = load_libraries(path, faults);
  append(rpaths_, file.rpath);
  for (const auto& one : added) check_versions(linker_->file(one), faults);
  // What a file that is lost or stripped of its sections would offer is not known.
  const auto is_readable = [](const Linker::File* one) {
    return one->symbols.is_readable() && !one->elf.truncated;
  };
  if (symbols == Symbols::checked && is_whole_ && all_in(files_, is_readable))
    for (const auto& one : added) check_symbols(linker_->file(one), faults);
  return faults;
}

Strings obstacles_to_start(const std::string& path, Linker& linker, OrdinaryUser& user) {
  const std::string real = linker.root.resolve(path).value_or(path);
  LinkFaults faults = LoadedProgram(linker, user).load(real);
  if (const auto denial = user.denial_to_start(path)) add_once(faults.denials, *denial);
  if (const auto start = linker.root.read(real, 4); start && !is_elf(*start) && !start->starts_with("#!"))
    faults.lacking.push_back("the content of " + base_name(real));
  return faults.fatal_ones();
}

MergedObstacles merge_obstacles(const ObstaclesByProgram& by_program) {
  MergedObstacles merged;
  for (const auto& [program, obstacles] : by_program) {
    merged.programs.push_back(program);
    for (const auto& obstacle : obstacles) add_once(merged.obstacles, obstacle);
  }
  return merged;
}

}  // namespace cc
