#include "rehearsal/witness.hpp"

#include <unistd.h>

#include <cstring>

#include "lib/process/invocation.hpp"
#include "lib/process/secrets.hpp"
#include "lib/program/inspect.hpp"
#include "rehearsal/rehearsal.hpp"

namespace cc::rehearsal {
namespace {

constexpr std::size_t longest_script = 1U << 20U, longest_complaint = 8U << 10U, most_notes = 500;

int number_at_start(const std::string& words) { return std::atoi(words.substr(0, 9).c_str()); }

// A search along the PATH shows only the last part of the name, and so may cd.
std::optional<Miss> miss_named_in(const std::string& words, const std::deque<Miss>& misses) {
  const auto is_named = [&](const std::string& name) {
    return !name.empty() && any_in(Strings{" ", "'", "\"", "\u2018", "\n"}, [&](const std::string& mark) {
      return contains("\n" + words, mark + name);
    });
  };
  const auto is_meant = [&](const Miss& miss) {
    return is_named(miss.name) || is_named(miss.lacking) ||
           (miss.use >= Use::enter && is_named(base_name(miss.name)));
  };
  // After a failure, a program may look at the file again, and fail for another reason.
  const auto weight = [&](const Miss& miss) {
    return !is_meant(miss)                              ? 0
           : miss.use == Use::execute                   ? 3
           : contains(words, std::strerror(miss.error)) ? 2
                                                        : 1;
  };
  const auto best = std::ranges::max_element(misses.rbegin(), misses.rend(), {}, weight);
  if (best != misses.rend() && weight(*best) > 0) return *best;
  return std::nullopt;
}

}  // namespace

void Actor::note_miss(Miss miss) {
  constexpr std::size_t most_misses = 128;
  misses.push_back(std::move(miss));
  if (misses.size() > most_misses) misses.pop_front();
  has_just_missed = true;
}

bool is_in_system_folder(const std::string& path) {
  return starts_with_any(path, {"/usr/bin/", "/usr/sbin/", "/usr/lib/", "/usr/lib64/", "/usr/libexec/",
                                "/usr/share/", "/bin/", "/sbin/", "/etc/"});
}

// A user also owns the tools that they have installed, as in ~/.pyenv and ~/miniconda3.
bool Witness::is_own(const File& file) const {
  const bool is_installed = is_in_system_folder(file.real) ||
                            contains_any(file.real, {"/.", "/libexec/", "/profile.d/", "/condabin/",
                                                     "/bin/conda", "/site-packages/"});
  return shown_names_.contains(&file) || (file.owner == geteuid() && !is_installed);
}

Source* Witness::source_named(const Actor& actor, const std::string& name) {
  if (actor.script.empty() || !actor.files_read->contains(name)) return nullptr;
  const File* file = actor.files_read->at(name);
  if (!sources_.contains(file)) {
    if (sources_.size() >= most_notes) return nullptr;
    const std::string content = tree_.read(*file, longest_script);
    sources_.emplace(file, Source(shown_names_.contains(file) ? shown_names_.at(file) : name, content,
                                  static_cast<int>(transcript.scripts.size())));
    transcript.scripts.push_back(content);
  }
  return &sources_.at(file);
}

Place Witness::place_of(const Actor& actor, const Invoked& command) {
  Source* script = source_named(actor, actor.script);
  if (script == nullptr) return actor.place;
  if (actor.program != "bash") return script->search(split(join(command.words, " "))).value_or(actor.place);
  const std::string& mark = value_of(command.environment, line_variable);
  const bool is_in_function = mark.ends_with("+");
  const std::string inner = after(mark.substr(0, mark.size() - (is_in_function ? 1 : 0)), ":");
  const Source* source = source_named(actor, after(inner, ":"));
  Place place = source == nullptr ? script->at(number_at_start(mark)) : source->at(number_at_start(inner));
  place.is_indirect = source == nullptr || is_in_function;
  return place;
}

// As in "job.sh: line 7: ", dash's "job.sh: 7: ", zsh's "job.sh:cd:7: " and Python's 'File "run.py", line 7'.
Place Witness::place_in(const Actor& actor, const std::string& complaint) {
  Source* script = source_named(actor, actor.script);
  if (script == nullptr) return actor.place;
  if (contains(actor.program, "csh")) return script->search({before(complaint, ":")}).value_or(script->at(0));
  if (!is_shell(actor.program)) {
    const auto frame = complaint.rfind(base_name(actor.script) + "\", line ");
    return frame == complaint.npos ? actor.place
                                   : script->at(number_at_start(after(complaint.substr(frame), ", line ")));
  }
  const Source* source = source_named(actor, before(complaint, ":"));
  const auto digits = complaint.find_first_of("0123456789", before(complaint, ":").size());
  Place place = script->at(0);
  if (source != nullptr && digits != complaint.npos)
    place = source->at(number_at_start(complaint.substr(digits)));
  place.is_indirect = source == nullptr;
  return place;
}

// The script is the first argument that names a file, unless an option has given the code.
void Witness::adopt_script(Actor& actor, const Invoked& command) {
  actor.script.clear();
  if (!is_interpreter(actor.program) && !actor.program.starts_with("perl")) return;
  for (auto word = command.words.begin() + 1; word != command.words.end(); ++word) {
    if (word->starts_with("-") && !word->starts_with("--") && (word->ends_with("c") || *word == "-m")) return;
    const File* file = tree_.find(*command.directory, *word, Follow::all, actor.id).file;
    if (file == nullptr || !S_ISREG(file->mode)) continue;
    // The script that the user hands over may belong to a colleague.
    if (sources_.empty()) shown_names_.emplace(file, *word);
    actor.place.is_indirect |= !is_own(*file);
    if (!is_own(*file)) return;
    actor.script = *word;
    actor.files_read = std::make_shared<std::map<std::string, const File*>>();
    actor.files_read->emplace(*word, file);
    source_named(actor, *word);
    return;
  }
}

void Witness::note_start(Actor& actor, const Invoked& command) {
  actor.place = transcript.last_place = place_of(actor, command);
  actor.program = base_name(command.file->real);
  adopt_script(actor, command);
  actor.awaits_marks = actor.program == "bash" && !actor.script.empty();
  for (const auto& [name, value] : command.environment)
    if (names_credential(name) && transcript.credentials.size() < most_notes)
      transcript.credentials[name] = value;
  actor.misses.clear();
  actor.said.clear();
  last_word_.reset();
}

const File& Witness::file_to_read(Actor& actor, const File& file, const std::string& name) {
  const bool is_users = file.owner == geteuid() && !file.is_made() && !is_in_system_folder(file.real);
  if (is_users && inputs_.size() < caps::made_files && inputs_.insert(&file).second) {
    transcript.inputs.push_back(file.real);
    if (is_shell(actor.program) && transcript.sourced.size() < most_notes)
      transcript.sourced.push_back(tree_.read(file, longest_complaint));
  }
  if (actor.script.empty() || !is_shell(actor.program)) return file;
  if (is_own(file)) (*actor.files_read)[name] = &file;
  if (name != actor.script || !std::exchange(actor.awaits_marks, false)) return file;
  const std::string content = tree_.read(file, longest_script);
  return content.size() < longest_script ? tree_.nameless(with_line_marks(content)) : file;
}

int Witness::environment_number(Variables environment) {
  environment.erase(line_variable);
  const auto [entry, is_new] = environments_.emplace(environment, static_cast<int>(environments_.size()));
  if (is_new) transcript.environments.push_back(std::move(environment));
  return entry->second;
}

// An option that moves the ranks changes `directory` for the words after it, unless they are the launcher's.
NamedFile Witness::file_named(const Invoked& command, int word, File*& directory) {
  const std::string& written = command.words[word];
  const bool has_option = written.starts_with("-");
  const std::string option = has_option ? before(written, "=") : command.words[word - 1];
  NamedFile named{word, has_option ? after(written, "=") : written, option, Standing::missing, ""};
  const bool is_launchers =
      option.starts_with("-") && (option.ends_with("file") || option.ends_with("-app") ||
                                  one_of(option, {"-f", "-F", "-w", "--nodelist", "--multi-prog"}));
  File& start = contains_any(option, {"-hostfile", "-machinefile"}) ? *command.directory : *directory;
  const Found found = tree_.find(start, named.name, Follow::all, 0);
  named.is_in_made_folder = found.folder != nullptr && !Tree::is_in_place(*found.folder);
  named.has_new_mode = found.file != nullptr && found.file->has_new_mode;
  if (found.file == nullptr) {
    named.path = named.name.starts_with("/") ? named.name : Tree::full_name(start) + "/" + named.name;
  } else if (S_ISDIR(found.file->mode) &&
             one_of(option, {"-wdir", "--wdir", "-wd", "--wd", "-D", "--chdir"})) {
    named.standing = Standing::directory_of_ranks;
    directory = found.file;
  } else if (!found.file->real_content().empty()) {
    named.standing = Standing::real;
    named.path = found.file->real_content();
  } else {
    named.standing = S_ISDIR(found.file->mode) ? Standing::made_folder : Standing::made;
    // The script may write the file anew for its next launch.
    if (is_launchers) named.path = tree_.backing(tree_.nameless(tree_.read(*found.file, longest_script)));
  }
  return named;
}

void Witness::note_launch(Actor& actor, const Invoked& command, bool is_by_script) {
  constexpr int most_words = 200;
  if (transcript.launches.size() >= caps::launches)
    throw CapReached("the limit of {} launches", caps::launches);
  SeenLaunch launch;
  launch.words = command.words;
  launch.launcher = command.file->real;
  launch.is_by_script = is_by_script;
  File* folder = command.directory;
  for (int word = 1; word < std::min<std::ptrdiff_t>(std::ssize(command.words), most_words); ++word)
    if (NamedFile named = file_named(command, word, folder); !named.name.empty() && !to_integer(named.name))
      launch.files.push_back(std::move(named));
  launch.directory = Tree::full_name(*folder);
  while (!Tree::is_in_place(*folder) && folder->parent != nullptr) folder = folder->parent;
  launch.real_directory = folder->real;
  launch.environment = environment_number(command.environment);
  for (const char* variable : {"PATH", "LD_LIBRARY_PATH", "PYTHONPATH"})
    for (const auto& entry : split(value_of(command.environment, variable), ":"))
      if (const File* file = tree_.find(*command.directory, entry, Follow::all, 0).file)
        launch.has_made_search_path |=
            !Tree::is_in_place(*file) || any_in(file->children, [](const auto& child) {
              return child.second != nullptr && child.second->has_new_mode;
            });
  const bool takes_over = actor.within_launch && transcript.launches[*actor.within_launch].is_by_script;
  if (!takes_over) {
    actor.within_launch = transcript.launches.size();
    SeenLaunch& added = transcript.launches.emplace_back();
    added.place = transcript.last_place = place_of(actor, command);
    added.departures = transcript.departures;
    // As in srun hostname.
    const auto only_tells = [](const std::string& word) { return starts_nothing("/usr/bin/" + word); };
    if (!command.prints_to_job_output || !only_tells(command.words.back())) ++transcript.departures.launches;
  }
  SeenLaunch& entry = transcript.launches[*actor.within_launch];
  launch.place = entry.place;
  launch.departures = entry.departures;
  entry = std::move(launch);
  sleeps_ = 0;
  polls_since.reset();
  last_word_.reset();
}

void Witness::note_skipped(Actor& actor, const Invoked& command, SkippedCommand skipped, bool may_matter) {
  skipped.place = transcript.last_place = place_of(actor, command);
  if (may_matter) note_departure(skipped.name + " was skipped");
  last_word_.reset();
  if (noted_.size() >= most_notes ||
      !noted_.emplace(skipped.name, skipped.place.file, skipped.place.line).second)
    return;
  skipped.environment = environment_number(command.environment);
  transcript.skipped.push_back(std::move(skipped));
}

void Witness::note_rank_in_python(const Actor& actor) {
  Actor caller = actor;
  caller.script.clear();
  note_skipped(caller, {}, {.name = actor.script.empty() ? actor.program : actor.script, .calls_mpi = true},
               true);
}

void Witness::note_departure(const std::string& what) {
  if (transcript.departures.first_other.empty()) transcript.departures.first_other = what;
}

bool Witness::may_skip_sleep() {
  constexpr int most_sleeps = 50;
  if (++sleeps_ <= most_sleeps) return true;
  if (!polls_since) polls_since = Clock::now();
  return false;
}

void Witness::note_complaint(const Actor& actor, const std::string& words, bool is_of_shell) {
  const Place place = place_in(actor, words);
  if (transcript.complaints.size() >= most_notes || !noted_.emplace(words, place.file, place.line).second)
    return;
  last_word_ = transcript.complaints.size();
  transcript.complaints.push_back(
      {actor.program, words, is_of_shell, miss_named_in(words, actor.misses), place, transcript.departures});
}

// A shell goes on after a failure, so each of its lines counts. Those of set -x begin with a "+".
void Witness::hear(Actor& actor, const std::string& words) {
  actor.said += words;
  if (actor.said.size() > longest_complaint) actor.said.erase(0, actor.said.size() - longest_complaint);
  while (is_shell(actor.program) && contains(actor.said, "\n")) {
    const std::string line = before(actor.said, "\n");
    actor.said.erase(0, line.size() + 1);
    if (!line.starts_with("+") && contains(line, ": ") && !contains(line, line_variable))
      note_complaint(actor, line, true);
  }
}

void Witness::note_exit(Actor& actor, int status, bool is_main) {
  // Old module commands end with status 0 whatever happens.
  if (!actor.said.empty() && (status != 0 || contains(actor.said, "ERROR")))
    note_complaint(actor, actor.said, false);
  if (!is_main) return;
  transcript.status = status;
  if (status == 0) return;
  if (last_word_) transcript.complaints[*last_word_].is_last_word = true;
  if (actor.has_just_missed) transcript.last_miss = actor.misses.back();
  if (Source* script = source_named(actor, actor.script); script != nullptr && transcript.last_miss)
    transcript.last_place = script->search({transcript.last_miss->name}).value_or(script->at(0));
}

}  // namespace cc::rehearsal
