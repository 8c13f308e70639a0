#include "cli/accept.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "checks/registry.hpp"
#include "compare/accept.hpp"
#include "redact/hiding.hpp"

namespace cc {
namespace {

// The run before may have replaced the file while this one waited, and the lock is then on the old file.
Fd lock_current_file(const std::string& path) {
  for (;;) {
    Fd file(open(path.c_str(), O_RDWR | O_CLOEXEC));
    if (!file || flock(file.get(), LOCK_EX) != 0) throw Error("it cannot be locked: {}", errno_text());
    struct stat status {};
    if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) throw Error("it is not a regular file");
    struct stat current {};
    if (stat(path.c_str(), &current) == 0 && current.st_ino == status.st_ino) return file;
  }
}

Strings checks_of_own_facts() {
  Strings names;
  for (const auto& [name, check] : all_checks())
    if (!check.info().relates_hosts) names.push_back(name);
  return names;
}

// The hosts that an error shows to be unfit. A list that is wrongly written says nothing about them.
HostIds hosts_at_fault(const Finding& finding, const Job& job) {
  if (finding.severity != Severity::error || !finding.waiver.empty() ||
      one_of(finding.check(), {"baseline", "hostfile"}))
    return {};
  if (finding.code == "trial.failed" && finding.spared.all) return job.listed;
  HostIds hosts = finding.hosts;
  append(hosts, finding.links.affected);
  return hosts;
}

// A host that was not reached keeps its entry anyway.
std::map<HostId, Strings> codes_by_refused_host(const Snapshot& run, const Outcome& outcome) {
  const std::set<HostId> unreached(outcome.unreached.begin(), outcome.unreached.end());
  std::map<HostId, Strings> codes;
  for (const Finding& finding : outcome.findings)
    for (const HostId host : hosts_at_fault(finding, run.job))
      if (!unreached.contains(host)) add_once(codes[host], finding.code);
  return codes;
}

Strings account_of_refusals(const Job& job, const std::map<HostId, Strings>& codes) {
  Groups<Strings> by_codes;
  for (const auto& [host, own] : codes) by_codes[own].push_back(host);
  Strings account;
  for (const auto& [shared, hosts] : by_codes)
    account.push_back(text("Not accepted, for errors other than drift: {} ({}).",
                           job.mode == Mode::image ? "the image" : fold_briefly(job.names_of(hosts)),
                           join(shared, ", ")));
  return account;
}

// Only a check that has had all its answers from the host can tell that something is no longer there.
bool would_show(const Outcome& outcome, HostId host, const std::string& attribute) {
  for (const auto& [name, check] : all_checks()) {
    const auto owns_attribute = [&](const Trait* trait) {
      return trait->has_keys_of_host && attribute.starts_with(trait->name + ".");
    };
    if (!any_in(check.traits(), owns_attribute)) continue;
    const auto result = std::ranges::find(outcome.checks, name, &CheckOutcome::name);
    return result != outcome.checks.end() && !has(result->gaps, host) &&
           (!result->lacks_facts || !result->gaps.empty());
  }
  return false;
}

}  // namespace

Accepted accept_into_file(const std::string& path, const Snapshot& run, const Outcome& outcome) {
  const std::map<HostId, Strings> refusals = codes_by_refused_host(run, outcome);
  Offer offer{{}, checks_of_own_facts(), std::bind_front(would_show, std::cref(outcome))};
  for (const auto& [host, codes] : refusals) offer.refused.insert(host);
  try {
    const Fd lock = lock_current_file(path);
    Accepted accepted{read_snapshot(read_input(path, 1U << 30U), path), {}, refusals.empty()};
    const Strings changes = accept_run(run, offer, accepted.baseline);
    accepted.account = {changes.empty() ? text("{} was left as it is.", path)
                                        : text("Accepted into {}.", path)};
    append(accepted.account, changes);
    append(accepted.account, account_of_refusals(run.job, refusals));
    if (changes.empty()) return accepted;
    const std::string content = write_without_secrets(accepted.baseline);
    accepted.baseline = read_snapshot(content, path);
    replace_file(path, content);
    return accepted;
  } catch (const Error& error) {
    throw Error("{} was left as it is: {}", path, error.what());
  }
}

}  // namespace cc
