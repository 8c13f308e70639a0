#include "image/modulefiles.hpp"

namespace cc::checks::image {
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
    line = trim(line);
    if (line.starts_with("#") || is_only_text(line)) return;
    // A condition is taken to hold, as in: if { ![is-loaded ucx] } { module load ucx }
    if (line.starts_with("if") && contains(line, "} {")) note_condition(take_until(line, "} {"));
    const std::string expanded = expand_tcl(line.substr(0, line.find(" ;#")));
    Strings words = split(expanded, " \t\r\"{}");
    if (words.size() > 3 && one_of(words[1], {"-d", "--delim"}))
      words.erase(words.begin() + 1, words.begin() + 3);
    if (contains(line, "[") && words.size() > 2) words = {words[0], words[1], unknown_part};
    if (words.size() > 1 && words[0] == "module") words.erase(words.begin());
    if (!words.empty()) follow(words[0], {words.begin() + 1, words.end()});
  }

  void read_lua(std::string_view line) {
    if (take_sign(line, "if ")) note_condition(take_until(line, " then"));
    take_sign(line, "local ");
    line = trim(line);
    if (line.empty() || starts_with_any(line, {"--", ")"})) return;
    const std::string name(take_name(line));
    if (take_sign(line, "="))
      follow("set", {name, lua_value(line, 0)});
    else if (take_sign(line, "(") || take_sign(line, "{"))
      follow(replace_all(name, "_", "-"), lua_arguments(line, 0));
    else
      follow(name, {});
  }

 private:
  // A procedure or a description, which may go on for lines.
  bool is_only_text(std::string_view line) {
    if (open_braces_ <= 0 && !starts_with_any(line, {"proc ", "module-whatis"})) return false;
    open_braces_ = std::max(open_braces_, 0L) + std::ranges::count(line, '{') - std::ranges::count(line, '}');
    return true;
  }

  // Loading a module only if it is not loaded yet is as good as loading it.
  void note_condition(const std::string& condition) {
    const bool is_guard = contains_any(condition, {"is-loaded", "isloaded"}) &&
                          contains_any(condition, {"!", "not"}) &&
                          !contains_any(condition, {"&&", "||", " and ", " or "});
    has_conditions_ |= !is_guard;
    module_.is_certain &= is_guard;
  }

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

  void note_assignment(VariableChange::Kind kind, const std::string& name, const std::string& value) {
    if (!name.empty() && all_in(name, is_name_character) && !contains(value, unknown_part))
      module_.assignments.push_back({kind, name, value});
    else
      module_.is_certain = false;
  }

  void follow_load(const std::string& command, const Strings& names, bool has_options) {
    if (contains(join(names, ""), unknown_part)) {
      module_.is_understood = false;
      return;
    }
    append(module_.loads, names);
    if (command == "prereq") append(module_.prerequisites, names);
    if (has_conditions_ || has_options) return;
    // In Tcl, one of the names after prereq is enough.
    if (command == "prereq") return module_.requirements.push_back(names);
    for (const auto& name : names) module_.requirements.push_back({name});
  }

  void follow_path(const std::string& command, const std::string& name, const Strings& values) {
    note_assignment(command == "append-path" ? VariableChange::Kind::append : VariableChange::Kind::prepend,
                    name, join(values, ":"));
    if (name == "PATH") add_folders(values, module_.programs);
    if (name == "LD_LIBRARY_PATH") add_folders(values, module_.libraries);
    if (name == "MODULEPATH") add_folders(values, module_.modules);
  }

  void follow_setenv(const std::string& name, const std::string& value) {
    variables_["env " + name] = value;
    note_assignment(VariableChange::Kind::set, name, value);
    if (name == "LD_LIBRARY_PATH") add_folders({value}, module_.libraries);
    module_.hides_load_errors |= name.ends_with(load_errors_parameter) && is_off(value);
    module_.is_mpi |= one_of(name, {"MPI_BIN", "I_MPI_ROOT"});
  }

  // A command that is not known here may do anything.
  void follow(const std::string& command, Strings arguments) {
    if (one_of(command,
               {"end", "help", "whatis", "puts", "conflict", "add-property", "set-alias", "LmodMessage"}))
      return;
    if (one_of(command, {"else", "elseif"})) note_condition(command);
    const auto first =
        std::ranges::find_if(arguments, [](const auto& word) { return !word.starts_with("-"); });
    const bool has_options = first != arguments.begin();
    arguments.erase(arguments.begin(), first);
    if (arguments.empty()) {
      module_.is_understood &= command == "else";
      return;
    }
    const std::string& name = arguments.front();
    const Strings rest(arguments.begin() + 1, arguments.end());
    if (command == "set")
      assign(name, join(rest, " "));
    else if (one_of(command, {"setenv", "pushenv"}))
      follow_setenv(name, join(rest, " "));
    else if (command == "family")
      module_.is_mpi |= lower(name) == "mpi";
    else if (one_of(command, {"load", "add", "depends-on", "always-load", "prereq"}))
      follow_load(command, arguments, has_options);
    else if (command == "use")
      add_folders(arguments, module_.modules);
    else if (one_of(command, {"prepend-path", "append-path"}))
      follow_path(command, name, rest);
    else
      module_.is_understood = false;
  }

  Modulefile& module_;
  Variables variables_;
  long open_braces_ = 0;
  bool has_conditions_ = false;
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

}  // namespace

std::string Modulefile::name() const {
  return base_name(dir_name(path)) + "/" + before(base_name(path), ".lua");
}

std::string Modulefile::full_name() const {
  return folder.empty() ? name() : before(path.substr(folder.size() + 1), ".lua");
}

// A name may leave out the version, or the version's last numbers.
bool Modulefile::goes_by(const std::string& wanted) const {
  const std::string stem = before(before(before(wanted, "@"), "/default"), "/latest");
  const std::string file = before(path, ".lua");
  if (file.ends_with("/" + stem) || dir_name(file).ends_with("/" + stem)) return true;
  const std::string own = full_name();
  return own.starts_with(stem + "/") ||
         (contains(stem, "/") && starts_with_any(own, {stem + ".", stem + "-"}));
}

std::optional<Modulefile> parse_modulefile(const std::string& path, std::string_view content) {
  const bool is_lua = path.ends_with(".lua");
  if (!is_lua && !content.starts_with("#%Module")) return std::nullopt;
  Modulefile module{path};
  module.is_mpi = has_name_of_mpi(module);
  Interpreter interpreter(module);
  const std::string code = replace_all(is_lua ? without_blocks(content) : std::string(content), "\r\n", "\n");
  for (const auto& line : split(replace_all(code, "\\\n", " "), "\r\n")) {
    if (is_lua)
      interpreter.read_lua(line);
    else
      interpreter.read_tcl(line);
  }
  return module;
}

}  // namespace cc::checks::image
