// sbatch's options. Only sbatch judges them; they are read here to find the script, and to know what the job
// gets.
#include "schedulers/slurm/request.hpp"

namespace cc::schedulers::slurm {
namespace {

const Strings flags = split(
    "consolidate-segments contiguous exclusive get-user-env help hold ignore-pbs nice no-kill no-requeue "
    "oom-kill-step overcommit oversubscribe parsable propagate quiet reboot requeue spread-job "
    "spread-segments "
    "stepmgr test-only usage use-min-nodes verbose version wait x11");
const Strings with_value = split(
    "account array chdir clusters container cpus-per-task dependency error export input job-name mem "
    "mem-per-cpu "
    "nodelist "
    "nodes ntasks ntasks-per-node output partition qos reservation time time-min wrap");
const std::map<char, std::string> long_names{
    {'A', "account"}, {'a', "array"},     {'c', "cpus-per-task"}, {'D', "chdir"},  {'d', "dependency"},
    {'e', "error"},   {'H', "hold"},      {'h', "help"},          {'i', "input"},  {'J', "job-name"},
    {'k', "no-kill"}, {'M', "clusters"},  {'N', "nodes"},         {'n', "ntasks"}, {'O', "overcommit"},
    {'o', "output"},  {'p', "partition"}, {'Q', "quiet"},         {'q', "qos"},    {'s', "oversubscribe"},
    {'t', "time"},    {'V', "version"},   {'v', "verbose"},       {'W', "wait"},   {'w', "nodelist"}};

// sbatch takes any beginning that fits only one option.
std::string full_name(const std::string& written) {
  if (written == "tasks-per-node") return "ntasks-per-node";
  if (has(flags, written) || has(with_value, written)) return written;
  for (const Strings* names : {&with_value, &flags})
    for (const auto& name : *names)
      if (name.starts_with(written)) return name;
  return written;
}

}  // namespace

int Request::count(const std::string& name) const {
  const std::string written = value(name);
  const auto number = to_integer(written.substr(0, written.find_first_not_of("0123456789")));
  return static_cast<int>(std::min<std::int64_t>(number.value_or(0), most_ranks));
}

Request read_options(const Strings& words, int line) {
  Request request;
  auto word = words.begin();
  // A site's plug-in may add a flag, so an unknown option leaves a script that follows it alone.
  const auto next_value = [&](const std::string& name) -> std::string {
    if (has(flags, name) || word + 1 == words.end()) return "";
    const bool is_script = line == 0 && !has(with_value, name) && Root().read(word[1], 2) == "#!";
    return is_script || (!has(with_value, name) && word[1].starts_with("-")) ? "" : *++word;
  };
  for (; word != words.end() && (word->starts_with("-") || *word == ":") && *word != "-"; ++word) {
    const std::string written = *word;
    request.has_parts |= written == ":";
    if (written == "--") {
      ++word;
      break;
    }
    if (written.starts_with("--")) {
      const std::string name = full_name(before(written.substr(2), "="));
      request.options[name] = {contains(written, "=") ? after(written, "=") : next_value(name), line};
      continue;
    }
    for (std::size_t at = 1; at < written.size(); ++at) {
      const std::string name =
          long_names.contains(written[at]) ? long_names.at(written[at]) : written.substr(at, 1);
      const bool is_flag = has(flags, name), is_last = at + 1 == written.size();
      request.options[name] = {is_flag ? "" : is_last ? next_value(name) : written.substr(at + 1), line};
      if (!is_flag) break;
    }
  }
  request.script.assign(word, words.end());
  return request;
}

std::optional<std::int64_t> minutes_in(const std::string& time) {
  const bool has_days = contains(time, "-");
  std::vector<std::int64_t> parts;
  for (const auto& part : split(time, "-:")) {
    if (!to_integer(part) || part.size() > 9) return std::nullopt;
    parts.push_back(*to_integer(part));
  }
  if (parts.empty() || parts.size() > 4) return std::nullopt;
  // To days, hours, minutes and seconds.
  if (!has_days) parts.insert(parts.begin(), parts.size() == 3 ? 1 : 2, 0);
  parts.resize(4);
  return (parts[0] * 24 + parts[1]) * 60 + parts[2] + (parts[3] + 59) / 60;
}

}  // namespace cc::schedulers::slurm
