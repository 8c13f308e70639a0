// What one MPI of an image or a node lacks. A library that is gone breaks many pieces, and is one finding.
#include "image/facts.hpp"
#include "lib/program/components.hpp"

namespace cc::checks::image {
namespace {

std::string first_few(Strings names) {
  const std::size_t more = names.size() - std::min<std::size_t>(names.size(), 3);
  names.resize(names.size() - more);
  return join(names, ", ") + (more > 0 ? text(" and {} more", more) : "");
}

// How much it matters that a piece does not load.
Severity severity_for(const BrokenPiece& broken) {
  return broken.is_spare ? Severity::note : broken.is_optional ? Severity::warning : Severity::error;
}

// A file that is cut short ends the process that loads it. The plug-ins for files, topologies and OpenSHMEM
// are loaded only by programs that use those.
Severity severity_of_crash_in(const BrokenPiece& broken) {
  const std::string framework = before(component_of(broken.path), "_");
  const bool is_loaded_late =
      broken.is_optional && one_of(framework, {"io", "fs", "fbtl", "fcoll", "sharedfp", "topo", "spml",
                                               "sshmem", "scoll", "atomic", "memheap"});
  return is_loaded_late ? Severity::warning : Severity::error;
}

class PieceJudge {
 public:
  PieceJudge(const Job& job, const FoundMpi& mpi, Findings& findings)
      : job_(job), mpi_(mpi), findings_(findings) {}

  void run() {
    for (const BrokenPiece& broken : mpi_.broken) sort_faults_of(broken);
    report_closed_files();
    for (const auto& [kind, paths] : missing_) {
      report_missing(kind.first, kind.second, paths);
      for (const auto& path : paths) lacks_.erase(base_name(path));
    }
    for (const auto& [name, modulefile] : mpi_.lost_requirements)
      add(name, Severity::error, text("{} lacks the module {}, which {} requires", owner_, name, modulefile))
          .fix = "install that module again, or take it out of the modulefile";
    // The libraries that such a module would bring are lacking too.
    if (!mpi_.lost_requirements.empty()) return;
    for (const auto& [library, lack] : lacks_) report_lack(library, lack);
  }

 private:
  struct Lack {
    Strings users, versions, symbols;
    Severity severity = Severity::note;
    bool is_uncached = false, needs_symbols = false;
  };

  Lack& note_lack(const std::string& library, const BrokenPiece& broken, Severity severity) {
    Lack& lack = lacks_[library];
    lack.severity = std::max(lack.severity, severity);
    add_once(lack.users, base_name(broken.path));
    return lack;
  }

  void sort_faults_of(const BrokenPiece& broken) {
    const Severity severity = severity_for(broken);
    if (broken.is_empty()) add_once(missing_[{broken.piece, severity}], broken.path);
    for (const Denial& denial : broken.denials) add_once(denials_[severity], denial);
    for (const auto& item : broken.lacking) {
      const bool is_version = contains(item, " in ");
      Lack& lack = note_lack(is_version ? after(item, " in ") : item, broken,
                             item.starts_with("the end of") ? severity_of_crash_in(broken) : severity);
      if (is_version) add_once(lack.versions, before(item, " in "));
      lack.is_uncached |= has(broken.uncached, item);
    }
    for (const LackingSymbols& symbols : broken.symbols) {
      Lack& lack = note_lack(symbols.library, broken,
                             symbols.are_fatal ? severity : std::min(severity, Severity::warning));
      for (const auto& name : symbols.names) add_once(lack.symbols, name);
      lack.needs_symbols |= symbols.are_fatal;
    }
  }

  Finding& complete(Finding& finding) const {
    if (finding.severity == Severity::error) finding.links.explains = {Cause::broken_mpi};
    return finding.detail("part of", mpi_.folder.empty() ? "" : description_of(mpi_));
  }

  Finding& add(const std::string& subject, Severity severity, std::string message) {
    Finding& finding = findings_.add("mpi.image-incomplete", severity, {head_id}, std::move(message));
    finding.subject = subject;
    return complete(finding);
  }

  // A wrong umask closes many files at once.
  void report_closed_files() {
    for (const Denial& denial : mpi_.closed_modules) add_once(denials_[Severity::error], denial);
    if (denials_.empty()) return;
    const Severity worst = denials_.rbegin()->first;
    Finding& finding =
        report_denials(job_, denials_.rbegin()->second,
                       worst == Severity::error ? "the MPI" : "some of the MPI's plug-ins", findings_);
    finding.severity = std::min(finding.severity, worst);
    complete(finding);
  }

  void report_missing(Piece piece, Severity severity, const Strings& paths) {
    const std::map<Piece, const char*> names{{Piece::launcher, "the launcher,"},
                                             {Piece::daemon, "the launcher's daemon,"},
                                             {Piece::library, "the MPI library,"},
                                             {Piece::plug_in, "MPI's plug-ins, such as"}};
    add(base_name(paths.front()), severity, text("{} lacks {} {}", owner_, names.at(piece), first_few(paths)))
        .evidence("it is missing or empty, or cannot be run or loaded")
        .fix = "install the MPI's packages again";
  }

  void report_lack(const std::string& library, const Lack& lack) {
    const std::string users = first_few(lack.users);
    if (mpi_.has_hidden_libraries && !library.starts_with("the end of") && library != "libc.so.6" &&
        !library.starts_with("/")) {
      findings_.unseen.push_back(
          text("Whether {} gets {} was not seen, since its modules add folders that could not be searched.",
               description_of(mpi_), library.empty() ? first_few(lack.symbols) : library));
      return;
    }
    if (!lack.symbols.empty()) return report_symbols(library, lack);
    if (!lack.versions.empty()) {
      add(library, lack.severity,
          text("{}'s {} lacks the symbol version {}, which {} cannot load without", owner_, library,
               first_few(lack.versions), users))
          .fix = "use an MPI that was built for this system, or update that library";
    } else if (lack.severity == Severity::note) {
      add(library, lack.severity,
          text("{} cannot load without {}, and MPI is set to pass over such plug-ins", users, library));
    } else if (lack.is_uncached) {
      add(library, lack.severity,
          text("{}'s ld.so.cache lacks {}, which {} cannot load without", owner_, library, users))
          .evidence("its folder is in ld.so.conf, which only ldconfig reads")
          .fix = fix_by_root(job_, "ldconfig");
    } else {
      add(library, lack.severity, text("{} lacks {}, which {} cannot load without", owner_, library, users))
          .fix =
          "install the package that has it, or name its folder in the modulefile\n"
          "or name its folder in /etc/ld.so.conf.d, and then run ldconfig";
    }
  }

  void report_symbols(const std::string& library, const Lack& lack) {
    const std::string lacker = library.empty() ? "libraries lack" : library + " lacks";
    add(library.empty() ? lack.symbols.front() : library, lack.severity,
        text("{}'s {} symbols such as {}, which {} {}", owner_, lacker, first_few(lack.symbols),
             first_few(lack.users), lack.needs_symbols ? "cannot work without" : "would crash on calling"))
        .fix = "install the version of that library for which the MPI was built";
  }

  const Job& job_;
  const FoundMpi& mpi_;
  Findings& findings_;
  const std::string owner_ = owner_of_files(job_);
  std::map<std::pair<Piece, Severity>, Strings> missing_;
  std::map<std::string, Lack> lacks_;  // by library
  std::map<Severity, std::vector<Denial>> denials_;
};

}  // namespace

std::string description_of(const FoundMpi& mpi) {
  return text("{} in {}{}", mpi.title.empty() ? "an MPI" : mpi.title.plain(), dir_name(mpi.folder),
              mpi.module.empty() ? "" : text(" (module {})", mpi.module));
}

Finding& report_denials(const Job& job, const std::vector<Denial>& denials, const std::string& what,
                        Findings& findings) {
  constexpr std::size_t most_shown = 3;
  const auto for_all = without(denials, [](const Denial& denial) { return denial.admits_a_group; });
  const std::vector<Denial>& shown = for_all.empty() ? denials : for_all;
  Finding& finding = findings.add(
      "mpi.closed-to-users", for_all.empty() ? Severity::warning : Severity::error, {head_id},
      text("{} {} {}: {}", for_all.empty() ? "only one group of users can use" : "ordinary users cannot use",
           what, place_of_fault(job), shown.front().account()));
  finding.subject = shown.front().path;
  Strings repairs;
  for (const Denial& denial : shown)
    if (repairs.size() < most_shown) repairs.push_back(denial.repair());
  if (shown.size() > most_shown)
    finding.evidence(text("{} files are closed so, as after a build under umask 077", shown.size()));
  finding.fix = fix_by_root(job, join(repairs, "; "));
  if (shown.size() > most_shown) finding.fix += "\nor open the whole installation with chmod -R a+rX";
  return finding;
}

void judge_pieces(const Job& job, const FoundMpi& mpi, Findings& findings) {
  PieceJudge(job, mpi, findings).run();
}

}  // namespace cc::checks::image
