// Hosts against each other and against the site's expected values.
#include "compare/compare.hpp"

namespace cc {
namespace {

constexpr std::size_t most_values_shown = 4;

// Hosts that should be alike.
struct Pool {
  std::string class_name;
  HostIds members;
  HostIds bystanders;  // they run no ranks, so their differences are notes
};

// Hosts with the same value may show it differently. For example, both have two threads per core, but one
// has 8 cores and the other 16.
Groups<std::string> by_shown_value(const Column& column, const HostIds& hosts, const std::string& other) {
  Groups<int> by_entry;
  Groups<std::string> groups;
  for (const HostId host : hosts) {
    const auto shown = column.shown_by_host.find(host);
    (shown == column.shown_by_host.end() ? by_entry[column.entry_of[host]] : groups[shown->second])
        .push_back(host);
  }
  for (const auto& [entry, sharing] : by_entry)
    append(groups[display_value(column.values[entry].value, other)], sharing);
  return groups;
}

// The head's session is an interactive shell, unlike any that ranks get on the nodes.
bool has_own_value(const Column& column, HostId host) {
  return column.at(host) != nullptr && (column.scope != Scope::session || host != head_id);
}

// The hosts that are like most, those that are like the head, and then the others by value. Where values may
// vary a little, each group is measured from its first host, so the host with the median comes first.
std::vector<HostIds> alike_groups(const Column& column, const HostIds& hosts) {
  const Column::Entry* usual = usual_entry(column, hosts);
  const Column::Entry* heads = column.at(head_id);
  HostIds like_most;
  Groups<const Column::Entry*> others;
  for (const HostId host : hosts) {
    const Column::Entry* own = column.at(host);
    const bool is_like_head = heads != nullptr && same_value(column, own->value, heads->value);
    (same_value(column, own->value, usual->value) ? like_most : others[is_like_head ? heads : own])
        .push_back(host);
  }
  std::ranges::stable_partition(like_most, [&](HostId host) { return column.at(host) == usual; });
  std::vector<HostIds> groups{like_most};
  append(groups, in_order_of_hosts(others));
  return groups;
}

class Comparator {
 public:
  Comparator(const Cluster& cluster, const AttributeTable& table, const Standards& standards,
             Findings& findings)
      : cluster_(cluster), table_(table), standards_(standards), findings_(findings) {}

  Outliers run() {
    HostIds hosts = cluster_.workers();
    append(hosts, cluster_.reached());
    hosts = cluster_.distinct(hosts);
    std::sort(hosts.begin(), hosts.end());
    Pool everyone;
    std::map<std::string, Pool> by_class;
    for (const HostId host : hosts) {
      const std::string name = class_of_[host] == nullptr ? "" : class_of_[host]->name;
      by_class[name].class_name = name;
      for (Pool* pool : {&everyone, &by_class[name]})
        (cluster_.ranks(host) > 0 ? pool->members : pool->bystanders).push_back(host);
    }
    std::vector<Pool> classes;
    std::vector<Pool> pools;
    for (const auto& [name, pool] : by_class) {
      classes.push_back(pool);
      for (const Pool& part : split_incompatible(pool))
        append(pools, name.empty() ? split_into_kinds(part) : std::vector{part});
    }
    sole_pool_ = pools.size() == 1;
    for (const auto& column : table_) {
      check_expected(column);
      if (column.trait->code.empty()) continue;
      const auto& alike = column.trait->marker == KindMarker::incompatible ? classes : pools;
      for (const auto& pool : column.trait->across_classes ? std::vector{everyone} : alike)
        compare(column, pool);
    }
    return std::move(outliers_);
  }

 private:
  std::vector<HostIds> split_by(const Column& column, const HostIds& hosts) const {
    Groups<int> by_value;
    for (const HostId host : hosts) by_value[column.entry_of[host]].push_back(host);
    std::vector<HostIds> groups;
    HostIds strays;
    for (const auto& [entry, group] : by_value) {
      if (entry < 0 || (group.size() == 1 && column.trait->marker == KindMarker::when_common))
        append(strays, group);
      else
        groups.push_back(group);
    }
    if (groups.size() < 2) return {hosts};
    std::stable_sort(groups.begin(), groups.end(),
                     [](const auto& a, const auto& b) { return a.size() > b.size(); });
    append(groups.front(), strays);
    sort_unique(groups.front());
    return groups;
  }

  // The largest kind comes first. Returns the first column that tells kinds apart, or null.
  const Column* split_by_markers(std::initializer_list<KindMarker> markers,
                                 std::vector<HostIds>& kinds) const {
    const Column* first_marker = nullptr;
    for (const auto& column : table_) {
      if (!has(markers, column.trait->marker)) continue;
      std::vector<HostIds> finer;
      for (const auto& kind : kinds) append(finer, split_by(column, kind));
      if (finer.size() > kinds.size() && first_marker == nullptr) first_marker = &column;
      kinds = finer;
    }
    std::stable_sort(kinds.begin(), kinds.end(),
                     [](const auto& a, const auto& b) { return a.size() > b.size(); });
    return first_marker;
  }

  static std::vector<Pool> pools_of(const Pool& whole, const std::vector<HostIds>& kinds) {
    std::vector<Pool> pools;
    for (const auto& kind : kinds)
      pools.push_back({whole.class_name, kind, pools.empty() ? whole.bystanders : HostIds{}});
    return pools;
  }

  // Hosts of two architectures differ in much else, which goes without saying.
  std::vector<Pool> split_incompatible(const Pool& pool) const {
    std::vector<HostIds> kinds{pool.members};
    split_by_markers({KindMarker::incompatible}, kinds);
    return pools_of(pool, kinds);
  }

  // Without classes, plainly different machines are compared with their own kind only.
  std::vector<Pool> split_into_kinds(const Pool& pool) {
    std::vector<HostIds> kinds{pool.members};
    if (const Column* marker = split_by_markers({KindMarker::always, KindMarker::when_common}, kinds))
      report_kinds(*marker, kinds, pool.members.size());
    return pools_of(pool, kinds);
  }

  void report_kinds(const Column& marker, const std::vector<HostIds>& kinds, std::size_t host_count) {
    std::vector<Strings> descriptions(kinds.size());
    bool plainly_different = false;
    for (const auto& column : table_) {
      if (column.trait->code.empty() || column.scope == Scope::identity || column.scope == Scope::session)
        continue;
      std::vector<const Column::Entry*> usual;
      for (const auto& kind : kinds) usual.push_back(usual_entry(column, kind));
      const auto is_like_first = [&](auto* one) { return same_value(column, one->value, usual[0]->value); };
      if (has(usual, nullptr) || all_in(usual, is_like_first)) continue;
      plainly_different |= column.trait->severity == Severity::error;
      for (std::size_t kind = 0; kind < kinds.size(); ++kind)
        descriptions[kind].push_back(
            text("{} {}", column.label, display_value(usual[kind]->value, usual[kind == 0 ? 1 : 0]->value)));
    }
    // A few strays among otherwise equal hosts look like a mistake; a second large kind looks intended.
    const bool stray = !plainly_different && (host_count - kinds.front().size()) * 4 <= host_count;
    Finding& finding =
        findings_.add(marker.trait->code, stray ? Severity::warning : Severity::note,
                      find_odd_hosts(kinds, cluster_.reference).odd,
                      text("the hosts are of {} kinds, which differ in {}", kinds.size(), marker.label));
    finding.subject = "kinds";
    for (std::size_t kind = 0; kind < std::min(kinds.size(), most_values_shown); ++kind)
      finding.detail(cluster_.names(kinds[kind]), shorten(join(descriptions[kind], "; "), 200));
    finding.fix = "if that is intended, declare them as classes in the configuration file";
  }

  const std::string* expected_of(const Column& column, HostId host) const {
    if (class_of_[host] != nullptr && class_of_[host]->expected.contains(column.name))
      return &class_of_[host]->expected.at(column.name);
    const auto found = standards_.expected.find(column.name);
    return found == standards_.expected.end() || (host == head_id && !head_is_listed_) ? nullptr
                                                                                       : &found->second;
  }

  // Reports an absent thing only once. For example, a file system that is not mounted has no options either.
  bool is_known_to_be_absent(const Column& column, HostId host) {
    if (column.at(host)->value != absent_value) return false;
    return !absent_.emplace(after(column.name, "."), host).second;
  }

  void check_expected(const Column& column) {
    Groups<std::string> wrong;
    for (const auto& entry : column.values)
      for (const HostId host : entry.hosts)
        if (const auto* expected = expected_of(column, host);
            expected != nullptr && !meets_expectation(column, entry.value, *expected) &&
            !is_known_to_be_absent(column, host))
          wrong[*expected].push_back(host);
    for (auto& [expected, hosts] : wrong) {
      sort_unique(hosts);
      const Column::Entry* first = column.at(hosts.front());
      const bool is_one_value = all_in(hosts, [&](HostId host) { return column.at(host) == first; });
      Finding& finding = findings_.add(
          "policy.unexpected-value", Severity::error, hosts,
          text("{} is {}{} on {}, expected {}", column.name, shorten(display_value(first->value, ""), 80),
               is_one_value ? "" : " or the like", the_culprits, expected));
      describe(column, expected, finding);
      if (is_one_value && column.shown_by_host.empty() && first->value.size() <= 80) finding.details.clear();
      if (const std::string flaw = flaw_in_expectation(column, expected); !flaw.empty()) {
        finding.fix = "correct the rule in the configuration file: " + flaw;
        finding.spared.all = true;
        continue;
      }
      outliers_[column.name].insert(hosts.begin(), hosts.end());
      finding.fix = "correct the hosts, or the expected value in the configuration file";
      blamed_[column.trait->name].insert(hosts.begin(), hosts.end());
    }
  }

  // Nothing if no member has a value that may be compared.
  std::optional<HostId> reference_for(const Column& column, HostIds members) const {
    // A named reference counts even if it runs no ranks, unless there are several kinds of host.
    const std::optional<HostId> named = cluster_.reference.host;
    if (named && sole_pool_ && has_own_value(column, *named)) add_once(members, *named);
    if (members.empty()) return std::nullopt;
    return find_odd_hosts(alike_groups(column, members), cluster_.reference).reference;
  }

  bool is_comparable(const Column& column, HostId host) {
    if (!has_own_value(column, host) || expected_of(column, host) != nullptr) return false;
    return !any_in(column.trait->masked_by, [&](const auto& mask) { return blamed_[mask].contains(host); });
  }

  void compare(const Column& column, Pool pool) {
    if (column.values.size() < 2) return;
    for (HostIds* hosts : {&pool.members, &pool.bystanders})
      std::erase_if(*hosts, [&](HostId host) { return !is_comparable(column, host); });
    const std::optional<HostId> model = reference_for(column, pool.members);
    if (!model) return;
    const Column::Entry* reference = column.at(*model);
    const auto differs = [&](HostId host) {
      const std::string& value = column.at(host)->value;
      if (!column.trait->only_when_lower) return !same_value(column, value, reference->value);
      return to_integer(value) < to_integer(reference->value) && !same_value(column, value, reference->value);
    };
    HostIds agreeing = without(pool.members, [&](HostId host) {
      return !same_value(column, column.at(host)->value, reference->value);
    });
    if (agreeing.empty()) agreeing = {*model};
    for (HostIds* hosts : {&pool.members, &pool.bystanders}) {
      std::erase_if(*hosts, [&](HostId host) { return !differs(host); });
      if (!hosts->empty())
        report(column, *hosts, agreeing, *reference,
               hosts == &pool.members ? column.trait->severity : Severity::note);
    }
  }

  void describe(const Column& column, const std::string& expected, Finding& finding) const {
    set_attribute(column, finding);
    if (column.trait->tolerance == 0 && column.trait->form != Form::amount)
      for (const HostId host : finding.hosts) finding.states[host] = column.at(host)->value;
    list_values(by_shown_value(column, finding.hosts, expected), finding);
  }

  void list_values(const Groups<std::string>& by_value, Finding& finding) const {
    std::size_t listed = 0;
    for (const auto& [value, hosts] : by_value)
      if (listed++ < most_values_shown) finding.detail(cluster_.names(hosts), value);
    if (listed > most_values_shown)
      finding.detail("others", count_of(listed - most_values_shown, "further value"));
  }

  void report(const Column& column, const HostIds& culprits, const HostIds& agreeing,
              const Column::Entry& reference, Severity severity) {
    const Trait& trait = *column.trait;
    const Difference difference{the_culprits, cluster_.names(agreeing), column.at(culprits.front())->value,
                                reference.value, after(column.name, ".")};
    Finding& finding = findings_.add(
        trait.code, severity, culprits,
        text("{} on {} differs from {}", column.label, difference.culprits, difference.reference));
    describe(column, reference.value, finding);
    if (column.shown_by_host.empty())
      finding.detail(difference.reference, display_value(reference.value, difference.value));
    else
      list_values(by_shown_value(column, agreeing, difference.value), finding);
    finding.fix = trait.fix;
    finding.links.follows = trait.follows;
    if (severity != Severity::note && !column.is_harmless)
      outliers_[column.name].insert(culprits.begin(), culprits.end());
    if (trait.reword != nullptr) trait.reword(difference, finding);
    if (column.is_harmless) {
      finding.severity = Severity::note;
      finding.message += " (no matter for this job)";
      return;
    }
    if (severity == Severity::note && trait.severity != Severity::note)
      finding.message += " (no ranks run there)";
    blamed_[trait.name].insert(culprits.begin(), culprits.end());
  }

  const Cluster& cluster_;
  const AttributeTable& table_;
  const Standards& standards_;
  Findings& findings_;
  std::vector<const NodeClass*> class_of_ = standards_.classes_by_host(cluster_.job.hosts.size());
  std::map<std::string, std::set<HostId>> blamed_;  // by trait
  Outliers outliers_;
  std::set<std::pair<std::string, HostId>> absent_;  // by attribute key and host, what was found absent
  bool sole_pool_ = false;
  bool head_is_listed_ = has(cluster_.job.listed, head_id);
};

}  // namespace

void find_unverified_expectations(const Cluster& cluster, const AttributeTable& table,
                                  const Standards& standards, const Groups<std::string>& gathered,
                                  Findings& findings) {
  std::vector<NodeClass> rules = standards.classes;
  rules.push_back({"", cluster.job.listed, standards.expected});
  Groups<std::string> unverified;
  for (const auto& rule : rules) {
    for (const auto& [name, value] : rule.expected) {
      const auto column = std::ranges::find(table, name, &Column::name);
      const auto gaps = gathered.find(before(name, "."));
      if (gaps == gathered.end()) continue;
      for (const HostId host : cluster.distinct(rule.hosts))
        if (!has(gaps->second, host) && cluster.is_reached(host) &&
            (column == table.end() || column->at(host) == nullptr))
          unverified[name].push_back(host);
    }
  }
  for (auto& [name, hosts] : unverified) {
    sort_unique(hosts);
    Finding& finding = findings.add(
        "policy.unexpected-value", Severity::error, hosts,
        text("the configuration expects a value for {}, and there is none on {}", name, the_culprits));
    finding.subject = name;
    finding.fix = "check the name against the attributes that --save shows";
  }
}

Outliers compare_hosts(const Cluster& cluster, const AttributeTable& table, const Standards& standards,
                       Findings& findings) {
  return Comparator(cluster, table, standards, findings).run();
}

}  // namespace cc
