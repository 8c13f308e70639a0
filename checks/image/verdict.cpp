// The image gate's findings about MPI, and the attributes by which a baseline keeps an image's MPIs.
#include "image/facts.hpp"

namespace cc::checks::image {
namespace {

const Trait plug_ins{.name = "mpi_plug_ins",
                     .label = "the list of MPI plug-ins",
                     .scope = Scope::image,
                     .form = Form::inventory,
                     .patching = Patching::rewrites};
const Trait installations{
    .name = "mpi_installations", .label = "the list of MPIs", .scope = Scope::image, .form = Form::inventory};
const Trait pieces{.name = "mpi_pieces",
                   .label = "the MPI",
                   .scope = Scope::image,
                   .form = Form::inventory,
                   .patching = Patching::rewrites,
                   .has_keys_of_host = true};

// As in "/usr/bin:mpich". Several MPIs may share a folder.
std::string key_of(const FoundMpi& mpi) {
  return text("{}:{}", replace_all(mpi.folder, " ", "\\040"), name_of(mpi.kind));
}

void judge_parameters(const Job& job, const FoundMpi& mpi, Findings& findings) {
  for (const PlaneKind& plane : all_planes()) {
    const std::string problem =
        plane.objection == nullptr ? "" : plane.objection(mpi.settings, mpi.components);
    if (problem.empty()) continue;
    Finding& finding =
        findings.add("mpi.image-no-transport", Severity::error, {head_id},
                     text("{}'s parameter files leave MPI no way between hosts", owner_of_files(job)));
    finding.evidence(problem).fix = "correct or remove that line";
    finding.links.explains = {Cause::broken_mpi};
  }
}

void judge_modules(const Cluster& cluster, const Workings& workings, Findings& findings) {
  if (!workings.closed_folders.empty())
    report_denials(cluster.job, workings.closed_folders, "the MPI to which a modulefile points", findings);
  std::vector<FilePath> unfollowed = workings.unfollowed_modules;
  for (const auto& [modulefile, folder] : workings.lost_modules) {
    if (cluster.options.wanted_mpi == "none") {
      unfollowed.emplace_back(modulefile);
      continue;
    }
    Finding& finding = findings.add("mpi.image-incomplete", Severity::error, {head_id},
                                    text("{} lacks the MPI in {}, to which a modulefile points",
                                         owner_of_files(cluster.job), dir_name(folder)));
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
    if (mpi.lacks_library) return false;
    return !names_a_kind || name_of(mpi.kind) == wanted || workings.search == Searched::on_path;
  };
  if (any_in(workings.installations, fits) || !workings.lost_modules.empty() ||
      !workings.closed_folders.empty())
    return;
  if (wanted == "none") {
    findings.skipped = "the image has no MPI, as --mpi none allows";
  } else if (workings.search != Searched::everywhere || !workings.unsearched.empty()) {
    findings.incomplete = "no MPI was found, and not all of the image was searched";
  } else {
    Finding& finding =
        findings.add("mpi.image-no-mpi", Severity::error, {head_id},
                     names_a_kind ? "the image has no MPI of the kind " + wanted : "the image has no MPI");
    finding.evidence("there is none in the system's folders, under /opt, or behind a modulefile");
    for (const FoundMpi& other : workings.installations)
      if (other.lacks_library)
        finding.evidence(text("{} has a launcher, and no MPI library beside it", other.folder));
    finding.fix = "install the MPI in the image; if the nodes mount it from elsewhere, pass --mpi none";
  }
}

void note_what_is_unseen(const FoundMpi& mpi, Findings& findings) {
  const std::string prefix = dir_name(mpi.folder);
  if (mpi.kind == MpiKind::unknown && !mpi.is_only_script)
    findings.unseen.push_back(
        text("The MPI in {} is none that clustercheck knows, so only its launcher was checked.", prefix));
  if (mpi.kind == MpiKind::library_only || mpi.is_for_scheduler)
    findings.unseen.push_back(
        text("The MPI in {} has no launcher of its own, so only its library was checked.", prefix));
  if (mpi.is_static)
    findings.unseen.push_back(
        text("The MPI in {} has only a static library, which was not checked.", prefix));
  for (const auto& modulefile : mpi.unfollowed_modules)
    findings.unseen.push_back(text(
        "{} has commands that only running it would follow, so their effect was not checked.", modulefile));
  if (!mpi.scripted_libraries.empty())
    findings.unseen.push_back(
        text("Whether {} gets {} was not seen, since only a script or a module that was "
             "not followed may add its folder.",
             description_of(mpi), shorten(join(mpi.scripted_libraries, ", "), 100)));
}

void judge_files(const Job& job, const FoundMpi& mpi, Findings& findings) {
  judge_pieces(job, mpi, findings);
  judge_parameters(job, mpi, findings);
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

Tasks plan_image_trials(const Cluster& cluster, int batch) {
  constexpr int batch_size = 4;
  const Workings* workings = cluster.facts(examine_image, head_id);
  if (cluster.options.image_trial_timeout_ms == 0 || workings == nullptr) return {};
  Tasks tasks;
  int number = -1;
  for (const FoundMpi& mpi : workings->installations) {
    if (mpi.launch.launcher.empty() || ++number / batch_size != batch) continue;
    Findings known;
    judge_files(cluster.job, mpi, known);
    const ImageTrialRequest request{.root = cluster.options.image_root,
                                    .mpi = description_of(mpi),
                                    .subject = key_of(mpi),
                                    .launch = mpi.launch,
                                    .timeout_ms = cluster.options.image_trial_timeout_ms,
                                    .has_known_fault = any_in(known.list, [](const Finding& one) {
                                      return one.severity == Severity::error;
                                    })};
    tasks.push_back(task(image_trial_operation, {head_id}, request, std::to_string(number)));
  }
  return tasks;
}

void judge_image(const Cluster& cluster, const Workings& workings, Findings& findings) {
  const bool is_gate = cluster.job.mode == Mode::image;
  if (is_gate || workings.has_mpi) findings.skipped.clear();
  for (const FoundMpi& mpi : workings.installations) {
    judge_files(cluster.job, mpi, findings);
    if (mpi.folder.empty()) continue;
    if (is_gate && !mpi.lacks_library) findings.caveats.push_back(text("Found {}.", description_of(mpi)));
    note_what_is_unseen(mpi, findings);
  }
  judge_modules(cluster, workings, findings);
  if (!workings.unsearched.empty())
    findings.unseen.push_back(text("{} was not searched for MPIs, since you may not read it{}.",
                                   workings.unsearched.front(),
                                   workings.unsearched.size() > 1 ? ", nor some other paths" : ""));
  if (is_gate) judge_presence(cluster.options.wanted_mpi, workings, findings);
  if (workings.search != Searched::in_part) return;
  if (is_gate)
    findings.incomplete = "the search for MPIs ran out of time; raise --timeout";
  else
    findings.unseen.emplace_back(
        "The search for MPIs ran out of time, so some may be unchecked; raise --timeout.");
}

}  // namespace cc::checks::image
