// The table of attributes, and what all comparisons of it share.
#include <cmath>

#include "engine/compare.hpp"

namespace cc {

AttributeTable tabulate(const Cluster& cluster, const std::vector<const Check*>& checks) {
  AttributeTable table;
  for (const Check* check : checks) {
    struct Building {
      Column column;
      std::unordered_map<std::string, std::size_t> positions;
    };
    std::map<const Trait*, std::map<std::string, Building>> columns;
    for (const HostId host : cluster.reached()) {
      for (auto& attribute : check->attributes(cluster, host)) {
        auto& [column, positions] = columns[attribute.trait][attribute.key];
        const auto [position, is_new] = positions.try_emplace(attribute.value, column.values.size());
        if (is_new) column.values.push_back({std::move(attribute.value), std::move(attribute.shown), {}});
        column.values[position->second].hosts.push_back(host);
        column.is_harmless |= attribute.is_harmless;
      }
    }
    for (const Trait* trait : check->traits()) {
      for (auto& [key, building] : columns[trait]) {
        Column& column = table.emplace_back(std::move(building.column));
        column.name = key.empty() ? trait->name : trait->name + "." + key;
        column.label = key.empty() ? trait->label : trait->label + " " + key;
        column.scope = trait->scope;
        column.trait = trait;
        column.index_hosts(cluster.job.hosts.size());
      }
    }
  }
  return table;
}

bool same_value(const Column& column, const std::string& value, const std::string& reference) {
  if (value == reference) return true;
  const auto number = to_integer(value);
  const auto wanted = to_integer(reference);
  if (!number || !wanted || column.trait->tolerance == 0) return false;
  return std::abs(static_cast<double>(*number) - static_cast<double>(*wanted)) <=
         column.trait->tolerance * static_cast<double>(*wanted);
}

const Column::Entry* usual_entry(const Column& column, const HostIds& hosts) {
  std::vector<const Column::Entry*> entries;
  std::map<const Column::Entry*, int> counts;
  for (const HostId host : hosts)
    if (const auto* entry = column.at(host)) ++counts[entries.emplace_back(entry)];
  if (entries.empty()) return nullptr;
  if (column.trait == nullptr || column.trait->tolerance == 0)
    return *std::max_element(entries.begin(), entries.end(),
                             [&](auto* a, auto* b) { return counts[a] < counts[b]; });
  // Where values may vary a little, no two need be equal, so the median stands for them.
  const auto middle = entries.begin() + std::ssize(entries) / 2;
  std::nth_element(entries.begin(), middle, entries.end(),
                   [](auto* a, auto* b) { return to_integer(a->value) < to_integer(b->value); });
  return *middle;
}

std::string display_value(const std::string& value, const std::string& other) {
  if (!contains(value, "\n") && !contains(other, "\n")) return value.empty() ? "(none)" : shorten(value, 200);
  Strings lines = split(value, "\n");
  const Strings others = split(other, "\n");
  if (std::is_permutation(lines.begin(), lines.end(), others.begin(), others.end()))
    return shorten(join(lines, "; "), 200);
  std::erase_if(lines, [&](const std::string& line) { return has(others, line); });
  return lines.empty() ? "(not there)" : shorten(join(lines, "; "), 200);
}

std::vector<HostGroup> group_hosts(const Cluster& cluster, const AttributeTable& table) {
  const HostIds hosts = cluster.reached();
  std::vector<std::pair<const Column*, const Column::Entry*>> varying;
  for (const auto& column : table) {
    if (column.scope == Scope::identity || column.scope == Scope::session || column.trait->code.empty())
      continue;
    const auto* usual = usual_entry(column, hosts);
    const auto differs = [&](const Column::Entry& entry) {
      return !same_value(column, entry.value, usual->value);
    };
    if (std::any_of(column.values.begin(), column.values.end(), differs))
      varying.emplace_back(&column, usual);
  }
  Groups<std::vector<const Column::Entry*>> alike;
  for (const HostId host : hosts) {
    std::vector<const Column::Entry*> entries;
    for (const auto& [column, usual] : varying) {
      const auto* entry = column->at(host);
      entries.push_back(entry != nullptr && same_value(*column, entry->value, usual->value) ? usual : entry);
    }
    alike[entries].push_back(host);
  }
  std::vector<HostGroup> groups;
  for (const auto& [entries, members] : alike) {
    HostGroup& group = groups.emplace_back(HostGroup{members, {}});
    for (std::size_t index = 0; index < varying.size(); ++index)
      group.differences.push_back(
          {varying[index].first->label,
           entries[index] == nullptr ? "" : display_value(entries[index]->value, "")});
  }
  std::sort(groups.begin(), groups.end(), [](const auto& a, const auto& b) {
    return a.hosts.size() != b.hosts.size() ? a.hosts.size() > b.hosts.size() : a.hosts < b.hosts;
  });
  return groups;
}

}  // namespace cc
