// The files that a launcher's options make it write.
#include "launchers/line/launch_line.hpp"

namespace cc {
namespace {

// The value is a path, or for --output directives such as "tag,file=PATH:nocopy".
std::optional<OutputFile> output_everywhere(const std::string& option, const std::string& value) {
  const bool has_directives = option.ends_with("-output");
  if (has_directives && !contains(value, "=")) return std::nullopt;
  const std::string path = has_directives ? before(before(after(value, "="), ":"), ",") : value;
  const bool is_folder =
      has_directives ? contains(lower(before(value, "=")), "dir") : option.ends_with("directory");
  return OutputFile{.option = option,
                    .path = path + (is_folder ? "/1" : ".0.out"),
                    .on_head = true,
                    .on_rank_hosts = true,
                    .folders = Folders::are_made};
}

// A pattern with a task's or node's number is opened on the nodes, where newer releases make missing folders.
std::optional<OutputFile> output_by_pattern(const std::string& option, const std::string& pattern) {
  if (one_of(pattern, {"all", "none"}) || to_integer(pattern)) return std::nullopt;
  std::string letters = pattern;
  std::erase_if(letters, is_digit);
  if (!contains_any(letters, {"%t", "%n", "%N"}))
    return OutputFile{.option = option, .path = pattern, .on_head = true};
  return OutputFile{
      .option = option, .path = pattern, .on_rank_hosts = true, .folders = Folders::may_be_made};
}

}  // namespace

std::optional<OutputFile> output_of(const LinePart& option) {
  if (option.kind != LinePart::Kind::option || option.values.empty()) return std::nullopt;
  const std::string name = option.written_name();
  const std::string& value = option.values.front();
  switch (option.option->meaning) {
    case Meaning::output_file:
      // "-" and "+" stand for standard output and standard error.
      if (one_of(value, {"-", "+"})) return std::nullopt;
      return OutputFile{.option = name, .path = value, .on_head = true};
    case Meaning::output_folder:
      return OutputFile{.option = name,
                        .path = before(value, ":") + "/1",
                        .on_rank_hosts = true,
                        .folders = Folders::are_made};
    case Meaning::output_everywhere: return output_everywhere(name, value);
    case Meaning::output_pattern: return output_by_pattern(name, value);
    default: return std::nullopt;
  }
}

}  // namespace cc
