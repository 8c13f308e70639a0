#include "trial/suspect_wording.hpp"

namespace cc::checks::trial {

std::string list_of(Strings items) {
  if (items.size() > most_listed) {
    const std::string more = text("{} more", items.size() - most_listed + 1);
    items.resize(most_listed);
    items.back() = more;
  }
  const std::string last = items.empty() ? "" : items.back();
  return items.size() < 2 ? last : join({items.begin(), items.end() - 1}, ", ") + " and " + last;
}

bool SuspectWording::is_on_all_hosts(const Suspect& one) const {
  return !one.good_host && all_in(inquiry_.hosts, [&](HostId host) {
    return has(one.hosts, host) ||
           (host == head_id && one.kind == SuspectKind::login_variable && inquiry_.hosts.size() > 2);
  });
}

std::string SuspectWording::with_place(const Suspect& one) const {
  if (!one.belongs_to_hosts()) return describe_suspect(one);
  const bool is_everywhere = is_on_all_hosts(one) && one.kind == SuspectKind::parameter;
  return text("{} on {}", describe_suspect(one), is_everywhere ? "all hosts" : cluster_.names(one.hosts));
}

Strings SuspectWording::describe_all(const Changes& changes) const {
  Strings words;
  for (const int position : changes) words.push_back(with_place(suspect(position)));
  return words;
}

std::string SuspectWording::with_the_change(const Changes& changes) const {
  const bool are_several = changes.size() > 1;
  const auto gets_good_value = [&](int position) { return suspect(position).good_value.has_value(); };
  if (!any_in(changes, gets_good_value)) return are_several ? "without them" : "without it";
  const Suspect& first = suspect(*std::ranges::find_if(changes, gets_good_value));
  if (first.kind == SuspectKind::library)
    return text("with {} from {}", are_several ? "copies" : "a copy",
                cluster_.name(first.good_host.value_or(head_id)));
  return are_several ? "with the other hosts' values" : "with the other hosts' value";
}

std::string SuspectWording::fix_for(const Suspect& one) const {
  const std::string where = is_on_all_hosts(one) ? " on all hosts" : " on " + cluster_.names(one.hosts);
  const std::string good = one.good_value.value_or("");
  const std::string as_on = one.good_host ? ", as on " + cluster_.name(*one.good_host) : "";
  const std::string value = good.empty() ? as_on : text(" to {}{}", shell_quote(good), as_on);
  switch (one.kind) {
    case SuspectKind::option:
      return text("leave {} out of the launch line, or correct it", describe_suspect(one));
    case SuspectKind::variable: return text("unset {}, or correct it where it is set", one.name);
    case SuspectKind::parameter:
      return one.good_value ? text("in {}{}, set {}{}", one.file, where, one.name, value)
                            : text("remove {} from {}{}", one.name, one.file, where);
    case SuspectKind::library:
      return one.good_value ? text("install the package that has {} again{}", one.name, where)
                            : text("remove {}{}", one.name, where);
    case SuspectKind::limit:
      return text("in the rc files or the limits of a login{}, set {}{}", where, one.name, value);
    default:
      return one.good_value ? text("in the rc files of a login{}, set {}{}", where, one.name, value)
                            : text("remove {} from the rc files of a login{}", one.name, where);
  }
}

std::string SuspectWording::describe_changes(const Changes& changes) const {
  const bool adds = suspect(changes.front()).kind == SuspectKind::way_around;
  return text("{} {}", adds ? "with" : "without", list_of(describe_all(changes)));
}

std::string name_without_value(const Suspect& one) {
  if (one.kind == SuspectKind::parameter) return "the parameters in " + one.file;
  return replace_all(replace_all(one.name, " HIDDEN", ""), "=HIDDEN", "");
}

}  // namespace cc::checks::trial
