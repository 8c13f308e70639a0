// Whether a script can start, and can be read to its end. Nothing of it runs.
#include <unistd.h>

#include "lib/base/elf.hpp"
#include "lib/process/invocation.hpp"
#include "lib/program/inspect.hpp"
#include "script/review.hpp"

namespace cc::script {
namespace {

constexpr const char* python_syntax_check = R"(
import sys
try:
    compile(open(sys.argv[1], "rb").read(), "script", "exec")
except SyntaxError as error:
    sys.exit("script: line %s: syntax error: %s" % (error.lineno, error.msg))
)";

// The script may switch extglob on before it needs that.
Command syntax_check(const std::string& interpreter, const std::string& script) {
  if (is_python(interpreter))
    return {.argv = {interpreter, "-I", "-S", "-c", python_syntax_check, script}, .role = Role::python};
  Command command{.argv = {interpreter, "-n"}, .variables = {{"LC_ALL", "C"}}, .role = Role::syntax_check};
  if (base_name(real_program_path(interpreter)) == "bash") append(command.argv, {"-O", "extglob"});
  append(command.argv, {"--", script});
  return command;
}

// A shell reads no further than an exit or an exec, and an alias may stand for any word.
bool may_never_be_read(const std::string& script, int line) {
  std::size_t end = 0;
  for (int passed = 1; passed < line && end != script.npos; ++passed) end = script.find('\n', end + 1);
  const auto ends_reading = [](const std::string& earlier) {
    const Strings words = split(earlier, " \t\"'");
    return contains(earlier, "expand_aliases") || earlier.starts_with("exit") ||
           (words.size() > 1 && words[0] == "exec" && !contains_any(words[1], {">", "<"}));
  };
  return any_in(split(script.substr(0, end), "\n"), ends_reading);
}

void judge_syntax(const Submission& submission, const std::string& interpreter, Millis limit,
                  Findings& findings) {
  // The child opens it through this process, since the descriptor does not outlive an exec.
  const MemoryProgram copy("script", submission.content);
  const Command check = syntax_check(interpreter, replace_all(copy.path(), "self", std::to_string(getpid())));
  const Output told = may_run(check) ? run(check, limit) : Output{};
  if (!told.status)
    findings.unseen.push_back(text("The syntax of a script for {} was not checked.", base_name(interpreter)));
  if (told.status.value_or(0) == 0) return;
  for (const auto& line : split(told.err, "\n")) {
    if (!contains_any(lower(line), {"syntax error", "unexpected eof"})) continue;
    const std::string rest = after(line, contains(line, ": line ") ? ": line " : ": ");
    const int number = static_cast<int>(to_integer(before(rest, ":")).value_or(0));
    if (!is_python(interpreter) && may_never_be_read(submission.content, number)) return;
    Finding& finding = add_at(findings, submission.name, number, "script.syntax-error", Severity::error,
                              text("{} cannot read the script from here on", base_name(interpreter)));
    finding.detail("it says", shorten(after(rest, ": "), 200));
    finding.fix = base_name(real_program_path(interpreter)) == "dash"
                      ? "correct that line; if it is written for bash, make the first line #!/bin/bash"
                      : "correct that line, or a quote or block that was opened above it";
    return;
  }
}

}  // namespace

bool judge_interpreter(const Submission& submission, Millis limit, Findings& findings) {
  Strings line = interpreter_line(submission.content);
  // The scheduler itself has a word for these.
  if (submission.is_refused && (line.empty() || contains(submission.content, "\r\n"))) return false;
  if (line.empty()) line = {""};
  const bool is_searched = base_name(line[0]) == "env" && line.size() > 1 && Root().is_executable(line[0]);
  const std::string name = !is_searched ? line[0] : line[1].starts_with("-") ? line[0] : line[1];
  const auto path = is_searched
                        ? Root().which(name, search_path())
                        : Root().which(name.starts_with("/") ? name : submission.directory + "/" + name, "");
  if (path) {
    judge_syntax(submission, *path, limit, findings);
    return true;
  }
  Finding& finding = add_at(findings, submission.name, 1, "script.bad-interpreter", Severity::error,
                            name.empty() ? "the first line names no interpreter"
                                         : text("the interpreter {} {}", name,
                                                is_searched ? "is not on the PATH" : "does not exist"));
  finding.detail("effect", "the job would die at once");
  finding.fix = name.ends_with("\r") ? R"(sed -i 's/\r$//' )" + shell_quote(submission.name)
                                     : "make the first line #!" +
                                           Root().which(base_name(name), search_path()).value_or("/bin/bash");
  return false;
}

}  // namespace cc::script
