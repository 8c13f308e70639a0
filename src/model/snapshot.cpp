#include "model/snapshot.hpp"

#include "clustercheck/starter.hpp"
#include "lib/base/versioned.hpp"
#include "version.hpp"

namespace cc {
namespace {

constexpr char format_name[] = "clustercheck-snapshot";
constexpr FileFormat snapshot_format{format_name, 1};

// Hosts that gave the same result share an entry.
struct SharedResult {
  HostIds hosts;
  Ending ending = Ending::answered;
  Value facts;
  Quotation error;
  std::int64_t asked_ms = 0, answered_ms = 0;
  CC_FIELDS(hosts, ending, facts, error, asked_ms, answered_ms)
};

// The file has all of these in its object "job".
struct SavedJob : Job, RunOptions, HeadFacts {
  std::vector<TrialLine> trials;
  CC_FIELDS(trials)
  using Bases = std::tuple<Job, RunOptions, HeadFacts>;
};

struct SnapshotFile {
  OwnWord<std::string, format_name> format;
  int schema = 0;
  Version written_by;
  std::int64_t taken = 0, duration_ms = 0;
  SavedJob job;
  OwnWord<std::map<std::string, int>> checks;
  OwnWord<Strings> unfinished;
  std::vector<Login> logins;
  OwnWord<std::map<std::string, std::vector<SharedResult>>> results;
  AttributeTable attributes;
  OwnWord<Variables> failed_plans;
  Inquiry inquiry;
  CC_FIELDS(format, schema, written_by, taken, duration_ms, job, checks, unfinished, logins, results,
            attributes, failed_plans, inquiry)
};

std::vector<SharedResult> share(const Evidence::ResultsByHost& results) {
  std::vector<SharedResult> shared;
  std::map<const void*, std::size_t> by_facts;
  for (const auto& [host, result] : results) {
    const bool shareable = result.ending == Ending::answered && result.asked_ms == 0;
    const std::size_t position =
        shareable ? by_facts.emplace(result.facts.node().get(), shared.size()).first->second : shared.size();
    if (position == shared.size())
      shared.push_back({{}, result.ending, result.facts, result.error, result.asked_ms, result.answered_ms});
    shared[position].hosts.push_back(host);
  }
  return shared;
}

bool fits(const Inquiry& inquiry, const Job& job) {
  const auto are_below = [](const std::vector<int>& positions, std::size_t count) {
    return all_in(positions, [&](int position) { return position >= 0 && std::cmp_less(position, count); });
  };
  const auto suspect_fits = [&](const Suspect& suspect) {
    return are_below(suspect.hosts, job.hosts.size()) &&
           are_below({suspect.good_host.value_or(head_id)}, job.hosts.size()) &&
           are_below(suspect.words, job.launch.argv.size()) &&
           suspect.words.empty() == (suspect.kind != SuspectKind::option);
  };
  const auto experiment_fits = [&](const Experiment& experiment) {
    return are_below(experiment.variation.hosts, job.hosts.size()) &&
           are_below(experiment.variation.changes, inquiry.suspects.size());
  };
  return are_below(inquiry.hosts, job.hosts.size()) &&
         are_below({inquiry.compared_with.value_or(head_id)}, job.hosts.size()) &&
         all_in(inquiry.suspects, suspect_fits) && all_in(inquiry.experiments, experiment_fits);
}

void validate(const SnapshotFile& file) {
  const SavedJob& job = file.job;
  const auto require = [](bool holds, std::string_view what) {
    if (!holds) throw Error("{} do not fit together", what);
  };
  const auto all_known = [&](const HostIds& hosts) {
    return std::all_of(hosts.begin(), hosts.end(),
                       [&](HostId host) { return host >= 0 && host < job.host_count(); });
  };
  const bool may_list_none =
      !job.out_of_service.empty() && job.hostfile.syntax_uses.empty() && job.hosts.size() == 1;
  require((!job.listed.empty() || may_list_none) && job.hosts.size() <= most_hosts + 1 &&
              all_known(job.listed) && file.logins.size() == job.hosts.size(),
          "its hosts");
  for (const auto& host : job.hosts)
    require(host.slots.value_or(0) >= 0 && host.slots <= 1 << 14, "its slots");
  for (const auto& program : job.launch.programs) require(program.ranks <= 10'000'000, "its ranks");
  require(job.launch.ranks_per_host.value_or(1) > 0 && job.launch.ranks_per_host <= 1 << 14, "its ranks");
  require(
      job.launch.launcher_at >= 0 && job.launch.launcher_at < std::max<long>(1, std::ssize(job.launch.argv)),
      "the words of its launch line");
  require(job.has_launch_line() || !job.launch.launcher_is_unknown, "its launcher and launch line");
  for (const auto& trial : job.trials)
    require(all_known(trial.hosts) && all_known(trial.named_culprits), "its trials and hosts");
  const auto is_its_scheduler = [&](const Scheduler& scheduler) { return scheduler.name == job.scheduler; };
  require(one_of(job.scheduler, {"", no_scheduler}) || any_in(all_schedulers(), is_its_scheduler),
          "its scheduler and this release");
  require(fits(file.inquiry, job), "its experiments and job");
  const auto is_in_line = [&](const auto& span) {
    return span.first > 0 && span.count > 0 && span.count <= std::ssize(job.launch.argv) - span.first;
  };
  require(all_in(job.launch.spans, is_in_line) && all_in(job.launch.translations, is_in_line) &&
              all_in(job.launch.misplaced_options, is_in_line),
          "the options of its launch line");
  for (const auto& [key, shared] : file.results)
    for (const auto& result : shared) require(all_known(result.hosts), "its results and hosts");
  for (const auto& column : file.attributes)
    for (const auto& entry : column.values) require(all_known(entry.hosts), "its attributes and hosts");
}

// Release 0.1 saved only the sentence.
LoginProblem problem_in_old_reason(const std::string& reason) {
  if (reason.starts_with("it stopped answering")) return LoginProblem::went_silent;
  if (reason.starts_with("srun:")) return LoginProblem::step_refused;
  return reason.starts_with("cannot run ") ? LoginProblem::no_remote_shell : LoginProblem::none;
}

// Of the file, with the shapes that only the checks know filled in.
Shape shape_of_file(const SnapshotFile& file, const Rewriting& rewriting) {
  Shape shape = shape_of<SnapshotFile>();
  Shape& launcher_facts = shape.members["job"].members["launcher"].members["facts"];
  for (const StarterKind& starter : all_starters())
    for (const auto& [key, kind] : starter.facts) launcher_facts.members[key] = {kind};
  Shape& results = shape.members["results"];
  for (const auto& [key, shared] : file.results) {
    Shape& result = (results.members[key] = results.entries[0]).entries[0];
    result.members["facts"] = rewriting.shape_of_facts(before(key, "/"));
  }
  std::vector<Shape>& columns = shape.members["attributes"].entries;
  columns.resize(file.attributes.size() + 1, columns[0]);
  for (std::size_t index = 0; index < file.attributes.size(); ++index)
    columns[index].members["values"].entries[0].members["value"] =
        rewriting.shape_of_attribute(file.attributes[index].name);
  return shape;
}

}  // namespace

void Column::index_hosts(std::size_t host_count) {
  entry_of.assign(host_count, -1);
  for (std::size_t position = 0; position < values.size(); ++position)
    for (const HostId host : values[position].hosts) entry_of[host] = static_cast<int>(position);
}

std::string write_snapshot(const Snapshot& snapshot, const Rewriting& rewriting) {
  const Evidence& evidence = snapshot.evidence;
  const SavedJob job{snapshot.job, snapshot.options, evidence.head, snapshot.trial.lines};
  SnapshotFile file{snapshot_format.name,  snapshot_format.schema,
                    program_version,       snapshot.taken,
                    snapshot.duration_ms,  job,
                    snapshot.checks,       snapshot.unfinished,
                    evidence.logins,       {},
                    snapshot.attributes,   snapshot.failed_plans,
                    snapshot.trial.inquiry};
  for (const auto& [key, results] : snapshot.evidence.results) file.results[key] = share(results);
  if (!rewriting.rewrite) return encode(file).dump() + "\n";
  return rewrite_strings(encode(file), shape_of_file(file, rewriting), rewriting.rewrite).dump() + "\n";
}

Snapshot read_snapshot(std::string_view content, const std::string& path) {
  auto file = read_versioned<SnapshotFile>(content, path, snapshot_format, validate);
  Snapshot snapshot{file.taken,       file.duration_ms, file.job, file.job,
                    file.checks,      file.unfinished,  {},       std::move(file.attributes),
                    file.failed_plans};
  if (snapshot.job.scheduler.empty()) snapshot.job.scheduler = no_scheduler;
  snapshot.evidence.head = static_cast<const HeadFacts&>(file.job);
  snapshot.trial.lines = file.job.trials;
  snapshot.trial.inquiry = std::move(file.inquiry);
  // Release 0.1 made two launches at most, and did not save their names.
  for (TrialLine& line : snapshot.trial.lines)
    if (line.name.empty()) line.name = line.cure.empty() ? "given" : "corrected";
  snapshot.evidence.logins = std::move(file.logins);
  for (Login& login : snapshot.evidence.logins)
    if (login.problem == LoginProblem::unsaid) login.problem = problem_in_old_reason(login.reason);
  for (const auto& [key, shared] : file.results) {
    auto& by_host = snapshot.evidence.results[key];
    for (const auto& result : shared)
      for (const HostId host : result.hosts)
        by_host[host] = {result.ending, result.facts, result.error, result.asked_ms, result.answered_ms};
  }
  for (auto& column : snapshot.attributes) column.index_hosts(snapshot.job.hosts.size());
  return snapshot;
}

}  // namespace cc
