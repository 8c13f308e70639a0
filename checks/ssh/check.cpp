#include "ssh/facts.hpp"

namespace cc::checks::ssh {
namespace {

const Trait host_key{.name = "host_key", .label = "host key", .scope = Scope::identity};
const Trait client_config{.name = "ssh_config",
                          .label = "ssh_config",
                          .scope = Scope::image,
                          .shape = shape_of<ConfigurationLines>};
const Trait server_config{.name = "sshd_config",
                          .label = "sshd_config",
                          .scope = Scope::image,
                          .shape = shape_of<ConfigurationLines>};
const Trait programs{.name = "ssh_programs",
                     .label = "the list of ssh programs",
                     .scope = Scope::image,
                     .form = Form::inventory};

void judge_programs_of_image(const ImageFaults& programs_found, Findings& findings) {
  if (programs_found.lacking.empty()) return;
  const auto [paths, lacking] = merge_obstacles(programs_found.lacking);
  findings
      .add("ssh.image-incomplete", Severity::error, {head_id},
           text("the image lacks {}, which {} cannot load without", shorten(join(lacking, ", "), 200),
                join(paths, " and ")))
      .fix = "install OpenSSH's packages and their libraries in the image again";
}

void judge_private_keys(const ImageFaults& found, Findings& findings) {
  if (!found.unsearched.empty())
    findings.unseen.push_back(
        text("{} was not searched for private keys, since you may not read it.", found.unsearched.front()));
  if (found.private_keys.empty()) return;
  const Strings keys(found.private_keys.begin(), found.private_keys.end());
  findings
      .add("ssh.baked-private-key", Severity::error, {head_id},
           "the image contains a private ssh key, which anyone who has the image could use")
      .evidence(shorten(join(keys, " "), 300))
      .fix = "take the key out of the image, and replace it wherever it is trusted";
}

void judge_image(const Cluster& cluster, Findings& findings) {
  if (const ImageFaults* found = cluster.facts(examine_image, head_id)) {
    judge_programs_of_image(*found, findings);
    judge_private_keys(*found, findings);
  }
  const Setup* setup = cluster.facts(read_setup, head_id);
  if (setup == nullptr || setup->host_key_files.empty()) return;
  findings
      .add("ssh.baked-host-key", Severity::error, {head_id},
           "the image contains host keys, which every node made from it would share")
      .evidence(join(setup->host_key_files, " "))
      .fix = "in the image: rm /etc/ssh/ssh_host_*, and have the first boot run ssh-keygen -A";
}

class SshCheck final : public Check {
 public:
  CheckInfo info() const override {
    return {.summary = "the logins that the launcher makes work, between nodes too",
            .on_images = true,
            .relates_hosts = true};
  }

  Tasks plan(const Cluster& cluster, int round) const override {
    if (round == 1) return plan_screening(cluster);
    if (round == 2) return plan_peer_logins(cluster);
    if (round == 3) return plan_second_peer_logins(cluster);
    if (round > 3) return {};
    Tasks tasks = plan_key_questions(cluster);
    tasks.push_back(task(read_setup, cluster.reached(), {cluster.options.image_root}));
    if (cluster.job.mode == Mode::image)
      tasks.emplace_back(task(examine_image, {head_id}, {cluster.options.image_root})).is_optional = true;
    return tasks;
  }

  std::vector<const Trait*> traits() const override {
    return {&host_key, &client_config, &server_config, &programs};
  }

  Attributes attributes(const Cluster& cluster, HostId host) const override {
    Attributes attributes;
    if (auto key = fingerprint_of(cluster, host); !key.empty())
      attributes.push_back({&host_key, std::move(key)});
    const Setup* setup = cluster.facts(read_setup, host);
    if (setup == nullptr) return attributes;
    if (setup->client_config) attributes.push_back({&client_config, join(*setup->client_config, "\n")});
    if (setup->server_config) attributes.push_back({&server_config, join(*setup->server_config, "\n")});
    if (setup->programs) attributes.push_back({&programs, join(*setup->programs, "\n")});
    return attributes;
  }

  void judge(const Cluster& cluster, Findings& findings) const override {
    if (cluster.job.mode == Mode::image) return judge_image(cluster, findings);
    if (cluster.job.host_count() == 1)
      findings.skipped = "there is no remote host";
    else if (cluster.options.transport != TransportKind::ssh && !cluster.starter.uses_ssh())
      findings.skipped = "the scheduler starts the job, not ssh";
    const HostIds by_ssh =
        without(cluster.reached(), [&](HostId host) { return cluster.evidence.login(host).via != Via::ssh; });
    findings.found = count_of(by_ssh.size(), "login") + " from the head";
    judge_logins(cluster, findings);
    judge_peer_logins(cluster, findings);
  }
};

}  // namespace

const Check& check() { return instance_of<SshCheck>; }

}  // namespace cc::checks::ssh
