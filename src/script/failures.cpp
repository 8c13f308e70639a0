// From what the script's commands complained of to findings. The jail keeps all translations from them.
#include <cstring>

#include "lib/program/inspect.hpp"
#include "script/review.hpp"

namespace cc::script {
namespace {

using rehearsal::Complaint;
using rehearsal::Miss;
using rehearsal::Use;

struct Failure {
  std::string code, message, fix;
  Loss loss = Loss::nothing;
  std::string doubt = {};
  // If the script goes on. A note is not reported, as for removing a file that is not there.
  Severity severity = Severity::error;
  std::optional<Loss> follows = loss;  // an earlier loss that would explain it
};

// The word in quotes after the mark, or else the next word.
std::string name_after(const std::string& said, std::string_view mark) {
  const Strings words = split(after(said, mark), " \n:\"'");
  return words.empty() ? "" : words.front();
}

std::optional<Failure> failure_of_module(const Complaint& complaint) {
  const std::string said = join(split(complaint.text), " ");
  const std::string& other = complaint.departures.first_other;
  const char* code = "script.module-missing";
  const std::string if_computed = contains(complaint.place.source, "$") ? other : "";
  for (const char* mark : {"Unable to locate a modulefile for", "module(s) are unknown"})
    if (const std::string name = name_after(said, mark); !name.empty())
      return Failure{code,
                     text("there is no module {}", name),
                     "look up its name: module avail " + shell_quote(before(name, "/")),
                     Loss::environment,
                     if_computed,
                     Severity::error,
                     std::nullopt};
  if (contains_any(said, {"cannot be loaded as requested", "cannot be loaded due to", "Cannot load module",
                          "conflicts with the currently loaded"}))
    return Failure{code,
                   "a module cannot be loaded here",
                   "load what it needs first, and unload what it conflicts with",
                   Loss::environment,
                   if_computed,
                   Severity::error,
                   std::nullopt};
  if (contains_any(said, {"EnvironmentNameNotFound", "EnvironmentLocationNotFound", "Not a conda environment",
                          "prefix does not exist"}))
    return Failure{code, "that conda environment does not exist", "look up its name: conda env list",
                   Loss::environment, other};
  if (contains_any(said, {"Run 'conda init'", "has not been properly configured", "Shell not initialized"}))
    return Failure{"script.command-missing", "conda is not set up in the job's shell",
                   "before that line, add: eval \"$(conda shell.bash hook)\"", Loss::environment, other};
  if (const std::string name = name_after(said, "ModuleNotFoundError: No module named"); !name.empty())
    return Failure{code, text("Python finds no module {}", name),
                   "activate the environment that has it, or install it", Loss::environment, other};
  return std::nullopt;
}

// As in "job.sh: line 3: x: command not found", tcsh's "x: Command not found." and zsh's "command not found:
// x".
std::string missing_command_in(const Complaint& complaint) {
  if (complaint.miss && complaint.miss->use == Use::execute)
    return contains(complaint.text, complaint.miss->name) ? complaint.miss->name
                                                          : base_name(complaint.miss->name);
  if (!complaint.is_of_shell) return "";
  const Strings parts = split(replace_all(complaint.text, ": ", "\n"), "\n");
  for (std::size_t at = 1; at < parts.size(); ++at)
    if (one_of(lower(parts[at]), {"command not found", "command not found.", "not found"}))
      return at + 1 < parts.size() ? parts[at + 1] : parts[at - 1];
  return "";
}

bool is_tool_of_nodes(const std::string& name) {
  return starts_with_any(name, {"nvidia-", "rocm", "amd-smi", "xpu-smi", "dcgmi", "ib", "numa", "lstopo",
                                "hwloc-", "likwid-", "fi_info"});
}

std::string fix_for_wrong_shell(const std::string& name, const Complaint& complaint) {
  const bool is_module = one_of(name, {"module", "ml"});
  if (complaint.place.source.starts_with(name + " ="))
    return "write an assignment without blanks around the =";
  if (is_module && complaint.program == "bash")
    return "make the first line #!/bin/bash -l, which sets up the modules";
  if (complaint.is_of_shell && (is_module || one_of(name, {"source", "export", "[[", "setenv", "function",
                                                           "shopt", "declare", "pushd"})))
    return text("{} runs that line, and has no such command; run it with {}", complaint.program,
                name == "setenv" ? "tcsh" : "bash");
  return "";
}

std::optional<Failure> failure_of_command(const Complaint& complaint, const Review& review) {
  const std::string name = missing_command_in(complaint);
  if (name.empty()) return std::nullopt;
  const bool is_path = contains(name, "/");
  const Miss miss = complaint.miss.value_or(Miss{});
  Failure failure{"script.command-missing", text("{} is not on the PATH", name),
                  "check its name, or load its module first", Loss::environment,
                  complaint.departures.first_other};
  if (!one_of(name, {"module", "ml", "conda", "mamba", "micromamba", "spack", "source"}))
    failure.loss = Loss::files;
  if (complaint.place.file.ends_with(".py"))
    failure.severity = Severity::warning;  // it may look at the status
  if (is_path) {
    const bool exists = miss.error == EACCES;
    failure.message = text("{} {}", name, exists ? "may not be executed" : "does not exist");
    failure.fix = exists ? "chmod +x " + shell_quote(name)
                         : "check its name, and the folder that the script is in by then";
    failure.follows = Loss::files;
    failure.doubt = review.doubt_about_file(miss.lacking, complaint.departures);
  }
  if (const std::string fix = fix_for_wrong_shell(name, complaint); !fix.empty()) failure.fix = fix;
  if (review.guesses.is_on_other_host && is_tool_of_nodes(name)) {
    failure.doubt = "the nodes may have that command";
    failure.loss = Loss::nothing;
  }
  return failure;
}

// Many scripts tidy up or look around without caring whether the file is there.
Severity severity_for_tool(const Complaint& complaint) {
  const Strings words = split(complaint.place.source);
  if (complaint.is_of_shell && words.size() > 1 && one_of(words[0], {"source", "."}))
    return base_name(words[1]).ends_with("rc") || words[1].ends_with("profile") ? Severity::note
                                                                                : Severity::warning;
  if (complaint.is_of_shell) return Severity::error;
  // As in: cp state state.old
  const auto is_backup = [](const std::string& file, const std::string& copy) {
    return copy.starts_with(file + ".");
  };
  if (std::ranges::adjacent_find(words, is_backup) != words.end()) return Severity::note;
  if (is_interpreter(complaint.program)) return Severity::error;
  return one_of(complaint.program,
                {"cp", "ln", "tar", "rsync", "unzip", "gzip", "mkdir", "tee", "sed", "make"})
             ? Severity::warning
             : Severity::note;
}

Failure failure_for(const Miss& miss) {
  const std::string& name = miss.name;
  if (name.ends_with("/") && miss.error != EACCES && miss.error != EROFS)
    return {"script.folder-missing", text("the folder {} does not exist", name),
            "before that line, add: mkdir -p " + shell_quote(name), Loss::files};
  if (miss.error != ENOENT)
    return {miss.use == Use::write ? "script.unwritable" : "script.file-missing",
            text("{} cannot be {}: {}", name, miss.use == Use::write ? "written" : "used",
                 std::strerror(miss.error)),
            "see what is in the way: namei -l " + shell_quote(miss.lacking), Loss::files};
  if (miss.use == Use::enter)
    return {"script.folder-missing", text("the folder {} does not exist", name),
            text("check its name, or make it first: mkdir -p {}", shell_quote(name)), Loss::files};
  if (miss.use == Use::write && base_name(miss.lacking) != base_name(name))
    return {"script.folder-missing",
            text("{} cannot be made, since the folder {} does not exist", name, miss.lacking),
            "before that line, add: mkdir -p " + shell_quote(dir_name(name)), Loss::files};
  return {"script.file-missing", text("{} does not exist", name),
          "check its name, and the folder that the script is in by then", Loss::files};
}

std::optional<Failure> failure_of_file(const Complaint& complaint, const Review& review) {
  const std::string said = lower(complaint.text);
  if (!complaint.miss || !contains_any(said, {lower(std::strerror(complaint.miss->error)), "can't cd",
                                              "no such file", "directory nonexistent", "not a directory"}))
    return std::nullopt;
  Miss miss = *complaint.miss;
  if (complaint.is_of_shell && contains_any(said, {"cd: ", "pushd: "})) miss.use = Use::enter;
  if (!contains(complaint.text, miss.name + "'") && contains(complaint.text, miss.lacking + "'"))
    miss.name = miss.lacking;
  Failure failure = failure_for(miss);
  failure.severity = severity_for_tool(complaint);
  if (complaint.is_of_shell && failure.severity == Severity::warning) failure.loss = Loss::environment;
  failure.doubt = review.doubt_about_file(miss.lacking, complaint.departures);
  if (!review.guesses.spool_folder.empty() && miss.name.starts_with(review.guesses.spool_folder)) {
    failure.doubt.clear();
    failure.fix =
        "the job runs a copy of the script, so $0 does not lead to your folder; write the path itself";
  }
  return failure;
}

// These end a script, so they count only as its last word.
std::optional<Failure> failure_of_shell(const Complaint& complaint) {
  if (!complaint.is_of_shell || !complaint.is_last_word) return std::nullopt;
  const Strings parts = split(replace_all(complaint.text, ": ", "\n"), "\n");
  if (parts.size() < 2 ||
      !one_of(parts.back(), {"unbound variable", "parameter not set", "Undefined variable."}))
    return std::nullopt;
  const std::string& name = parts[parts.size() - 2];
  return Failure{"script.unset-variable", text("the script ends, since {} is not set", name),
                 is_digit(name.back()) && name.starts_with("$") ? "give the script its arguments"
                                                                : "set it before that line",
                 Loss::nothing, complaint.departures.first_other};
}

std::optional<Failure> failure_of(const Complaint& complaint, const Review& review) {
  if (auto failure = failure_of_module(complaint)) return failure;
  if (complaint.place.is_indirect) return std::nullopt;
  if (auto failure = failure_of_command(complaint, review)) return failure;
  if (auto failure = failure_of_file(complaint, review)) return failure;
  return failure_of_shell(complaint);
}

// A site's own files may load modules that they can do without, and so may a line that unloads one.
// What follows && is left out on purpose, unless the script's launch is.
bool is_meant(const Complaint& complaint, const Failure& failure, const Review& review) {
  const OutlineLine line = review.line_at(complaint.place);
  const bool is_guarded = line.is_guarded || (contains(line.code, "&&") && review.unreached_launches.empty());
  const Strings words = split(complaint.place.source);
  const bool loads = any_in(words, [](const auto& word) {
    return one_of(word, {"load", "add", "ml", "activate"});
  });
  const bool is_sites =
      failure.code == "script.module-missing" && !loads && !contains(complaint.text, "Traceback");
  return complaint.is_last_word || (!is_guarded && !is_sites && failure.severity != Severity::note);
}

// Returns whether it has made a finding.
bool report(Review& review, const Place& place, Failure failure, const rehearsal::Departures& departures) {
  const int launches = departures.launches;
  if (failure.doubt.empty()) failure.doubt = review.doubt_about_branch(place, departures);
  if (failure.doubt.empty() && failure.follows == Loss::files && review.guesses.affect(place.source))
    failure.doubt = "that line depends on the node";
  if (failure.doubt.empty() && failure.follows) failure.doubt = review.doubt_about_loss(*failure.follows);
  if (!failure.doubt.empty()) {
    review.doubt(place, failure.message, failure.doubt);
    if (launches == 0) review.note_doubted_loss(failure.loss);
    return false;
  }
  if (failure.follows && review.is_explained(*failure.follows, launches)) return false;
  review.add_quoting(place, failure.code, failure.severity, failure.message).fix = failure.fix;
  review.note_loss(failure.loss, launches);
  return true;
}

bool exits_near(const Review& review, Place place) {
  constexpr int lines_of_branch = 3;
  const int last = place.line == 0 ? -1
                                   : std::min<int>(place.line + lines_of_branch,
                                                   static_cast<int>(review.outlines[place.script].size()));
  for (; place.line <= last; ++place.line)
    if (contains(review.line_at(place).code, "exit")) return true;
  return false;
}

// No rule knows this failure. It is the script's own only if nothing was left out before it, and if it does
// not speak of what the jail or this machine lacks.
bool report_last_word(Review& review) {
  const auto& complaints = review.transcript.complaints;
  const auto last = std::ranges::find_if(complaints, &Complaint::is_last_word);
  if (last == complaints.end() || !review.findings.list.empty() || review.has_doubts() ||
      last->place.is_indirect || !review.transcript.launches.empty() ||
      !doubt_after(last->departures).empty() ||
      review.guesses.affect(last->place.source + review.line_at(last->place).conditions) ||
      (review.guesses.is_on_other_host && contains(last->text, review.guesses.variable_prefix)) ||
      contains_any(lower(last->text), {"not implemented", "not permitted", "not supported", "unreachable",
                                       "ioctl", "memory", "cuda", "gpu", "device", "resolve", "too large"}))
    return false;
  const Strings lines = split(last->text, "\n");
  const auto error = std::ranges::find_if(lines, [](const auto& line) { return contains(line, "error: "); });
  review
      .add_quoting(last->place, "script.ends-early", Severity::warning,
                   text("the script ends with status {}, before any launch", review.transcript.status))
      .detail(last->program + " says", shorten(error != lines.end() ? *error
                                               : lines.empty()      ? ""
                                                                    : lines.back(),
                                               300))
      .fix = "correct what it names";
  return true;
}

void judge_ending(Review& review) {
  const rehearsal::Transcript& transcript = review.transcript;
  const Place& place = transcript.last_place;
  if (!transcript.cut.empty()) {
    review.findings.unseen.push_back(
        text("The rehearsal ended at {}{}, so the rest of the script was not checked.", transcript.cut,
             place.line == 0 ? "" : text(", near {}:{}", place.file, place.line)));
    return;
  }
  if (transcript.status == 0 || review.has_error()) return;
  // As in: test -f input || exit 1
  if (const auto& miss = transcript.last_miss; miss && miss->error == ENOENT && exits_near(review, place)) {
    Failure failure = failure_for(*miss);
    failure.doubt = review.doubt_about_file(miss->lacking, transcript.departures);
    if (report(review, place, failure, transcript.departures)) return;
  }
  if (report_last_word(review)) return;
  review.findings.unseen.push_back(
      text("The rehearsal ended with status {}, perhaps before the end of the script{}.", transcript.status,
           place.line == 0 ? "" : text(", after {}:{}", place.file, place.line)));
}

}  // namespace

void judge_failures(Review& review) {
  for (const Complaint& complaint : review.transcript.complaints) {
    std::optional<Failure> failure = failure_of(complaint, review);
    if (!failure || !is_meant(complaint, *failure, review)) continue;
    if (complaint.is_last_word) failure->severity = Severity::error;
    if (report(review, complaint.place, *failure, complaint.departures) &&
        contains(failure->message, "cannot be loaded"))
      review.findings.list.back().detail("it says", shorten(join(split(complaint.text), " "), 300));
  }
  judge_ending(review);
}

}  // namespace cc::script
