// Judging the answers: for each name, is the record at fault or the hosts that resolve it?
#include "dns/facts.hpp"

namespace cc::checks::dns {
namespace {

enum class Answer { right, neutral, missing, loopback, wrong, too_slow };

// One host's look-up of one name.
struct Witness {
  HostId host;
  const HostIds* speaks_for;  // the hosts that resolve alike, or null if the answer is this host's alone
  const Lookup* lookup;
};

// The address that a launcher would use: the first IPv4 one, if there is one.
std::string first_address(const Lookup& lookup) {
  for (const auto& address : lookup.addresses)
    if (IpAddress::parse_v4(address)) return address;
  return lookup.addresses.empty() ? "" : lookup.addresses.front();
}

std::size_t weight(const Witness& witness) {
  return witness.speaks_for == nullptr ? 1 : witness.speaks_for->size();
}

// Takes the name off the lines that give it another address of the same family, and adds the right line.
// Comments and all else stay. The file is rewritten in place, since in a container it is a mount of its own.
std::string hosts_file_command(const std::string& address, const std::string& name) {
  const char* correction =
      "{ entry = $0; sub(/#.*/, \"\", entry); count = split(entry, word); others = \"\"; found = 0; "
      "for (i = 2; i <= count; i++) "
      "if (tolower(word[i]) == tolower(name)) found = 1; else others = others \" \" word[i] } "
      "found && word[1] == address { is_there = 1 } "
      "!found || word[1] == address || (word[1] ~ /:/) != (address ~ /:/) { print; next } "
      "{ comment = substr($0, length(entry) + 1) } "
      "others != \"\" { print word[1] others (comment == \"\" ? \"\" : \" \" comment); next } "
      "comment != \"\" { print comment } "
      "END { if (!is_there) print address, name }";
  return text(
      "old=$(mktemp /etc/hosts.before-fix.XXXXXX); cp -p /etc/hosts \"$old\"; "
      "new=$(awk -v name={} -v address={} '{}' \"$old\"); printf '%s\\n' \"$new\" > /etc/hosts; "
      "echo \"The old /etc/hosts is kept as $old\"",
      shell_quote(name), shell_quote(address), correction);
}

// One name, and the hosts that get one kind of bad answer for it.
struct Dispute {
  const std::string& name;
  HostId owner;
  const std::string& majority;  // from deciding_majority; empty if the owner's own addresses decide
  Answer answer;
  const std::vector<Witness>& failing;
  const std::vector<Witness>& right;
};

// Names with the same fault and culprits, which make one finding.
struct NameFault {
  Answer answer;
  Severity severity;
  bool blames_owners;              // rather than the hosts that get the bad answer
  std::vector<Witness> witnesses;  // of the first name
  std::string address;             // the right address for the first name
  Variables addresses = {};        // the right address for each name
  Strings names = {}, evidence = {};
  HostIds owners = {};
};

// The hosts that get the bad answer. If the first owner alone fails on its name, these are all the owners.
HostIds resolvers_of(const NameFault& fault) {
  const Witness& first = fault.witnesses.front();
  const bool is_alone = fault.witnesses.size() == 1 && first.speaks_for == nullptr;
  if (fault.blames_owners && is_alone && first.host == fault.owners.front()) return fault.owners;
  HostIds resolvers;
  for (const auto& witness : fault.witnesses)
    append(resolvers, witness.speaks_for == nullptr ? HostIds{witness.host} : *witness.speaks_for);
  sort_unique(resolvers);
  return resolvers;
}

std::pair<const char*, const char*> code_and_wording(Answer answer) {
  if (answer == Answer::missing) return {"dns.unresolvable", "does not resolve"};
  if (answer == Answer::loopback) return {"dns.loopback", "resolves to a loopback address"};
  return {"dns.wrong-address", "resolves to the wrong address"};
}

std::string fix_for(const NameFault& fault, const std::string& where) {
  const bool is_missing = fault.answer == Answer::missing;
  const bool in_dns = !is_missing && !fault.witnesses.front().lookup->from_file;
  return text("{}on {}, as root, {} in /etc/hosts: {} {}{}", in_dns ? "correct the DNS record, or " : "",
              where, is_missing || in_dns ? "add this line" : "correct the line",
              shell_quote(fault.address.empty() ? "ADDRESS" : fault.address),
              shell_quote(fault.names.front()),
              fault.names.size() > 1 ? " (and likewise for the others)" : "");
}

std::vector<Repair> repairs_for(const NameFault& fault, const HostIds& resolvers) {
  std::vector<Repair> repairs;
  for (const auto& [name, address] : fault.addresses)
    if (is_address(address))
      repairs.push_back(
          {hosts_file_command(address, name), true, fault.blames_owners ? resolvers : HostIds{}});
  return repairs;
}

void link_to_other_findings(const NameFault& fault, const HostIds& resolvers, Finding& finding) {
  finding.links.follows = {fault.answer == Answer::missing ? Cause::slow_resolver : Cause::duplicate_name};
  finding.links.explains = {Cause::name_lookup};
  if (!has(resolvers, head_id)) return;
  finding.links.explains.push_back(Cause::head_lookup);
  finding.links.affected = fault.owners;
}

class NameJudge {
 public:
  explicit NameJudge(const Cluster& cluster)
      : cluster_(cluster), groups_(resolver_groups(cluster)), owners_(names_to_resolve(cluster)) {}

  std::map<HostId, Strings> run(Findings& findings) {
    std::map<std::pair<std::string, HostId>, std::vector<Witness>> witnesses;
    for (const auto& group : groups_) {
      for (const HostId host : group) {
        const Lookups* answers = cluster_.facts(look_up, host);
        if (answers == nullptr) continue;
        const Strings own = own_concerns(cluster_, host);
        for (const auto& lookup : answers->lookups)
          if (const auto owner = owner_of(lookup.name, host))
            witnesses[{lookup.name, *owner}].push_back(
                {host, has(own, lookup.name) ? nullptr : &group, &lookup});
      }
    }
    for (auto& [subject, list] : witnesses) judge_name(subject.first, subject.second, list);
    for (auto& [key, fault] : faults_) report(fault, findings);
    report_wrong_ipv6(findings);
    if (!slow_.empty()) {
      sort_unique(slow_);
      findings
          .add("dns.slow-nameserver", Severity::warning, slow_,
               text("name look-ups on {} take more than 3 s", the_culprits))
          .links.follows = {Cause::slow_resolver};
    }
    if (!other_case_.empty())
      findings.add("dns.other-case", Severity::note, {other_case_.begin(), other_case_.end()},
                   "the resolver gives some names back in another case");
    if (!split_.empty())
      findings.add("dns.several-addresses", Severity::note, {split_.begin(), split_.end()},
                   "hosts resolve these names to different addresses, all of them the right machine's");
    return to_explain_;
  }

 private:
  // The failing witnesses' groups or hosts; empty when the name's owner is the culprit.
  using Culprits = std::vector<std::pair<const HostIds*, HostId>>;

  std::optional<HostId> owner_of(const std::string& name, HostId asker) const {
    if (name == cluster_.machine(asker).hostname) return asker;
    if (const auto found = owners_.find(name); found != owners_.end()) return found->second;
    if (name == cluster_.job.head_hostname) return head_id;
    if (name == cluster_.starter.callback(cluster_.parent(asker)).name) return cluster_.parent(asker);
    return std::nullopt;
  }

  // The address that more than half of the hosts get, or "". The vote stands in for the owner's word where
  // the head's own answer is in doubt, so --reference has no say in it.
  static std::string majority_address(const std::vector<Witness>& witnesses) {
    std::map<std::string, std::size_t> votes;
    std::size_t total = 0;
    for (const auto& witness : witnesses) {
      votes[first_address(*witness.lookup)] += weight(witness);
      total += weight(witness);
    }
    for (const auto& [address, count] : votes)
      if (2 * count > total) return address;
    return "";
  }

  // Usually "", because the owner knows its own addresses. The majority decides if the owner was not
  // reached, or if the head's login led to a machine with another name and most hosts get another address.
  std::string deciding_majority(const std::string& name, HostId owner,
                                const std::vector<Witness>& witnesses) const {
    std::string majority = majority_address(witnesses);
    if (!cluster_.is_reached(owner)) return majority;
    const Machine& machine = cluster_.machine(owner);
    const bool vouches = lower(first_label(name)) == lower(first_label(machine.hostname)) ||
                         machine.owns(majority) || is_loopback(majority) ||
                         majority == cluster_.evidence.login(owner).log.address;
    return vouches ? "" : majority;
  }

  Answer classify(const Witness& witness, HostId owner, const std::string& majority) const {
    const std::string address = first_address(*witness.lookup);
    const bool reached = cluster_.is_reached(owner) && majority.empty();
    if (witness.lookup->timed_out) return Answer::too_slow;
    if (address.empty()) return reached || !majority.empty() ? Answer::missing : Answer::neutral;
    if (is_loopback(address) || address.starts_with("fe80:")) {
      const bool own = cluster_.first_alias(witness.host) == cluster_.first_alias(owner);
      const bool harmless = !cluster_.data_plane().traits.publishes_own_name || cluster_.ranks(owner) == 0 ||
                            cluster_.job.host_count() == 1;
      return own && harmless ? Answer::neutral : Answer::loopback;
    }
    if (!reached)
      return majority.empty() ? Answer::neutral : address == majority ? Answer::right : Answer::wrong;
    // An address that the head logged in through leads to the owner, if only through NAT.
    return cluster_.machine(owner).owns(address) || address == cluster_.evidence.login(owner).log.address
               ? Answer::right
               : Answer::wrong;
  }

  Severity severity_of(const std::string& name, HostId owner, Answer answer,
                       const std::vector<Witness>& failing) const {
    if (cluster_.job.mode == Mode::local) return Severity::note;
    for (const auto& witness : failing) {
      const bool calls_back = witness.host != head_id || cluster_.ranks(head_id) > 0;
      if (calls_back && witness.speaks_for == nullptr &&
          name == cluster_.starter.callback(cluster_.parent(witness.host)).name)
        return Severity::error;
      if (answer == Answer::loopback && witness.host == owner) return Severity::error;
    }
    // Schedulers keep their own address list, and an alias may be meant for the head alone.
    const bool alias = cluster_.is_reached(owner) &&
                       lower(first_label(name)) != lower(first_label(cluster_.machine(owner).hostname));
    const bool optional = alias || (!cluster_.starter.uses_ssh() && failing.front().host != owner);
    return answer == Answer::missing && optional ? Severity::note : Severity::warning;
  }

  void judge_name(const std::string& name, HostId owner, const std::vector<Witness>& witnesses) {
    const std::string majority = deciding_majority(name, owner, witnesses);
    std::map<Answer, std::vector<Witness>> by_answer;
    std::set<std::string> right_addresses;
    for (const auto& witness : witnesses) {
      const Answer answer = classify(witness, owner, majority);
      by_answer[answer].push_back(witness);
      if (answer == Answer::right) right_addresses.insert(first_address(*witness.lookup));
      if (answer == Answer::right && majority.empty()) note_wrong_ipv6(witness, owner);
      if (answer == Answer::too_slow) slow_.push_back(witness.host);
      if (lower(witness.lookup->canonical) == lower(name)) other_case_.insert(owner);
    }
    if (right_addresses.size() > 1) split_.insert(owner);
    for (const Answer answer : {Answer::missing, Answer::loopback, Answer::wrong})
      if (!by_answer[answer].empty())
        note_fault({name, owner, majority, answer, by_answer[answer], by_answer[Answer::right]});
  }

  // Beside a right IPv4 address, which launchers take. ssh falls back on that, and has its own check.
  void note_wrong_ipv6(const Witness& witness, HostId owner) {
    if (!cluster_.is_reached(owner) || is_ipv6(first_address(*witness.lookup))) return;
    for (const auto& address : witness.lookup->addresses) {
      if (!is_ipv6(address) || !is_dialable(address) || is_loopback(address)) continue;
      if (!cluster_.machine(owner).owns(address))
        wrong_ipv6_.emplace(witness.host, text("on {}, {} gives {} for {}", cluster_.name(witness.host),
                                               source_of(witness), address, witness.lookup->name));
    }
  }

  void report_wrong_ipv6(Findings& findings) const {
    if (wrong_ipv6_.empty()) return;
    Finding& finding = findings.add(
        "dns.wrong-address", Severity::note, {},
        text("some names resolve to the right IPv4 address and a wrong IPv6 address on {}", the_culprits));
    for (const auto& [host, evidence] : wrong_ipv6_) finding.hosts.push_back(host);
    finding.evidence(wrong_ipv6_.begin()->second).subject = "IPv6";
    finding.fix = "correct or remove the IPv6 entries";
  }

  // The head reached the owner by this very name, so the name is good somewhere.
  bool login_used(const Dispute& dispute) const {
    const Login& login = cluster_.evidence.login(dispute.owner);
    return cluster_.is_reached(dispute.owner) && login.via == Via::ssh && login.target.name == dispute.name;
  }

  // A single wrong answer does not count: with no right answer beside it, that resolver may be at fault.
  bool nobody_gets_it_right(const Dispute& dispute) const {
    return dispute.right.empty() && !login_used(dispute) &&
           (dispute.answer == Answer::missing || dispute.failing.size() > 1);
  }

  // If only the head knows its own name, the head is what differs.
  static bool only_the_head_knows_itself(const Dispute& dispute) {
    return dispute.answer == Answer::missing && dispute.owner == head_id && dispute.failing.size() > 1 &&
           dispute.right.size() == 1 && dispute.right[0].host == head_id;
  }

  static bool only_the_owner_is_wrong(const Dispute& dispute) {
    return dispute.failing.size() == 1 && dispute.failing[0].host == dispute.owner;
  }

  // The head would log in to another machine than the one that the others know by this name.
  bool misleads_head(const Dispute& dispute) const {
    return dispute.answer == Answer::wrong && !dispute.majority.empty() && cluster_.starter.uses_ssh() &&
           any_in(dispute.failing, [](const Witness& witness) { return witness.host == head_id; });
  }

  Culprits culprits_of(const Dispute& dispute) const {
    if (nobody_gets_it_right(dispute) || only_the_head_knows_itself(dispute) ||
        only_the_owner_is_wrong(dispute))
      return {};
    Culprits culprits;
    for (const auto& witness : dispute.failing)
      culprits.emplace_back(witness.speaks_for, witness.speaks_for == nullptr ? witness.host : 0);
    sort_unique(culprits);
    return culprits;
  }

  void note_fault(const Dispute& dispute) {
    const Severity severity = misleads_head(dispute)
                                  ? Severity::error
                                  : severity_of(dispute.name, dispute.owner, dispute.answer, dispute.failing);
    const Culprits culprits = culprits_of(dispute);
    const std::string address = true_address(dispute.owner, dispute.majority);
    NameFault& fault = faults_[{dispute.answer, severity, culprits}];
    if (fault.names.empty()) fault = {dispute.answer, severity, culprits.empty(), dispute.failing, address};
    if (fault.evidence.size() < 3 && dispute.answer != Answer::missing)
      fault.evidence.push_back(explain(dispute.failing.front(), dispute.owner, dispute.majority));
    fault.names.push_back(dispute.name);
    fault.addresses[dispute.name] = address;
    fault.owners.push_back(dispute.owner);
  }

  std::string true_address(HostId owner, const std::string& majority) const {
    if (!cluster_.is_reached(owner) || !majority.empty()) return majority;
    if (const std::string& used = cluster_.evidence.login(owner).log.address;
        !used.empty() && (!is_ipv6(used) || !cluster_.machine(owner).has_family(IpFamily::v4)))
      return used;
    const auto& interfaces = cluster_.machine(owner).interfaces;
    for (const HostId other : {1, cluster_.job.host_count() - 1}) {
      if (other >= cluster_.job.host_count()) continue;
      const auto peer = IpAddress::parse(cluster_.evidence.login(other).log.address);
      for (const auto& interface : interfaces)
        if (peer && interface.primary().holds(*peer)) return interface.primary().address.to_text();
    }
    return interfaces.empty() ? "" : interfaces.front().primary().address.to_text();
  }

  std::string source_of(const Witness& witness) const {
    const Lookup& lookup = *witness.lookup;
    if (lookup.from_file) return "/etc/hosts";
    if (const ServerAnswers* servers = cluster_.facts(ask_servers, witness.host, "explain"))
      for (const auto& answer : servers->answers)
        if (answer.name == lookup.name && has(answer.addresses, first_address(lookup)))
          return "nameserver " + answer.server;
    return "its resolver";
  }

  std::string explain(const Witness& witness, HostId owner, const std::string& majority) {
    const Lookup& lookup = *witness.lookup;
    if (!lookup.from_file && (to_explain_.size() < 8 || to_explain_.contains(witness.host)))
      add_once(to_explain_[witness.host], lookup.name);
    return text("on {}, {} gives {} for {}; {} {}", cluster_.name(witness.host), source_of(witness),
                first_address(lookup), lookup.name,
                majority.empty() ? "that host has" : "the other hosts get", true_address(owner, majority));
  }

  // If the launch fails on the head's name, the nodes can be told to call back by its address instead.
  Settings callback_settings(const NameFault& fault) const {
    if (fault.severity != Severity::error || fault.owners != HostIds{head_id} ||
        !cluster_.is_reached(head_id))
      return {};
    const IpAddress address = IpAddress::parse(fault.address).value_or(IpAddress{});
    const Interface* good = cluster_.machine(head_id).interface_with(address);
    return good == nullptr ? Settings{} : cluster_.starter.callback_remedy(*good);
  }

  void spare_hosts(const NameFault& fault, const HostIds& resolvers, Finding& finding) const {
    if (has(resolvers, head_id)) finding.spared.hosts = {head_id};
    // The head would start the ranks of these names on the wrong machine, whichever hosts are dropped.
    const bool misled = fault.severity == Severity::error && resolvers == HostIds{head_id} &&
                        cluster_.is_reached(fault.owners.front());
    // Dropping the head from the list would not change the name that it is called by.
    finding.spared.all = misled || (fault.blames_owners && fault.owners == HostIds{head_id});
  }

  Finding describe(const NameFault& fault, const HostIds& culprits, const std::string& where) const {
    const auto [code, wording] = code_and_wording(fault.answer);
    const std::string names = fold_briefly(fault.names);
    Finding finding{code, fault.severity, culprits, text("the name {} {} on {}", names, wording, where)};
    for (const auto& line : fault.evidence) finding.evidence(line);
    if (fault.severity == Severity::error)
      finding.evidence(
          text("{} connects by this name, so the launch would go wrong", cluster_.starter.title()));
    finding.subject = fault.blames_owners ? "own name" : "other names";
    for (const HostId host : culprits) finding.states[host] = fault.blames_owners ? "" : names;
    return finding;
  }

  void report(NameFault& fault, Findings& findings) const {
    sort_unique(fault.owners);
    const HostIds resolvers = resolvers_of(fault);
    const HostIds& culprits = fault.blames_owners ? fault.owners : resolvers;
    const std::string where = resolvers == culprits ? the_culprits : cluster_.names(resolvers);
    Finding& finding = findings.list.emplace_back(describe(fault, culprits, where));
    finding.fix = fix_for(fault, where);
    finding.repairs = repairs_for(fault, resolvers);
    finding.settings = callback_settings(fault);
    spare_hosts(fault, resolvers, finding);
    link_to_other_findings(fault, resolvers, finding);
    const bool head_goes_astray = has(resolvers, head_id) && fault.answer == Answer::wrong;
    finding.stops_launch(head_goes_astray ? Bearing::cause : Bearing::tested_by_traffic);
  }

  const Cluster& cluster_;
  std::vector<HostIds> groups_;
  std::map<std::string, HostId> owners_;
  std::map<std::tuple<Answer, Severity, Culprits>, NameFault> faults_;
  std::map<HostId, Strings> to_explain_;
  std::map<HostId, std::string> wrong_ipv6_;  // an example for each host that resolves so
  HostIds slow_;
  std::set<HostId> other_case_, split_;
};

}  // namespace

std::map<HostId, Strings> judge_names(const Cluster& cluster, Findings& findings) {
  return NameJudge(cluster).run(findings);
}

}  // namespace cc::checks::dns
