#include "script/outline.hpp"

#include <sstream>

namespace cc::script {
namespace {

// So that a long chain of branches costs no more than a short one.
constexpr std::size_t longest_conditions = 2000;

struct Block {
  std::string heading;
  std::size_t indent = 0;
  bool is_in_braces = false;
};

std::string headings_of(const std::vector<Block>& blocks) {
  std::string all;
  for (auto block = blocks.rbegin(); block != blocks.rend() && all.size() < longest_conditions; ++block)
    all += block->heading;
  return all;
}

void follow_indents(Outline& lines) {
  std::vector<Block> blocks;
  for (OutlineLine& line : lines) {
    const std::size_t indent = line.code.find_first_not_of(" \t");
    if (indent == std::string::npos) continue;
    while (!blocks.empty() && blocks.back().indent >= indent) blocks.pop_back();
    const bool is_branch = one_of(line.code.substr(indent, line.code.find_first_of(" :(", indent) - indent),
                                  {"if", "elif", "else", "except", "while", "case"}) &&
                           !contains(line.code, "__name__");
    if (is_branch) blocks.push_back({line.code + "\n", indent});
    line.conditions = headings_of(blocks);
  }
}

// The first word of each command.
Strings commands_in(const std::string& code) {
  Strings firsts;
  for (const auto& command : split(code, ";&|"))
    for (const auto& word : split(command, " \t(")) {
      firsts.push_back(word);
      if (!one_of(word, {"then", "do", "else", "{", "!"})) break;
    }
  return firsts;
}

// A test only chooses the branch, and does not look at the status of what follows it.
bool looks_at_status(const std::string& code) {
  const Strings words = split(code, " \t;");
  const auto tests_command = [](const std::string& word, const std::string& next) {
    return one_of(word, {"if", "elif", "while", "until"}) && !starts_with_any(next, {"[", "test", "("});
  };
  return contains_any(code, {"||", "$?"}) || trim(code).starts_with("! ") ||
         std::ranges::adjacent_find(words, tests_command) != words.end();
}

void follow_keywords(Outline& lines) {
  std::vector<Block> blocks;
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    const std::string heading = line->code + "\n";
    const Strings commands = commands_in(line->code);
    if (!blocks.empty() && has(commands, "elif") && blocks.back().heading.size() < longest_conditions)
      blocks.back().heading += heading;
    line->conditions = headings_of(blocks);
    for (const auto& word : commands) {
      const bool is_branch = one_of(word, {"if", "case", "switch", "while", "until"});
      if (is_branch || one_of(word, {"for", "foreach"})) blocks.push_back({is_branch ? heading : ""});
      if (is_branch) line->conditions += heading;
      if (one_of(word, {"fi", "esac", "done", "endif", "endsw", "end"}) && !blocks.empty()) blocks.pop_back();
    }
    if (contains_any(line->code, {"&&", "||"})) {
      if (trim(line->code).ends_with("{")) blocks.push_back({heading, 0, true});
      // The command before them always runs, and is what fails as a rule.
      if (!contains(line->code, "|| exit") || starts_with_any(trim(line->code), {"[", "test "}))
        line->conditions += heading;
    }
    if (trim(line->code).starts_with("}") && !blocks.empty() && blocks.back().is_in_braces) blocks.pop_back();
    line->is_guarded = looks_at_status(line->code) ||
                       (line + 1 != lines.end() && contains_any(line[1].code, {"$?", "$status"}));
  }
}

std::string function_defined_in(const std::string& code) {
  const Strings words = split(code, " \t({");
  if (words.size() > 1 && one_of(words[0], {"function", "def"})) return words[1];
  return !words.empty() && trim(after(code, words[0])).starts_with("()") ? words[0] : "";
}

// A function's lines run, and are guarded, as its calls are.
void follow_calls(Outline& lines, bool is_python) {
  constexpr int most_functions = 200;
  int functions = 0;
  for (auto first = lines.begin(); first != lines.end() && functions < most_functions; ++first) {
    const std::string name = function_defined_in(first->code);
    if (name.empty()) continue;
    ++functions;
    OutlineLine calls;
    for (const OutlineLine& line : lines)
      if (&line != &*first && contains(line.code, name) && has(split(line.code, " \t;&|(){}="), name)) {
        if (calls.conditions.size() < longest_conditions) calls.conditions += line.conditions;
        calls.is_guarded |= line.is_guarded && !contains(line.code, "|| exit");
      }
    for (auto line = first; line != lines.end(); ++line) {
      if (is_python && line != first && !line->code.empty() && !starts_with_any(line->code, {" ", "\t"}))
        break;
      line->conditions += calls.conditions;
      line->is_guarded |= calls.is_guarded;
      if (!is_python && (line->code.starts_with("}") || (line == first && trim(line->code).ends_with("}"))))
        break;
    }
  }
}

}  // namespace

Outline outline_of(const std::string& script) {
  Outline lines;
  std::istringstream stream(script);
  std::size_t continued = 0;  // how many lines back the command has begun
  for (std::string line; std::getline(stream, line);) {
    const std::string code = trim(line).starts_with("#") ? "" : before(line, " # ");
    lines.emplace_back();
    lines[lines.size() - 1 - continued].code += code;
    continued = code.ends_with("\\") ? continued + 1 : 0;
  }
  const std::string first = before(script, "\n");
  const bool is_python = first.starts_with("#!") ? contains(first, "python")
                                                 : contains_any("\n" + script, {"\nimport ", "\nfrom "});
  if (is_python)
    follow_indents(lines);
  else
    follow_keywords(lines);
  follow_calls(lines, is_python);
  return lines;
}

}  // namespace cc::script
