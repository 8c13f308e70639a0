#include "launchers/line/meanings.hpp"

namespace cc {
namespace {

int count_in(const std::string& name, const std::string& value) {
  const auto number = to_integer(value);
  if (!number || *number < 0 || *number > most_ranks)
    throw Error("-{} {} in the launch line is not a count up to {}", name, shorten(value, 40), most_ranks);
  return static_cast<int>(*number);
}

// As in -n $RANKS ./app with RANKS unset. Launchers differ in what they make of 4k or 4.0.
void require_a_count(const std::string& name, const std::string& value) {
  if (name == "n" && value == "p") throw LaunchWouldFail("-np is an option of mpirun; write -n for srun");
  const bool is_next_word =
      value.starts_with("-") ? !to_integer(value) : !value.empty() && !is_digit(value[0]);
  if (is_next_word && !to_integer(trim(after(value, "+"))) && !to_integer(trim(value)))
    throw LaunchWouldFail(
        "-{} in the launch line has no count, so {} would be taken for one; is a variable in the line empty?",
        name, shorten(value, 40));
}

}  // namespace

void Interpreter::apply(const std::string& name, const LaunchOption& option, const Strings& values,
                        OptionSpan& span) {
  const std::string value = values.empty() ? "" : values.front();
  const bool may_pass_for_count =
      grammar_.takes_words_for_counts && !value.starts_with("-") && !contains(value, "/");
  if ((option.meaning == Meaning::ranks || option.meaning == Meaning::host_count) && !may_pass_for_count)
    require_a_count(name, value);
  switch (option.meaning) {
    case Meaning::unread:
    case Meaning::parameter_file: launch_.unread_options.push_back("--" + name); break;
    case Meaning::resources: launch_.asks_for_resources = true; break;
    case Meaning::prefix:
    case Meaning::no_prefix:
      launch_.prefix = value;
      launch_.no_prefix = option.meaning == Meaning::no_prefix;
      span.key = "prefix";
      break;
    case Meaning::directory: launch_.programs.back().directory = value; break;
    case Meaning::allow_root: launch_.allows_root = true; break;
    case Meaning::app_file: app_file = value; break;
    case Meaning::rank_table: has_rank_table = true; break;
    case Meaning::setting:
      span.key = option.setting;
      launch_.settings[span.key] = value;
      break;
    default:
      apply_to_hosts(name, option.meaning, value, span);
      apply_to_placement(name, option.meaning, value, span);
      apply_to_environment(option.meaning, values, span);
  }
}

Strings Interpreter::expand(const std::string& list) {
  Strings names = expand_hosts(list);
  host_words_ += names.size();
  if (host_words_ > most_hosts) throw Error("the launch line names more than {} hosts", most_hosts);
  return names;
}

void Interpreter::apply_to_hosts(const std::string& name, Meaning meaning, const std::string& value,
                                 OptionSpan& span) {
  ProgramHosts& hosts = line_.hosts.back();
  switch (meaning) {
    case Meaning::hostfile:
    case Meaning::rankfile:
    case Meaning::added_hostfile:
      hosts.sources.push_back(
          {.option = name, .file = value, .is_added = meaning == Meaning::added_hostfile});
      if (meaning == Meaning::rankfile) launch_.unread_options.push_back("--" + name);
      span.key = "hosts";
      break;
    case Meaning::hosts:
    case Meaning::added_hosts:
      // To srun, a list with a slash is a file.
      hosts.sources.push_back(grammar_.like_getopt && contains(value, "/")
                                  ? HostSource{name, value}
                                  : HostSource{name, "", expand(value), meaning == Meaning::added_hosts});
      span.key = "hosts";
      break;
    case Meaning::excluded_hosts: line_.excluded = expand(value); break;
    case Meaning::host_count:
      // Given a range such as -N 2-4, srun takes as many nodes as it can, so the upper bound counts.
      hosts.host_count = count_in(name, contains(value, "-") ? after(value, "-") : value);
      span.key = "host-count";
      break;
    case Meaning::first_host: hosts.first_host = count_in(name, value); break;
    case Meaning::job_part:
      for (const auto& part : expand("[" + value + "]")) hosts.job_parts.push_back(count_in(name, part));
      break;
    default: break;
  }
}

void Interpreter::apply_to_placement(const std::string& name, Meaning meaning, const std::string& value,
                                     OptionSpan& span) {
  switch (meaning) {
    case Meaning::ranks:
      if (count_in(name, value) > 0) launch_.programs.back().ranks = count_in(name, value);
      total_ranks_ += count_in(name, value);
      if (total_ranks_ > most_ranks) throw Error("the launch line asks for more than {} ranks", most_ranks);
      span.key = "ranks";
      break;
    case Meaning::ranks_per_host: set_ranks_per_host(name, value); break;
    case Meaning::one_per_host: launch_.ranks_per_host = 1; break;
    case Meaning::cores_per_rank: launch_.cores_per_rank = count_in(name, value); break;
    case Meaning::mapping:
      set_mapping(value);
      span.key = "map-by";
      break;
    case Meaning::by_host: launch_.mapping = "node"; break;
    case Meaning::binding:
      launch_.binding = lower(value);
      launch_.unbound =
          launch_.binding == "none" || contains_any(launch_.binding, {"overload", "if-supported"});
      launch_.hardware_threads |= launch_.binding.starts_with("hwthread");
      span.key = "bind-to";
      break;
    case Meaning::oversubscribe: launch_.oversubscribe = true; break;
    case Meaning::hardware_threads: launch_.hardware_threads = true; break;
    case Meaning::no_local: launch_.no_local = true; break;
    default: break;
  }
}

void Interpreter::apply_to_environment(Meaning meaning, const Strings& values, OptionSpan& span) {
  switch (meaning) {
    case Meaning::parameter:
      span.key = values[0];
      if (has(allowed_.parameters, span.key)) launch_.settings[span.key] = values[1];
      if (span.key == "mca_base_env_list")
        for (const auto& entry : split(values[1], ";")) export_variable(entry, span);
      break;
    case Meaning::export_variable:
      span.key = before(values[0], "=");
      export_variable(values[0], span);
      break;
    case Meaning::global_variable: set_variable(values[0], values[1], launch_.settings, span); break;
    case Meaning::program_variable: set_program_variable(values[0], values[1], span); break;
    case Meaning::export_list:
      append(launch_.exported, split(values[0], ","));
      launch_.keeps_environment_back = true;
      break;
    case Meaning::export_none: launch_.keeps_environment_back = true; break;
    case Meaning::export_choice: choose_exports(values[0], span); break;
    default: break;
  }
}

void Interpreter::export_variable(const std::string& entry, OptionSpan& span) {
  const std::string name = before(entry, "=");
  if (name == entry)
    launch_.exported.push_back(name);
  else if (is_allowed(name))
    launch_.settings[name] = after(entry, "=");
  else
    span.confidential = true;
}

void Interpreter::choose_exports(const std::string& list, OptionSpan& span) {
  const Strings entries = split(list, ",");
  span.key = "export";
  launch_.keeps_environment_back =
      !any_in(entries, [](const std::string& entry) { return lower(entry) == "all"; });
  for (const auto& entry : entries) export_variable(entry, span);
}

void Interpreter::set_variable(const std::string& name, const std::string& value, Variables& into,
                               OptionSpan& span) const {
  span.key = name;
  span.confidential = !is_allowed(name);
  if (!span.confidential) into[name] = value;
}

void Interpreter::set_program_variable(const std::string& name, const std::string& value, OptionSpan& span) {
  set_variable(name, value, launch_.programs.back().variables, span);
  // The network is judged once for the job, by the first program's settings.
  if (launch_.programs.size() == 1 && !span.confidential && !name.ends_with("PATH"))
    launch_.settings[name] = value;
}

void Interpreter::set_ranks_per_host(const std::string& name, const std::string& value) {
  launch_.ranks_per_host = std::clamp(count_in(name, value), 1, 16384);
}

void Interpreter::set_mapping(const std::string& policy) {
  launch_.mapping = lower(policy);
  const Strings parts = split(launch_.mapping, ":,");
  const bool per_host = parts.size() >= 3 && parts[0] == "ppr" && parts[2] == "node";
  if (per_host) set_ranks_per_host("map-by", parts[1]);
  if (!parts.empty() && !per_host && one_of(before(parts[0], "="), {"ppr", "seq", "rankfile", "pe-list"}))
    launch_.unread_options.push_back("--map-by " + parts[0]);
  for (const auto& written : split(policy, ":,")) {
    const std::string part = lower(written);
    launch_.oversubscribe |= part.starts_with("oversub");
    launch_.hardware_threads |= one_of(part, {"hwtcpus", "hwthread"});
    launch_.no_local |= part == "nolocal";
    if (part.starts_with("pe=")) launch_.cores_per_rank = count_in("map-by", after(part, "="));
    if (part.starts_with("file=")) line_.hosts.back().sources.push_back({"map-by", after(written, "=")});
  }
}

}  // namespace cc
