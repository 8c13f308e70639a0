// The image gate's findings about MPI, and the attributes by which a baseline keeps an image's MPIs.
#include "mpi/facts.hpp"

namespace cc::checks::mpi {
namespace {

constexpr const char* incomplete_code = "mpi.image-incomplete";

const Trait plug_ins{.name = "mpi_plug_ins",
                     .label = "the list of MPI plug-ins",
                     .scope = Scope::image,
                     .form = Form::inventory};
const Trait installations{
    .name = "mpi_installations", .label = "the list of MPIs", .scope = Scope::image, .form = Form::inventory};
const Trait pieces{.name = "mpi_pieces",
                   .label = "the MPI",
                   .scope = Scope::image,
                   .form = Form::inventory,
                   .has_keys_of_host = true};

// As in "/usr/bin:mpich". Several MPIs may share a folder.
std::string key_of(const FoundMpi& mpi) {
  return text("{}:{}", replace_all(mpi.folder, " ", "\\040"), name_of(mpi.kind));
}

std::string description_of(const FoundMpi& mpi) {
  return text("{} in {}{}", mpi.title.empty() ? "an MPI" : mpi.title.plain(), dir_name(mpi.folder),
              mpi.module.empty() ? "" : text(" (module {})", mpi.module));
}

std::string first_few(Strings names) {
  const std::size_t more = names.size() - std::min<std::size_t>(names.size(), 3);
  names.resize(names.size() - more);
  return join(names, ", ") + (more > 0 ? text(" and {} more", more) : "");
}

// Reports what one MPI lacks. A library that is gone breaks many pieces, and is one finding.
class PieceJudge {
 public:
  PieceJudge(const FoundMpi& mpi, Findings& findings) : mpi_(mpi), findings_(findings) {}

  void run() {
    std::map<Piece, Strings> missing;
    std::map<std::string, Lack> lacks;  // by library
    for (const BrokenPiece& broken : mpi_.broken) {
      if (broken.lacking.empty()) add_once(missing[broken.piece], broken.path);
      for (const auto& item : broken.lacking) {
        const bool is_version = contains(item, " in ");
        Lack& lack = lacks[is_version ? after(item, " in ") : item];
        if (is_version) add_once(lack.versions, before(item, " in "));
        lack.hits_only_spares &= broken.is_spare && !item.starts_with("the end of");
        add_once(lack.users, base_name(broken.path));
      }
    }
    for (const auto& [piece, paths] : missing) {
      report_missing(piece, paths);
      for (const auto& path : paths) lacks.erase(base_name(path));
    }
    for (const auto& [library, lack] : lacks) report_lack(library, lack);
  }

 private:
  struct Lack {
    Strings versions, users;
    bool hits_only_spares = true;
  };

  Finding& add(const std::string& subject, std::string message) {
    Finding& finding = findings_.add(incomplete_code, Severity::error, {head_id}, std::move(message));
    finding.subject = subject;
    return finding.detail("part of", mpi_.folder.empty() ? "" : description_of(mpi_));
  }

  void report_missing(Piece piece, const Strings& paths) {
    const std::map<Piece, const char*> names{{Piece::launcher, "the launcher,"},
                                             {Piece::daemon, "the launcher's daemon,"},
                                             {Piece::library, "the MPI library,"},
                                             {Piece::plug_in, "MPI's plug-ins, such as"}};
    add(base_name(paths.front()), text("the image lacks {} {}", names.at(piece), first_few(paths)))
        .evidence("it is missing or empty, or cannot be run or loaded")
        .fix = "install the MPI's packages in the image again";
  }

  void report_lack(const std::string& library, const Lack& lack) {
    if (mpi_.has_hidden_libraries && !library.starts_with("the end of") && library != "libc.so.6" &&
        !library.starts_with("/")) {
      findings_.unseen.push_back(
          text("Whether {} gets {} was not seen, since its modules add folders that could not be searched.",
               description_of(mpi_), library));
      return;
    }
    if (lack.versions.empty() && lack.hits_only_spares) {
      add(library, text("{} cannot load without {}, and MPI is set to pass over such plug-ins",
                        first_few(lack.users), library))
          .severity = Severity::note;
      return;
    }
    if (lack.versions.empty()) {
      add(library, text("the image lacks {}, which {} cannot load without", library, first_few(lack.users)))
          .fix =
          "install the package that has it, or name its folder in the modulefile or in /etc/ld.so.conf.d";
      return;
    }
    add(library, text("the image's {} lacks the symbol version {}, which {} cannot load without", library,
                      first_few(lack.versions), first_few(lack.users)))
        .fix = "use an MPI that was built for this image's system, or update that library";
  }

  const FoundMpi& mpi_;
  Findings& findings_;
};

void judge_parameters(const FoundMpi& mpi, Findings& findings) {
  for (const PlaneKind& plane : all_planes()) {
    const std::string problem =
        plane.objection == nullptr ? "" : plane.objection(mpi.settings, mpi.components);
    if (problem.empty()) continue;
    findings
        .add("mpi.image-no-transport", Severity::error, {head_id},
             "the image's parameter files leave MPI no way between hosts")
        .evidence(problem)
        .fix = "correct or remove that line";
  }
}

void judge_modules(const std::string& wanted, const Workings& workings, Findings& findings) {
  std::vector<FilePath> unfollowed = workings.unfollowed_modules;
  for (const auto& [modulefile, folder] : workings.lost_modules) {
    if (wanted == "none") {
      unfollowed.emplace_back(modulefile);
      continue;
    }
    Finding& finding =
        findings.add(incomplete_code, Severity::error, {head_id},
                     text("the image lacks the MPI in {}, to which a modulefile points", dir_name(folder)));
    finding.evidence(text("{} puts {} on the PATH", modulefile, folder)).subject = modulefile;
    finding.fix =
        "install the MPI's packages in the image again, or remove the modulefile; if the nodes mount that "
        "folder, pass --mpi none";
  }
  for (const auto& modulefile : unfollowed)
    findings.unseen.push_back(
        text("The MPI of {} was not checked: it lies outside the image, or only running the modulefile would "
             "tell where.",
             modulefile));
}

void judge_presence(const std::string& wanted, const Workings& workings, Findings& findings) {
  const bool names_a_kind = has(names_of<MpiKind>(), wanted);
  const auto fits = [&](const FoundMpi& mpi) {
    return !names_a_kind || name_of(mpi.kind) == wanted || workings.search == Searched::on_path;
  };
  if (any_in(workings.installations, fits) || !workings.lost_modules.empty()) return;
  if (wanted == "none") {
    findings.skipped = "the image has no MPI, as --mpi none allows";
  } else if (workings.search != Searched::everywhere) {
    findings.incomplete = "no MPI was found, and not all of the image was searched";
  } else {
    Finding& finding =
        findings.add("mpi.image-no-mpi", Severity::error, {head_id},
                     names_a_kind ? "the image has no MPI of the kind " + wanted : "the image has no MPI");
    finding.evidence("there is none in the system's folders, under /opt, or behind a modulefile");
    finding.fix = "install the MPI in the image; if the nodes mount it from elsewhere, pass --mpi none";
  }
}

}  // namespace

std::vector<const Trait*> image_traits() { return {&plug_ins, &installations, &pieces}; }

// What the attributes of the primary MPI hold is not repeated, so that one change is one finding.
Attributes image_attributes(const Workings& workings) {
  Attributes attributes{{&plug_ins, join(workings.plug_ins, "\n")}};
  if (workings.search != Searched::everywhere) return attributes;
  Strings keys;
  for (const FoundMpi& mpi : workings.installations) {
    if (mpi.folder != workings.unlisted_folder) keys.push_back(key_of(mpi));
    Strings items = mpi.is_primary ? Strings{} : mpi.files;
    if (!mpi.is_primary || workings.plug_ins.empty()) append(items, mpi.plug_ins.plain());
    attributes.push_back({&pieces, join(items, "\n"), "", key_of(mpi) + (mpi.is_primary ? ":default" : "")});
  }
  attributes.push_back({&installations, join(keys, "\n")});
  return attributes;
}

void judge_image(const Cluster& cluster, const Workings& workings, Findings& findings) {
  findings.skipped.clear();
  for (const FoundMpi& mpi : workings.installations) {
    PieceJudge(mpi, findings).run();
    judge_parameters(mpi, findings);
    if (mpi.folder.empty()) continue;
    findings.caveats.push_back(text("Found {}.", description_of(mpi)));
    if (mpi.kind == MpiKind::unknown)
      findings.unseen.push_back(
          text("The MPI in {} is none that clustercheck knows, so only its launcher was checked.",
               dir_name(mpi.folder)));
    if (mpi.kind == MpiKind::library_only)
      findings.unseen.push_back(
          text("The MPI in {} has no launcher of its own, so only its library was checked.",
               dir_name(mpi.folder)));
  }
  judge_modules(cluster.options.wanted_mpi, workings, findings);
  judge_presence(cluster.options.wanted_mpi, workings, findings);
  if (workings.search == Searched::in_part)
    findings.incomplete = "the search for MPIs ran out of time; raise --timeout";
}

}  // namespace cc::checks::mpi
