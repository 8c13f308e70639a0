#include "clustercheck/check.hpp"
#include "system/facts.hpp"

namespace cc::checks::system {
namespace {

// Beyond this, make and other tools that compare file times go wrong on a shared file system.
constexpr std::int64_t largest_offset_ms = 2000;

const Trait os{.name = "os",
               .label = "operating system",
               .scope = Scope::image,
               .code = "system.os-mismatch",
               .fix = "reinstall the host from the current image",
               .form = Form::version,
               .patching = Patching::raises};
const Trait glibc{.name = "glibc",
                  .label = "glibc",
                  .scope = Scope::image,
                  .code = "system.glibc-mismatch",
                  .fix = "bring the hosts to one version, or build against the oldest",
                  .masked_by = {"os"},
                  .form = Form::version,
                  .patching = Patching::raises};
const Trait package_list{.name = "installed_packages",
                         .label = "the package list",
                         .scope = Scope::image,
                         .form = Form::inventory,
                         .patching = Patching::raises};
// For a system that has rpm's database beside another.
const Trait rpm_list{.name = "rpm_packages",
                     .label = "rpm's package list",
                     .scope = Scope::image,
                     .form = Form::inventory,
                     .patching = Patching::raises};
// A container runs on its host's kernel, so the kernel counts as hardware, not as part of the image.
const Trait kernel{.name = "kernel",
                   .label = "kernel",
                   .code = "system.kernel-mismatch",
                   .fix = "update the host, or reboot it into the installed kernel",
                   .masked_by = {"os"},
                   .form = Form::version,
                   .patching = Patching::raises};
const Trait memory{.name = "memory_mib",
                   .label = "memory (MiB)",
                   .code = "system.memory-mismatch",
                   .fix = "look for a failed module: dmidecode -t memory",
                   .tolerance = 0.05,
                   .follows = {Cause::less_memory}};
const Trait governor{.name = "governor",
                     .label = "CPU governor",
                     .code = "system.governor-mismatch",
                     .reword = [](const Difference& difference, Finding& finding) {
                       finding.fix =
                           "there, as root: cpupower frequency-set -g " + shell_quote(difference.expected);
                     }};
const Trait huge_pages{.name = "huge_pages",
                       .label = "transparent huge pages",
                       .code = "system.huge-pages-mismatch",
                       .reword = [](const Difference& difference, Finding& finding) {
                         finding.fix =
                             text("there, as root: echo {} > /sys/kernel/mm/transparent_hugepage/enabled",
                                  shell_quote(difference.expected));
                       }};
const Trait user_ids{
    .name = "user_ids",
    .label = "your uid and gid",
    .scope = Scope::identity,
    .code = "system.uid-mismatch",
    .fix = "give the account the same numbers everywhere, or shared files will have the wrong owner",
    .across_classes = true};

// How far the host's clock is ahead of the head's; zero if they may be in step. The host has told its time.
std::int64_t offset_ms_of(const Cluster& cluster, HostId host) {
  if (host == head_id) return 0;
  const Time* time = cluster.facts(read_clock, host);
  // The host read its clock somewhere between the question and the answer.
  const Result& result = *cluster.evidence.result(read_clock.name, host);
  const bool is_off =
      time->ms < result.asked_ms - largest_offset_ms || time->ms > result.answered_ms + largest_offset_ms;
  return is_off ? time->ms - (result.asked_ms + result.answered_ms) / 2 : 0;
}

void judge_clocks(const Cluster& cluster, Findings& findings) {
  Groups<std::int64_t> by_offset{{0, {head_id}}};
  for (const HostId host : cluster.distinct(cluster.reached())) {
    if (host == head_id || cluster.facts(read_clock, host) == nullptr) continue;
    const std::int64_t offset = offset_ms_of(cluster, host);
    const auto near = by_offset.lower_bound(offset - largest_offset_ms);
    const bool is_alike = near != by_offset.end() && near->first <= offset + largest_offset_ms;
    by_offset[is_alike ? near->first : offset].push_back(host);
  }
  if (by_offset.size() < 2) return;
  const HostComparison sides = find_odd_hosts(in_order_of_hosts(by_offset), cluster.reference);
  const char* whose = has(sides.agreeing, head_id) ? "the head's" : "the other hosts'";
  Finding& finding = findings.add("system.clock-offset", Severity::warning, sides.odd,
                                  text("the clock on {} is off from {}", the_culprits, whose));
  for (const HostId host : sides.odd) {
    if (finding.details.size() == 3) break;
    const std::int64_t offset = offset_ms_of(cluster, host) - offset_ms_of(cluster, sides.reference);
    finding.detail(cluster.name(host), text("{:.1f} s {}", static_cast<double>(std::abs(offset)) / 1000,
                                            offset > 0 ? "ahead" : "behind"));
  }
  finding.fix = "there, as root: timedatectl set-ntp true";
}

class SystemCheck final : public Check {
 public:
  CheckInfo info() const override {
    return {.summary = "OS, kernel, glibc, memory, clock, user ids and tuning are alike", .on_images = true};
  }

  Tasks plan(const Cluster& cluster, int round) const override {
    if (round > 0) return {};
    const HostIds running = cluster.job.mode == Mode::image ? HostIds{} : cluster.reached();
    Tasks tasks{task(read_clock, running), task(read_kernel, running),
                task(read_image, cluster.reached(), {cluster.options.image_root})};
    tasks.front().timed = true;
    append(tasks, plan_users_view(cluster));
    if (cluster.records_image())
      tasks.emplace_back(task(read_software, {head_id}, {cluster.options.image_root})).is_optional = true;
    return tasks;
  }

  std::vector<const Trait*> traits() const override {
    return {&os, &glibc, &package_list, &rpm_list, &kernel, &memory, &governor, &huge_pages, &user_ids};
  }

  Attributes attributes(const Cluster& cluster, HostId host) const override {
    Attributes attributes;
    if (const Image* image = cluster.facts(read_image, host))
      attributes = {{&os, image->os}, {&glibc, image->glibc}};
    if (const Software* software = cluster.facts(read_software, host)) {
      if (software->packages) attributes.push_back({&package_list, join(*software->packages, "\n")});
      if (software->rpm_packages)
        attributes.push_back(
            {software->packages ? &rpm_list : &package_list, join(*software->rpm_packages, "\n")});
    }
    const Kernel* running = cluster.facts(read_kernel, host);
    if (running == nullptr) return attributes;
    append(attributes, {{&kernel, running->release},
                        {&memory, std::to_string(running->memory_mib)},
                        {&governor, running->governor},
                        {&huge_pages, running->huge_pages}});
    // Logins to different accounts are expected to have different numbers.
    const Machine& machine = cluster.machine(host);
    if (!machine.user.empty())
      attributes.push_back({&user_ids, text("uid {}, gid {}", machine.uid, machine.gid), "", machine.user});
    return attributes;
  }

  void judge(const Cluster& cluster, Findings& findings) const override {
    const Image* image = cluster.facts(read_image, head_id);
    if (cluster.job.mode == Mode::image && image != nullptr && image->has_machine_id)
      findings
          .add("system.baked-machine-id", Severity::error, {head_id},
               "the image contains a machine id, which every node made from it would share")
          .fix = "in the image: truncate -s 0 /etc/machine-id && rm -f /var/lib/dbus/machine-id";
    const Software* software = cluster.facts(read_software, head_id);
    if (cluster.job.mode == Mode::image && software != nullptr && !software->missing_tools.empty())
      findings
          .add("system.tool-missing", Severity::error, {head_id},
               "the image lacks " + join(software->missing_tools, " and "))
          .fix = "install a shell as /bin/sh, and getent from the C library's tools";
    if (software != nullptr && !software->rpm_problem.empty())
      findings.unseen.push_back(text("rpm's list of packages was not read: {}.", software->rpm_problem));
    judge_users_view(cluster, findings);
    judge_clocks(cluster, findings);
    findings.found = cluster.describe_workers(
        read_image, [](const Image& system) { return text("{} with glibc {}", system.os, system.glibc); });
  }
};

}  // namespace

const Check& check() { return instance_of<SystemCheck>; }

}  // namespace cc::checks::system
