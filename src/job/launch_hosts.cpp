// The hosts that a launch would use: from its line, its launcher's defaults, or the allocation.
#include "clustercheck/starter.hpp"
#include "job/job_builder.hpp"

namespace cc {
namespace {

constexpr std::size_t largest_hostfile = 64U << 20U;

void add_new(const HostList& more, HostList& list) {
  for (const Host& host : more.hosts())
    if (!list.includes(host.name)) list.add(host);
}

class HostFinder {
 public:
  HostFinder(const LaunchLine& line, const Allocation& allocation, Draft& draft)
      : line_(line), allocation_(allocation), draft_(draft) {}

  HostList find() {
    const auto names_hosts = [](const ProgramHosts& wish) { return !wish.sources.empty(); };
    const auto with_list = std::count_if(line_.hosts.begin(), line_.hosts.end(), names_hosts);
    const bool by_program = line_.hosts.size() > 1 && (with_list > 1 || grammar_.programs_have_own_parts);
    const bool chooses_hosts =
        line_.hosts.size() > 1 || with_list > 0 || !starter_->default_hostfile().empty() ||
        has(job_.launch.unread_options, "--jobid") ||
        any_in(line_.hosts, [](const ProgramHosts& wish) { return wish.first_host > 0; });
    if (!chooses_hosts)
      draft_.circumstances.hosts_to_choose_from = static_cast<int>(allocation_.hosts.hosts().size());
    // One list serves all programs.
    if (!by_program) {
      if (line_.hosts.empty()) return hosts_for({}, 0);
      const auto listing = std::find_if(line_.hosts.begin(), line_.hosts.end(), names_hosts);
      return hosts_for(listing != line_.hosts.end() ? *listing : line_.hosts.front(), 0);
    }
    HostList all;
    for (std::size_t index = 0; index < std::min(line_.hosts.size(), job_.launch.programs.size()); ++index) {
      const ProgramHosts& wish = line_.hosts[index];
      const HostList own = hosts_for(wish, static_cast<int>(index));
      for (const Host& host : own.hosts()) job_.launch.programs[index].hosts.push_back(host.name);
      // Each mention on the line adds its slots; a file only says what a host has.
      const bool by_mention =
          any_in(wish.sources, [](const HostSource& source) { return !source.words.empty(); });
      for (const Host& host : own.hosts())
        if (by_mention || !all.includes(host.name)) all.add(host);
    }
    return within_limits(std::move(all));
  }

 private:
  // Ranks are placed for each program on each host, so their product is what costs time and memory.
  HostList within_limits(HostList list) const {
    const std::size_t programs = job_.launch.programs.size();
    if (programs * list.hosts().size() > most_host_mentions)
      throw Error("{} programs on {} hosts are too many: their product may be at most {}", programs,
                  list.hosts().size(), most_host_mentions);
    return list;
  }

  HostList read(const HostSource& source) {
    HostList list = within_limits(read_whole(source));
    mentions_ += list.hosts().size();
    if (mentions_ > most_host_mentions)
      throw Error("the launch line's lists name more than {} hosts in all", most_host_mentions);
    return list;
  }

  HostList read_file(const HostSource& source) {
    try {
      return read_hostfile(source.file, allocation_, draft_);
    } catch (const Error& error) {
      const bool is_missing = !source.option.empty() && source.file != "-" && !Root().exists(source.file);
      // A wrapper may yet write the file, and Open MPI 4 can do without a default one.
      const Launch& launch = job_.launch;
      const bool has_own_wrapper = std::ssize(look_through_launcher(launch.argv).command) >
                                   std::ssize(launch.argv) - launch.launcher_at;
      if (is_missing && !launch.launcher_is_unknown && !has_own_wrapper &&
          source.option != "default-hostfile")
        throw LaunchWouldFail("{}", error.what());
      throw;
    }
  }

  HostList read_whole(const HostSource& source) {
    if (!source.file.empty()) {
      if (job_.hostfile.option.empty()) job_.hostfile.option = source.option;
      return read_file(source);
    }
    HostList list;
    for (const auto& word : source.words) {
      Host host = parse_host_word(word);
      if (!host.slots && !word.ends_with(":*") && grammar_.bare_host_has_one_slot && !job_.is_in_allocation())
        host.slots = 1;
      list.add(host);
    }
    return list;
  }

  HostList hosts_for(const ProgramHosts& wish, int position) {
    const auto replaces_files = [](const HostSource& source) {
      return !source.is_added && source.file.empty();
    };
    const bool has_words = any_in(wish.sources, replaces_files);
    HostList list;
    for (const HostSource& source : wish.sources) {
      if (replaces_files(source))
        for (const HostList named = read(source); const Host& host : named.hosts()) list.add(host);
      else if (!source.is_added && !has_words)
        add_new(read(source), list);
    }
    const std::string default_file = job_.has_launch_line() ? starter_->default_hostfile() : "";
    if (list.hosts().empty() && !default_file.empty()) list = read({"", default_file});
    if (list.hosts().empty() || std::ssize(list.hosts()) < wish.host_count)
      add_allocated(wish, position, list);
    for (const HostSource& source : wish.sources)
      if (source.is_added) add_new(read(source), list);
    return within_limits(std::move(list));
  }

  // Whether the line's ranks are too many for the first part of a heterogeneous job, and fit the whole.
  bool needs_further_parts() const {
    int ranks = 0;
    int first_slots = 0;
    int all_slots = 0;
    for (const Program& program : line_.launch.programs) ranks += program.ranks.value_or(0);
    for (const Host& host : allocation_.hosts.hosts()) {
      all_slots += host.slots.value_or(1);
      if (host.part == 0) first_slots += host.slots.value_or(1);
    }
    return !line_.launch.oversubscribe && ranks > first_slots && ranks <= all_slots;
  }

  void add_allocated(const ProgramHosts& wish, int position, HostList& list) {
    if (!allocation_.problem.empty()) throw Error("{}", allocation_.problem);
    if (!job_.is_in_allocation() && !starter_->habits.own_scheduler.empty())
      throw Error("outside an allocation {}'s nodes are not known yet; run this inside {}",
                  starter_->habits.command,
                  join(scheduler_named(starter_->habits.own_scheduler).submit_commands, " or "));
    const bool ignores_parts = job_.has_launch_line() && starter_->habits.own_scheduler.empty();
    draft_.head.sees_first_part = ignores_parts && !allocation_.is_only_by_part && needs_further_parts();
    draft_.head.is_heterogeneous =
        (ignores_parts && allocation_.is_only_by_part) || draft_.head.sees_first_part;
    draft_.head.ignores_allocation =
        draft_.head.is_heterogeneous || (job_.is_in_allocation() && !starter_->reads_allocation());
    const auto& allocated = allocation_.hosts.hosts();
    const bool goes_by_part = job_.has_launch_line() && !draft_.head.is_heterogeneous &&
                              any_in(allocated, [](const Host& host) { return host.part > 0; });
    const std::vector<int> parts = wish.job_parts.empty() ? std::vector{position} : wish.job_parts;
    const std::set<std::string> excluded(line_.excluded.begin(), line_.excluded.end());
    int skipped = 0;
    for (const Host& host : allocated) {
      if ((goes_by_part && !has(parts, host.part)) || excluded.contains(host.name) ||
          list.includes(host.name))
        continue;
      if (skipped++ >= wish.first_host && std::ssize(list.hosts()) < wish.host_count.value_or(most_hosts))
        list.add(host);
    }
  }

  const LaunchLine& line_;
  const Allocation& allocation_;
  Draft& draft_;
  Job& job_ = draft_.job;
  std::unique_ptr<Starter> starter_ = make_starter(job_);
  const Grammar& grammar_ = starter_kind(job_.launcher.kind).grammar;
  std::size_t mentions_ = 0;
};

}  // namespace

HostList read_hostfile(const std::string& path, const Allocation& allocation, Draft& draft) {
  Strings allocated;
  for (const auto& host : allocation.hosts.hosts()) allocated.push_back(host.name);
  const std::string name = path == "-" ? "stdin" : path;
  HostList list = parse_hostfile(draft.read(path, largest_hostfile), name, allocated);
  if (list.hosts().empty()) throw Error("{}: it names no hosts", name);
  if (has(draft.inputs, path)) return list;
  draft.inputs.push_back(path);
  if (draft.job.hostfile.path.empty()) draft.job.hostfile.path = name;
  for (SyntaxUse use : list.syntax_uses) {
    if (name != draft.job.hostfile.path) use.path = name;
    draft.job.hostfile.syntax_uses.push_back(use);
  }
  return list;
}

HostList hosts_of_launch(const LaunchLine& line, const Allocation& allocation, Draft& draft) {
  return HostFinder(line, allocation, draft).find();
}

}  // namespace cc
