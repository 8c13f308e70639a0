#include "script/launches.hpp"

#include "lib/process/harm.hpp"
#include "lib/program/arguments.hpp"
#include "lib/program/inspect.hpp"

namespace cc::script {
namespace {

using rehearsal::NamedFile;
using rehearsal::SeenLaunch;
using rehearsal::Standing;

constexpr std::size_t most_checked = 20;

bool is_about_program(const std::string& code) {
  return one_of(code, {"mpi.program-missing", "mpi.program-not-executable", "mpi.library-missing",
                       "mpi.module-missing", "mpi.syntax-error", "mpi.image-missing"});
}

bool is_about_files(const std::string& code) {
  return one_of(code,
                {"paths.input-missing", "paths.misspelt", "paths.output-unwritable", "paths.cwd-missing"});
}

// Before submission only this machine is looked at, and the rest would be about it, and not about the job.
bool holds_on_any_host(const std::string& code) {
  return is_about_program(code) || is_about_files(code) ||
         one_of(code, {"mpi.wrong-family", "mpi.wrong-pmi", "mpi.unknown-option", "mpi.foreign-option",
                       "mpi.option-after-program", "mpi.launcher-cannot-run"});
}

// As in input.dat, in.lj and scf.in.
bool is_named_like_input(const std::string& name) {
  return is_like_file_name(name) &&
         any_in(split(lower(base_name(name)), "-_.0123456789"),
                [](const std::string& part) {
                  return one_of(part, {"in", "inp", "input", "nml", "namelist", "cfg", "conf", "config",
                                       "ini", "toml", "yaml"});
                }) &&
         !contains_any(lower(name), {"out", "log", "result"});
}

// All that a check of the launch depends on. Of the program's arguments, that is only which are missing.
std::string likeness_of(const SeenLaunch& launch, const Variables& environment,
                        std::size_t words_of_launcher) {
  Strings parts{launch.launcher, launch.place.file, std::to_string(launch.place.line)};
  parts.insert(
      parts.end(), launch.words.begin(),
      launch.words.begin() + static_cast<std::ptrdiff_t>(std::min(words_of_launcher, launch.words.size())));
  for (const NamedFile& file : launch.files) {
    const bool is_launchers = std::cmp_less(file.word, words_of_launcher);
    if (!is_launchers && !is_like_file_name(file.name)) continue;
    parts.push_back(!is_launchers || file.standing == Standing::missing ? name_of(file.standing)
                    : file.standing == Standing::real                   ? file.path
                                                      : Root().read(file.path).value_or(""));
  }
  for (const auto& [name, value] : environment)
    if (steers_launch(name) || starts_with_any(name, {"PATH", "LD_", "PYTHON", "OMP_"}))
      parts.push_back(name + "=" + value);
  return shell_join(parts);
}

class LaunchJudge {
 public:
  LaunchJudge(Review& review, const Resources* resources, const CheckLaunch& check)
      : review_(review), resources_(resources), check_(check) {}

  std::vector<DistinctLaunch> run() {
    for (const SeenLaunch& launch : review_.transcript.launches)
      if (!count_as_like(launch)) add(launch);
    if (launches_.size() > most_checked)
      review_.findings.unseen.push_back(
          text("Only the first {} of {} distinct launches were checked.", most_checked, launches_.size()));
    return std::move(launches_);
  }

 private:
  const Variables& environment_of(const SeenLaunch& launch) const {
    return review_.transcript.environments.at(launch.environment);
  }

  bool count_as_like(const SeenLaunch& launch) {
    for (const std::size_t length : lengths_)
      if (const auto like = by_likeness_.find(likeness_of(launch, environment_of(launch), length));
          like != by_likeness_.end()) {
        ++launches_[like->second].count;
        return true;
      }
    return false;
  }

  void add(const SeenLaunch& seen) {
    DistinctLaunch& launch = launches_.emplace_back(DistinctLaunch{.seen = &seen, .account = "not checked"});
    if (launches_.size() <= most_checked) judge(launch);
    std::size_t length = seen.words.size();
    if (launch.checked && !launch.checked->launch.programs.empty()) {
      const Program& last = launch.checked->launch.programs.back();
      // An interpreter's script is as good as the program.
      if (!is_interpreter(last.path) || last.arguments.empty())
        length -= std::min(length, last.arguments.size());
      else if (!last.arguments.front().starts_with("-"))
        length -= std::min(length, last.arguments.size() - 1);
    }
    if (launches_.size() <= most_checked) lengths_.insert(length);
    by_likeness_.emplace(likeness_of(seen, environment_of(seen), length), launches_.size() - 1);
  }

  void judge(DistinctLaunch& launch) {
    const SeenLaunch& seen = *launch.seen;
    judge_directory(seen);
    try {
      if (any_in(seen.words, [](const std::string& word) { return word.ends_with("\r"); }))
        throw LaunchWouldFail(
            "a word of the launch ends in a carriage return; run dos2unix on the file that it comes from");
      if (seen.launcher.empty()) throw Error("the script makes its launcher itself");
      const std::string obstacle = resources_ == nullptr ? obstacle_to_hosts(seen, environment_of(seen)) : "";
      is_here_only_ = resources_ != nullptr || seen.is_by_script;
      if (!obstacle.empty()) keep_here(obstacle);
      const ChangedEnvironment as_for_launch(
          {true, {}, environment_for_check(seen, environment_of(seen)), seen.real_directory});
      const StandIns stand_ins = stand_ins_for(seen);
      launch.checked = check_where_harmless(stand_ins.words);
      launch.account = launch.checked->account;
      adopt(seen, *launch.checked, stand_ins);
    } catch (const LaunchWouldFail& error) {
      report_bad_line(seen, error.what());
    } catch (const Error& error) {
      review_.doubt(seen.place, "the launch could not be checked", error.what());
    }
    has_launched_unknown_ |= !launch.checked || !launch.checked->unseen.empty();
  }

  void keep_here(const std::string& obstacle) {
    is_here_only_ = true;
    add_once(review_.findings.unseen, text("The hosts of a launch were not checked, since {}.", obstacle));
  }

  Checked check_where_harmless(const Strings& words) {
    try {
      return check_(words, is_here_only_);
    } catch (const UnnamedRemoteShell& refusal) {
      keep_here(refusal.what());
      return check_(words, is_here_only_);
    }
  }

  void judge_directory(const SeenLaunch& seen) {
    if (seen.directory != review_.guesses.spool_folder ||
        review_.is_explained(Loss::files, seen.departures.launches))
      return;
    review_
        .add(seen.place, "script.file-missing", Severity::warning,
             "the launch starts in the scheduler's own folder, which has none of your files")
        .fix = "the job runs a copy of the script, so $0 does not lead to your folder; leave that cd out";
    review_.note_loss(Loss::files, seen.departures.launches);
  }

  void report_bad_line(const SeenLaunch& seen, const std::string& problem) {
    const std::string doubt = review_.doubt_about_words(seen);
    if (!doubt.empty()) return review_.doubt(seen.place, before(problem, "; "), doubt);
    review_.add_quoting(seen.place, "script.bad-launch", Severity::error, before(problem, "; "))
        .detail("becomes", shorten(shell_join(seen.words), 200))
        .fix = contains(problem, "empty?") ? "set that variable before the line" : after(problem, "; ");
  }

  // An MPI program makes its results, and hardly the next program. Any other launch may make anything.
  std::string doubt_about(const Finding& finding, const SeenLaunch& seen, const StandIns& stand_ins) const {
    if (seen.is_by_script) return review_.doubt_about_words(seen);
    const bool is_of_program = is_about_program(finding.code);
    if (std::string doubt = review_.doubt_about_loss(Loss::environment);
        !doubt.empty() && finding.check() == "mpi")
      return doubt;
    if (!is_of_program && !is_about_files(finding.code))
      return finding.absent_hosts.empty() || finding.spared.all ? review_.doubt_about_words(seen) : "";
    if (std::string doubt = review_.doubt_about_branch(seen.place, seen.departures); !doubt.empty())
      return doubt;
    std::string said = finding.message;
    for (const Detail& detail : finding.details) said += " " + detail.text;
    if (is_here_only_ &&
        contains_any(said, {"libcuda.", "libnvidia-", "libamdhip", "libhsa-", "libze_", "libcxi", "libpsm",
                            "libxpmem", "libibverbs", "another architecture"}))
      return "the nodes may have other drivers and processors";
    if (is_of_program &&
        (seen.has_made_search_path || (finding.code == "mpi.module-missing" && !stand_ins.originals.empty())))
      return "the script makes files that the program may load";
    if (std::string doubt = review_.doubt_about_loss(Loss::files); !doubt.empty()) return doubt;
    rehearsal::Departures departures = seen.departures;
    if (is_of_program && !has_launched_unknown_) departures.launches = 0;
    const std::string lacking = finding.subject.starts_with("/") ? first_lacking(finding.subject) : "";
    return review_.doubt_about_file(lacking.empty() ? finding.subject : lacking, departures);
  }

  bool follows_from_earlier(const Finding& finding, const SeenLaunch& seen) {
    const int launches = seen.departures.launches;
    const bool is_of_file = is_about_files(finding.code) ||
                            (finding.code == "mpi.program-missing" && contains(finding.subject, "/"));
    if (is_of_file) return review_.is_explained(Loss::files, launches);
    return finding.check() == "mpi" && finding.severity == Severity::error &&
           review_.is_explained(Loss::environment, launches);
  }

  void adopt(const SeenLaunch& seen, const Checked& checked, const StandIns& stand_ins) {
    const std::size_t earlier = review_.findings.list.size();
    for (Finding finding : checked.findings) {
      const bool is_about_made_folder =
          stand_ins.has_made_folder && is_about_files(finding.code) && finding.code != "paths.input-missing";
      if ((is_here_only_ && !holds_on_any_host(finding.code)) || is_about_made_folder) continue;
      if (finding.code == "mpi.program-not-executable" &&
          any_in(seen.files, [](const NamedFile& file) { return file.has_new_mode; }))
        continue;
      if (contains_any(after(seen.place.source, "||"), {"mpirun", "mpiexec", "srun"}))
        finding.lower_to_warning("the script then tries another launch");
      finding.message = stand_ins.restore(finding.message);
      if (const std::string doubt = doubt_about(finding, seen, stand_ins); !doubt.empty())
        review_.doubt(seen.place, finding.message, doubt);
      else if (!follows_from_earlier(finding, seen))
        add_finding(seen, finding, stand_ins);
    }
    if (review_.findings.list.size() == earlier)
      judge_inputs(seen, checked.launch);
    else if (!is_here_only_ && stand_ins.words == seen.words)
      review_.findings.list.back().detail("launch with", checked.corrected_line);
    for (const auto& sentence : checked.unseen)
      if (!stand_ins.has_made_folder || !contains(sentence, "the missing folder"))
        add_once(review_.findings.unseen, stand_ins.restore(sentence));
    for (const Program& program : checked.launch.programs)
      if (program.path == harmless_program && stand_ins.originals.contains(program.path))
        add_once(review_.findings.unseen,
                 text("{} was not checked, since the script makes it.", stand_ins.restore(program.path)));
    if (!checked.incomplete.empty()) review_.findings.incomplete = checked.incomplete;
  }

  void add_finding(const SeenLaunch& seen, Finding finding, const StandIns& stand_ins) {
    Finding& added = review_.add(seen.place, finding.code, finding.severity, finding.message);
    finding.message = added.message;
    finding.file = added.file;
    finding.line = added.line;
    finding.fix = stand_ins.restore(finding.fix);
    for (Detail& detail : finding.details) detail.text = stand_ins.restore(detail.text);
    added = finding;
    // A fault of a host shows in every launch that uses it.
    const auto is_same = [&](const Finding& other) {
      return &other != &added && other.code == added.code && other.subject == added.subject &&
             other.absent_hosts == added.absent_hosts && other.severity == added.severity;
    };
    if (any_in(review_.findings.list, is_same)) review_.findings.list.pop_back();
  }

  // Any other argument may be an output. The launcher's hostfile is read only once the hosts are known.
  void judge_inputs(const SeenLaunch& seen, const Launch& launch) {
    for (const NamedFile& file : seen.files) {
      const bool is_hostfile = file.option.ends_with("-hostfile") || file.option.ends_with("-machinefile");
      const auto takes_it = [&](const Program& program) {
        return any_in(possible_inputs(program.path, program.arguments),
                      [&](const Argument& argument) {
                        return base_name(argument.word) == base_name(file.name);
                      }) &&
               !program.enclosure.exists();
      };
      if (file.standing != Standing::missing ||
          !(is_hostfile || (is_named_like_input(file.name) && any_in(launch.programs, takes_it))))
        continue;
      const std::string message = text("the launch names {}, which does not exist", file.name);
      if (const std::string doubt = review_.doubt_about_file(file.path, seen.departures); !doubt.empty())
        review_.doubt(seen.place, message, doubt);
      else if (!review_.is_explained(Loss::files, seen.departures.launches))
        review_
            .add(seen.place, "script.file-missing", is_hostfile ? Severity::error : Severity::warning,
                 message)
            .detail("but", is_hostfile ? "" : "the job runs if the program does not read it")
            .fix = "check its name, and the folder that the launch starts in: " + seen.directory;
    }
  }

  Review& review_;
  const Resources* resources_;
  const CheckLaunch& check_;
  std::vector<DistinctLaunch> launches_;
  std::map<std::string, std::size_t> by_likeness_;
  std::set<std::size_t> lengths_;  // of the checked lines, without the program's arguments
  bool is_here_only_ = false;      // of the launch that is being judged
  bool has_launched_unknown_ = false;
};

}  // namespace

std::vector<DistinctLaunch> judge_launches(Review& review, const Resources* resources,
                                           const CheckLaunch& check) {
  return LaunchJudge(review, resources, check).run();
}

}  // namespace cc::script
