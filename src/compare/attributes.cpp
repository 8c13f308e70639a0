// The table of attributes, and what all comparisons of it share.
#include <cmath>

#include "compare/compare.hpp"

namespace cc {
namespace {

// Values that lie within the tolerance of an earlier value are left out.
Strings distinct_values_of(const Column& column) {
  Strings values;
  for (const auto& entry : column.values)
    if (column.trait->tolerance == 0 ||
        !any_in(values, [&](const std::string& value) { return same_value(column, entry.value, value); }))
      values.push_back(entry.value);
  return values;
}

}  // namespace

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
        if (is_new) column.values.push_back({std::move(attribute.value), attribute.shown, {}});
        Column::Entry& entry = column.values[position->second];
        entry.hosts.push_back(host);
        if (entry.shown != attribute.shown) entry.shown.clear();
        if (!attribute.shown.empty()) column.shown_by_host[host] = std::move(attribute.shown);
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

std::vector<const NodeClass*> Standards::classes_by_host(std::size_t host_count) const {
  std::vector<const NodeClass*> found(host_count, nullptr);
  for (const NodeClass& node_class : classes)
    for (const HostId host : node_class.hosts)
      if (found[host] == nullptr) found[host] = &node_class;
  return found;
}

void set_attribute(const Column& column, Finding& finding) {
  finding.subject = column.name;
  finding.attributes = {column.name};
  append(finding.attributes, column.trait->masked_by);
  if (!column.trait->code.empty()) finding.other_codes = {column.trait->code};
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

std::vector<HostGroup> group_hosts(const Cluster& cluster, const AttributeTable& table,
                                   const Standards& standards, const Outliers& outliers) {
  const HostIds hosts = cluster.reached();
  std::vector<std::pair<const Column*, Strings>> varying;
  for (const auto& column : table) {
    const bool is_shown =
        column.scope != Scope::identity && column.scope != Scope::session && !column.trait->code.empty();
    if (Strings values = is_shown ? distinct_values_of(column) : Strings{}; values.size() > 1)
      varying.emplace_back(&column, std::move(values));
  }
  const auto class_of = standards.classes_by_host(cluster.job.hosts.size());
  Groups<std::pair<std::string, std::vector<HostGroup::Cell>>> alike;
  for (const HostId host : hosts) {
    std::vector<HostGroup::Cell> cells;
    for (const auto& [column, values] : varying) {
      const auto* entry = column->at(host);
      const bool stands_out = outliers.contains(column->name) && outliers.at(column->name).contains(host);
      const auto is_like = [&, &of = *column](const std::string& value) {
        return same_value(of, entry->value, value);
      };
      HostGroup::Cell& cell = cells.emplace_back(HostGroup::Cell{column->label, "", stands_out});
      if (entry == nullptr) continue;
      cell.text = display_value(
          column->trait->tolerance == 0 ? entry->value : *std::find_if(values.begin(), values.end(), is_like),
          "");
    }
    alike[{class_of[host] == nullptr ? "" : class_of[host]->name, cells}].push_back(host);
  }
  std::vector<HostGroup> groups;
  for (const auto& [kind, members] : alike) groups.push_back({members, kind.first, kind.second});
  std::sort(groups.begin(), groups.end(), [](const auto& a, const auto& b) {
    return a.hosts.size() != b.hosts.size() ? a.hosts.size() > b.hosts.size() : a.hosts < b.hosts;
  });
  return groups;
}

}  // namespace cc
