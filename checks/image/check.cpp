// The gate: the MPIs that are installed in an image, or under --local on a node, as their files show them.
// This is a part of the check mpi, so it has that name in its codes, in snapshots and for --only.
#include "image/facts.hpp"

namespace cc::checks::image {
namespace {

// Hosts are compared through their daemons and libraries; these traits are for baselines and expected values.
const Trait version{.name = "mpi_version",
                    .label = "MPI version",
                    .scope = Scope::image,
                    .form = Form::version,
                    .patching = Patching::raises};
const Trait launcher_path{.name = "mpi_path", .label = "mpirun", .scope = Scope::image};
const Trait files{.name = "mpi_files",
                  .label = "MPI programs and libraries",
                  .scope = Scope::image,
                  .patching = Patching::rewrites};

// The launcher that the attributes mpi_version, mpi_path and mpi_files describe.
std::string primary_launcher(const Cluster& cluster) {
  return cluster.job.mode == Mode::image ? cluster.options.baselines_launcher
                                         : cluster.job.launcher.path.plain();
}

Task plan_examination(const Cluster& cluster) {
  ImageArguments arguments{.root = cluster.options.image_root,
                           .parameters = {},
                           .launcher = primary_launcher(cluster),
                           .is_gate = cluster.job.mode == Mode::image,
                           .keeps_record = cluster.options.keeps_record};
  for (const PlaneKind& plane : all_planes()) append(arguments.parameters, plane.settings.parameters);
  Task examination = task(examine_image, {head_id}, arguments);
  examination.is_optional = true;  // snapshots of earlier releases lack it
  return examination;
}

class ImageCheck final : public Check {
 public:
  CheckInfo info() const override { return {.summary = "each installed MPI is whole", .part_of = "mpi"}; }

  Tasks plan(const Cluster& cluster, int round) const override {
    if (round > 0) return plan_image_trials(cluster, round - 1);
    const bool is_gate = cluster.job.mode == Mode::image;
    Tasks tasks;
    if (is_gate || cluster.job.mode == Mode::local) tasks.push_back(plan_examination(cluster));
    if (cluster.options.keeps_record)
      tasks.push_back(task(read_installation, cluster.reached(),
                           {cluster.options.image_root, primary_launcher(cluster), is_gate}));
    return tasks;
  }

  std::vector<const Trait*> traits() const override {
    std::vector<const Trait*> all{&version, &launcher_path, &files};
    append(all, image_traits());
    return all;
  }

  Attributes attributes(const Cluster& cluster, HostId host) const override {
    const Installation* found = cluster.facts(read_installation, host);
    if (found == nullptr) return {};
    Attributes attributes{
        {&version, found->version}, {&launcher_path, found->path}, {&files, join(found->files, "\n")}};
    if (const Workings* workings = cluster.facts(examine_image, host))
      append(attributes, image_attributes(*workings));
    return attributes;
  }

  void judge(const Cluster& cluster, Findings& findings) const override {
    const Workings* workings = cluster.facts(examine_image, head_id);
    if (workings != nullptr && (cluster.job.mode == Mode::image || workings->is_inspected))
      judge_image(cluster, *workings, findings);
  }
};

}  // namespace

const Check& check() { return instance_of<ImageCheck>; }

}  // namespace cc::checks::image
