// The site's own executables, run on every host.
#include "clustercheck/check.hpp"
#include "lib/base/digest.hpp"
#include "site/facts.hpp"

namespace cc::checks::site {
namespace {

// The list of keys is an attribute too, so that a key which one host lacks is a difference.
const Trait keys{.name = "site_keys",
                 .label = "the key list of site check",
                 .scope = Scope::image,
                 .code = "site.mismatch"};
const Trait value{.name = "site",
                  .label = "site value",
                  .scope = Scope::image,
                  .code = "site.mismatch",
                  .shape = shape_of<Remark>};

bool can_run(const Cluster& cluster) { return cluster.options.image_root.empty(); }

class SiteChecks final : public Check {
 public:
  CheckInfo info() const override {
    return {.summary = "the executables in --checks-dir succeed and agree", .on_images = true};
  }

  Tasks plan(const Cluster& cluster, int round) const override {
    Tasks tasks;
    for (const auto& [name, content] : cluster.options.site_checks)
      if (round == 0 && can_run(cluster))
        tasks.push_back(
            task(run_executable, cluster.distinct(cluster.reached()), {name, to_base64(content)}, name));
    return tasks;
  }

  std::vector<const Trait*> traits() const override { return {&keys, &value}; }

  Attributes attributes(const Cluster& cluster, HostId host) const override {
    Attributes attributes;
    for (const auto& site_check : cluster.options.site_checks) {
      const Run* run = cluster.facts(run_executable, host, site_check.name);
      if (run == nullptr || run->status != 0 || !run->broken.empty()) continue;
      std::string names;
      for (const auto& [key, content] : run->values) {
        attributes.push_back({&value, content, "", site_check.name + "." + key});
        names += key + "\n";
      }
      attributes.push_back({&keys, names, "", site_check.name});
    }
    return attributes;
  }

  void judge(const Cluster& cluster, Findings& findings) const override {
    if (cluster.options.site_checks.empty())
      findings.skipped = "there are no site checks";
    else if (!can_run(cluster))
      findings.skipped = "nothing is run inside --root";
    for (const auto& name : cluster.options.unrunnable_site_checks) {
      Finding& finding = findings.add("site.not-executable", Severity::warning, {},
                                      text("site check {} was not run, because it is not executable", name));
      finding.fix = text("in the folder of the site checks: chmod +x ./{}", shell_quote(name));
      finding.subject = name;
    }
    Strings names;
    for (const auto& site_check : cluster.options.site_checks) {
      judge_one(cluster, site_check.name, findings);
      names.push_back(site_check.name);
    }
    findings.found = join(names, ", ");
  }

 private:
  static void judge_one(const Cluster& cluster, const std::string& name, Findings& findings) {
    // Messages often hold a measurement, so hosts are grouped by how the check ended instead.
    Groups<std::pair<std::string, bool>> endings;
    for (const HostId host : cluster.reached())
      if (const Run* run = cluster.facts(run_executable, host, name);
          run != nullptr && (run->status != 0 || !run->broken.empty()))
        endings[{run->broken, host == head_id && !has(cluster.job.listed, head_id)}].push_back(host);
    for (const auto& [ending, hosts] : endings) {
      const auto& [broken, unlisted_head] = ending;
      const Run& first = *cluster.facts(run_executable, hosts.front(), name);
      const std::string reason = !broken.empty()         ? broken
                                 : first.message.empty() ? text("exit status {}", first.status)
                                                         : first.message.plain();
      Finding& finding = findings.add(broken.empty() ? "site.failed" : "site.broken",
                                      unlisted_head ? Severity::note : Severity::error, hosts,
                                      text("site check {} {} on {}: {}", name,
                                           broken.empty() ? "fails" : "breaks", the_culprits, reason));
      finding.subject = name;
      for (const HostId host : hosts)
        if (const auto& message = cluster.facts(run_executable, host, name)->message;
            message != first.message && finding.details.size() < 3)
          finding.detail(cluster.name(host), message);
    }
  }
};

}  // namespace

const Check& check() { return instance_of<SiteChecks>; }

}  // namespace cc::checks::site
