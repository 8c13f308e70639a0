#include "mpi/modulefiles.hpp"

namespace cc::checks::mpi {
namespace {

// Stands in for what cannot be worked out without running the file. No path has it.
const std::string unknown_part = "\n";
constexpr std::size_t longest_value = 4096;

bool is_name_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

std::string_view take_name(std::string_view& rest) {
  const std::string_view name(rest.begin(), std::ranges::find_if_not(rest, is_name_character));
  rest.remove_prefix(name.size());
  return name;
}

bool take_sign(std::string_view& rest, std::string_view sign) {
  rest = trim(rest);
  if (!rest.starts_with(sign)) return false;
  rest.remove_prefix(sign.size());
  return true;
}

// Up to `end`, which is dropped.
std::string take_until(std::string_view& rest, std::string_view end) {
  std::string taken = before(rest, end);
  rest.remove_prefix(std::min(rest.size(), taken.size() + end.size()));
  return taken;
}

// Turns the lines of either language into commands, and follows those.
class Interpreter {
 public:
  explicit Interpreter(Modulefile& module) : module_(module) {}

  void read_tcl(std::string_view line) {
    // A condition is taken to hold, as in: if { ![is-loaded ucx] } { module load ucx }
    if (trim(line).starts_with("if") && contains(line, "} {")) line.remove_prefix(line.find("} {") + 3);
    const std::string expanded = expand_tcl(line.substr(0, line.find(" ;#")));
    Strings words = split(expanded, " \t\r\"{}");
    if (words.size() > 3 && one_of(words[1], {"-d", "--delim"}))
      words.erase(words.begin() + 1, words.begin() + 3);
    if (contains(line, "[") && words.size() > 2) words = {words[0], words[1], unknown_part};
    if (words.size() > 1 && words[0] == "module") words.erase(words.begin());
    if (!words.empty()) follow(words[0], {words.begin() + 1, words.end()});
  }

  void read_lua(std::string_view line) {
    if (take_sign(line, "if ")) take_until(line, " then ");
    take_sign(line, "local ");
    line = trim(line);
    const std::string name(take_name(line));
    if (take_sign(line, "="))
      follow("set", {name, lua_value(line, 0)});
    else if (take_sign(line, "(") || take_sign(line, "{"))
      follow(replace_all(name, "_", "-"), lua_arguments(line, 0));
  }

 private:
  std::string variable(std::string_view name) const {
    const auto found = variables_.find(std::string(name));
    return found == variables_.end() || found->second.size() > longest_value ? unknown_part : found->second;
  }

  std::string expand_tcl(std::string_view rest) const {
    std::string expanded;
    while (contains(rest, "$")) {
      expanded += take_until(rest, "$");
      if (rest.starts_with("::")) rest.remove_prefix(2);
      if (take_sign(rest, "{"))
        expanded += variable(take_until(rest, "}"));
      else
        expanded +=
            take_sign(rest, "env(") ? variable("env " + take_until(rest, ")")) : variable(take_name(rest));
    }
    return expanded + std::string(rest);
  }

  Strings lua_arguments(std::string_view& rest, int depth) const {
    Strings arguments;
    do arguments.push_back(lua_value(rest, depth + 1));
    while (take_sign(rest, ","));
    // A named argument, such as priority=100, comes last.
    if (take_sign(rest, "="))
      arguments.pop_back();
    else if (!take_sign(rest, ")") && !take_sign(rest, "}"))
      arguments.back() = unknown_part;
    return arguments;
  }

  std::string lua_term(std::string_view& rest, int depth) const {
    constexpr int deepest = 8;
    for (const char* quote : {"\"", "'"})
      if (take_sign(rest, quote)) return take_until(rest, quote);
    const std::string_view name = take_name(rest);
    if (depth > deepest || !take_sign(rest, "(")) return variable(name);
    const Strings arguments = lua_arguments(rest, depth);
    if (name == "myModuleVersion") return base_name(module_.name());
    if (name == "myModuleName") return before(module_.name(), "/");
    if (name == "myModuleFullName") return module_.name();
    return name == "pathJoin" ? join(arguments, "/") : unknown_part;
  }

  std::string lua_value(std::string_view& rest, int depth) const {
    std::string value = lua_term(rest, depth);
    while (take_sign(rest, "..")) value += lua_term(rest, depth);
    return value;
  }

  // Two values are likely those of two branches.
  void assign(const std::string& name, const std::string& value) {
    const auto [entry, is_new] = variables_.emplace(name, value);
    if (!is_new && entry->second != value) entry->second = unknown_part;
  }

  void add_folders(const Strings& values, Strings& folders) {
    for (const auto& folder : split(join(values, ":"), ":")) {
      if (contains(folder, unknown_part))
        module_.is_understood = false;
      else if (folder.starts_with("/"))
        folders.push_back(folder);
    }
  }

  void follow(const std::string& command, Strings arguments) {
    std::erase_if(arguments, [](const std::string& word) { return word.starts_with("-"); });
    if (arguments.empty()) return;
    const std::string& first = arguments.front();
    const Strings rest(arguments.begin() + 1, arguments.end());
    if (command == "set") assign(first, join(rest, " "));
    if (one_of(command, {"setenv", "pushenv"})) {
      variables_["env " + first] = join(rest, " ");
      module_.hides_load_errors |= first.ends_with(load_errors_parameter) && is_off(join(rest, " "));
      module_.is_mpi |= one_of(first, {"MPI_BIN", "I_MPI_ROOT"});
    }
    if (command == "family") module_.is_mpi |= lower(first) == "mpi";
    if (one_of(command, {"load", "add", "depends-on", "always-load", "prereq"}))
      append(module_.loads, arguments);
    if (command == "use") add_folders(arguments, module_.modules);
    if (!one_of(command, {"prepend-path", "append-path"})) return;
    if (first == "PATH") add_folders(rest, module_.programs);
    if (first == "LD_LIBRARY_PATH") add_folders(rest, module_.libraries);
    if (first == "MODULEPATH") add_folders(rest, module_.modules);
  }

  Modulefile& module_;
  Variables variables_;
};

// Lua's block comments and long strings, which hold help texts.
std::string without_blocks(std::string_view rest) {
  std::string kept;
  while (!rest.empty()) {
    kept += take_until(rest, "[[");
    take_until(rest, "]]");
  }
  return kept;
}

// As in openmpi4/4.1.4, or in Red Hat's mpi/mpich-x86_64.
bool has_name_of_mpi(const Modulefile& module) {
  return any_in(split(lower(module.name()), "/"), [](const std::string& part) {
    return one_of(part.substr(0, part.find_last_not_of("0123456789") + 1),
                  {"mpi", "openmpi", "mpich", "mvapich", "impi"});
  });
}

bool goes_by(const Modulefile& module, const std::string& name) {
  const std::string path = before(module.path, ".lua");
  return path.ends_with("/" + name) || dir_name(path).ends_with("/" + name);
}

}  // namespace

std::string Modulefile::name() const {
  return base_name(dir_name(path)) + "/" + before(base_name(path), ".lua");
}

std::optional<Modulefile> parse_modulefile(const std::string& path, std::string_view content) {
  const bool is_lua = path.ends_with(".lua");
  if (!is_lua && !content.starts_with("#%Module")) return std::nullopt;
  Modulefile module{path, {}, {}, {}, {}};
  module.is_mpi = has_name_of_mpi(module);
  Interpreter interpreter(module);
  const std::string code = replace_all(is_lua ? without_blocks(content) : std::string(content), "\r", "");
  for (const auto& line : split(replace_all(code, "\\\n", " "), "\n")) {
    if (is_lua)
      interpreter.read_lua(line);
    else
      interpreter.read_tcl(line);
  }
  return module;
}

Strings system_module_folders(const Root& root) {
  Strings folders{"/etc/modulefiles",
                  "/usr/share/modulefiles",
                  "/usr/share/Modules/modulefiles",
                  "/usr/share/modules/modulefiles",
                  "/usr/share/lmod/lmod/modulefiles",
                  "/usr/local/Modules/modulefiles"};
  Strings lines;
  for (const char* list : {"/etc/environment-modules/modulespath", "/usr/share/Modules/init/.modulespath",
                           "/etc/lmod/modulespath", "/etc/lmod/.modulespath"})
    append(lines, root.config_lines(list));
  Strings scripts = root.glob("/etc/profile.d/*.sh");
  append(scripts,
         {"/etc/environment-modules/initrc", "/etc/environment-modules/modulerc", "/etc/environment"});
  for (const auto& script : scripts)
    for (const auto& line : root.config_lines(script))
      if (contains_any(line, {"MODULEPATH=", "module use"})) lines.push_back(line);
  for (const auto& word : split(join(lines, " "), " :=\"'{};"))
    if (word.starts_with("/") && word.size() > 1 && !contains(word, "$")) add_once(folders, word);
  return folders;
}

std::vector<const Modulefile*> loaded_with(const Modulefile& module, const std::vector<Modulefile>& all) {
  std::vector<const Modulefile*> loaded{&module};
  for (std::size_t next = 0; next < loaded.size(); ++next) {
    const Modulefile& current = *loaded[next];
    const auto holds_current = [&](const std::string& folder) {
      return current.path.starts_with(folder + "/");
    };
    for (const Modulefile& other : all)
      if (any_in(other.modules, holds_current) ||
          any_in(current.loads, [&](const std::string& name) { return goes_by(other, name); }))
        add_once(loaded, &other);
  }
  return loaded;
}

}  // namespace cc::checks::mpi
