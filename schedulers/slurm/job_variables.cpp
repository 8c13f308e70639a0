// What a batch job would get: its resources, and the variables that describe them.
#include <unistd.h>

#include "lib/net/machine.hpp"
#include "schedulers/slurm/request.hpp"

namespace cc::schedulers::slurm {
namespace {

// An even share for each node, as in "3,2(x2)".
std::string shares_of(int total, int nodes) {
  Strings groups;
  for (const auto& [share, count] :
       {std::pair{total / nodes + 1, total % nodes}, {total / nodes, nodes - total % nodes}})
    if (count > 0) groups.push_back(count == 1 ? std::to_string(share) : text("{}(x{})", share, count));
  return join(groups, ",");
}

// The first task of an array stands for all.
void add_array(const std::string& array, Variables& variables) {
  std::vector<std::int64_t> ids;
  std::int64_t step = 1;
  for (const auto& range : split(before(array, "%"), "[],")) {
    const std::int64_t first = to_integer(before(range, "-")).value_or(0);
    const std::int64_t last = to_integer(before(after(range, "-"), ":")).value_or(first);
    step = std::clamp<std::int64_t>(to_integer(after(range, ":")).value_or(1), 1, most_ranks);
    for (std::int64_t id = first;
         id <= std::min<std::int64_t>(last, most_ranks) && ids.size() < most_host_mentions; id += step)
      ids.push_back(id);
  }
  if (ids.empty()) return;
  sort_unique(ids);
  variables["SLURM_ARRAY_JOB_ID"] = guessed_job_id;
  variables["SLURM_ARRAY_TASK_ID"] = variables["SLURM_ARRAY_TASK_MIN"] = std::to_string(ids.front());
  variables["SLURM_ARRAY_TASK_MAX"] = std::to_string(ids.back());
  variables["SLURM_ARRAY_TASK_COUNT"] = std::to_string(ids.size());
  variables["SLURM_ARRAY_TASK_STEP"] = std::to_string(step);
}

void add_layout(const Forecast& forecast, const Resources& resources, Variables& variables) {
  const int nodes = std::clamp<int>(resources.nodes, 1, most_hosts);
  const int cpus = std::max({resources.cpus, resources.tasks, nodes});
  const int tasks = std::max(resources.tasks > 0 ? resources.tasks : cpus / resources.cpus_per_task, nodes);
  Strings names = forecast.nodes;
  while (std::ssize(names) < nodes) names.push_back(text("node{}", names.size() + 1));
  variables["SLURM_JOB_NODELIST"] = variables["SLURM_NODELIST"] = fold_hosts(names, Folding::trailing_only);
  variables["SLURMD_NODENAME"] = variables["HOSTNAME"] = names.front();
  variables["SLURM_JOB_NUM_NODES"] = variables["SLURM_NNODES"] = std::to_string(nodes);
  variables["SLURM_JOB_CPUS_PER_NODE"] = shares_of(cpus, nodes);
  variables["SLURM_CPUS_ON_NODE"] = std::to_string((cpus + nodes - 1) / nodes);
  variables["SLURM_TASKS_PER_NODE"] = shares_of(tasks, nodes);
  if (resources.tasks > 0)
    variables["SLURM_NTASKS"] = variables["SLURM_NPROCS"] = std::to_string(resources.tasks);
}

// What --export leaves out is kept, since the login that would take its place cannot be made here.
void add_exported(const Request& request, Variables& variables) {
  for (const auto& entry : split(request.value("export"), ","))
    if (contains(entry, "=")) variables[before(entry, "=")] = after(entry, "=");
}

}  // namespace

Resources resources_of(const Request& request, const Forecast& forecast) {
  if (request.has_parts) return {};
  Resources resources{
      .nodes = forecast.nodes.empty() ? request.count("nodes") : static_cast<int>(forecast.nodes.size()),
      .tasks = request.count("ntasks"),
      .cpus = request.has("overcommit") ? 0 : forecast.cpus,
      .cpus_per_task = std::max(request.count("cpus-per-task"), 1)};
  if (resources.tasks == 0)
    resources.tasks = static_cast<int>(std::min<std::int64_t>(
        std::int64_t{request.count("ntasks-per-node")} * std::max(resources.nodes, 1), most_ranks));
  resources.may_get_more = request.has("exclusive") || contains(request.value("nodes"), "-") ||
                           contains(request.value("partition"), ",");
  return resources;
}

void describe_start(const Request& request, const Forecast& forecast, Submission& submission) {
  Variables& variables = submission.variables;
  const std::string here = Root().resolve(".").value_or("/"), chosen = request.value("chdir");
  submission.directory = chosen.empty() ? here : chosen.starts_with("/") ? chosen : here + "/" + chosen;
  submission.path = text("{}/job{}/slurm_script",
                         forecast.spool_folder.starts_with("/") ? forecast.spool_folder : "/var/spool/slurmd",
                         guessed_job_id);
  variables = {
      {"ENVIRONMENT", "BATCH"},
      {"SLURM_JOB_ID", guessed_job_id},
      {"SLURM_JOBID", guessed_job_id},
      {"SLURM_JOB_NAME", request.has("wrap") ? "wrap" : base_name(submission.name)},
      {"SLURM_JOB_USER", environment("USER")},
      {"SLURM_JOB_UID", std::to_string(getuid())},
      {"SLURM_JOB_PARTITION", forecast.partition.empty() ? request.value("partition") : forecast.partition},
      {"SLURM_CLUSTER_NAME", forecast.cluster},
      {"SLURM_SUBMIT_DIR", here},
      {"SLURM_SUBMIT_HOST", describe_this_machine().hostname},
      {"SLURM_PROCID", "0"},
      {"SLURM_LOCALID", "0"},
      {"SLURM_NODEID", "0"},
      {"TMPDIR", environment("TMPDIR").empty() ? "/tmp" : environment("TMPDIR")}};
  for (const char* pair : {"JOB_NAME=job-name", "JOB_ACCOUNT=account", "JOB_QOS=qos",
                           "CPUS_PER_TASK=cpus-per-task", "NTASKS_PER_NODE=ntasks-per-node"})
    if (request.has(after(pair, "=")))
      variables["SLURM_" + before(pair, "=")] = request.value(after(pair, "="));
  std::erase_if(variables, [](const auto& variable) { return variable.second.empty(); });
  add_layout(forecast, submission.resources, variables);
  add_array(request.value("array"), variables);
  add_exported(request, variables);
  submission.follows_other_job = request.has("dependency");
  submission.variable_prefix = "SLURM_";
  if (variables.contains("SLURM_ARRAY_TASK_ID") && variables["SLURM_ARRAY_TASK_COUNT"] != "1")
    submission.left_out = text("Only task {} of the array was rehearsed.", variables["SLURM_ARRAY_TASK_ID"]);
  submission.guessed_variables = split(
      "SLURM_JOB_NODELIST SLURM_NODELIST SLURMD_NODENAME HOSTNAME SLURM_CPUS_ON_NODE SLURM_JOB_CPUS_PER_NODE "
      "SLURM_TASKS_PER_NODE");
  if (forecast.nodes.empty()) append(submission.guessed_variables, {"SLURM_JOB_NUM_NODES", "SLURM_NNODES"});
  // sbatch also reads the directives of other schedulers, and works out tasks from sockets and GPUs.
  const bool has_other_counts = request.has_parts ||
                                contains_any(submission.content, {"\n#PBS", "\n#BSUB"}) ||
                                any_in(request.options, [](const auto& option) {
                                  return contains_any(option.first, {"gpu", "-per-socket", "-per-core"});
                                });
  if (!has_other_counts)
    submission.decided_variables = split(
        "SLURM_NTASKS SLURM_NPROCS SLURM_CPUS_PER_TASK SLURM_NTASKS_PER_NODE SLURM_ARRAY_JOB_ID "
        "SLURM_ARRAY_TASK_ID");
}

}  // namespace cc::schedulers::slurm
