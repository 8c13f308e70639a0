// The jobs that Grid Engine's master knows.
#include <unistd.h>

#include "lib/process/query.hpp"
#include "schedulers/gridengine/grid_engine.hpp"

namespace cc::schedulers::gridengine {
namespace {

std::string ask_master(const Strings& question, const std::string& id, Millis limit) {
  Command command{{"qstat"}};
  append(command.argv, question);
  const Output told = run(command, limit, 256U << 20U);
  if (told.ok()) return told.out;
  if (contains(told.err + told.out, "do not exist"))
    throw LiveJobs::NotRunning("Grid Engine knows no job " + id, LiveJobs::Fate::ended);
  throw Error("cannot ask Grid Engine about {}: {}", id.empty() ? "your jobs" : "job " + id,
              why_unanswered(told, "qstat", "sge_qmaster"));
}

std::string field_of(const std::string& details, std::string_view name) {
  return std::string(trim(before(after(details, text("\n{}:", name)), "\n")));
}

// Each path may be a file, or the folder of one with the default name.
Strings output_files_in(const std::string& details, const LiveJobs::Batch& job) {
  const std::string given = field_of(details, "cwd");
  const std::string folder = given.empty() ? field_of(details, "sge_o_home") : given;
  const std::string name = field_of(details, "job_name");
  Strings files;
  for (const auto& [list, letter] : {std::pair{"stdout_path_list", "o"}, {"stderr_path_list", "e"}}) {
    std::string path = field_of(details, list);
    path.erase(0, path.rfind(':') + 1);
    for (const auto& [variable, value] :
         Variables{{"$JOB_ID", job.id}, {"$JOB_NAME", name}, {"$TASK_ID", job.array_task}})
      path = replace_all(path, variable, value);
    if (!path.starts_with("/")) path = text("{}/{}", folder, path);
    append(files, {path, text("{}/{}.{}{}{}", path, name, letter, job.id,
                              job.array_task.empty() ? "" : "." + job.array_task)});
  }
  return files;
}

class MastersJobs final : public LiveJobs {
 public:
  MastersJobs() {
    client = "qrsh";
    queue_command = "qstat";
  }

  // Other programs set JOB_ID too.
  std::string job_in(const Variables& variables) const override {
    return variables.contains("SGE_JOB_SPOOL_DIR") ? value_of(variables, "JOB_ID") : "";
  }
  bool is_of_script(const Variables& variables) const override {
    return value_of(variables, "JOB_SCRIPT") != "QRSH";
  }

  Batch running_job(const std::string& id, Millis limit) const override {
    const std::string number = before(id, ".");
    const std::string details = ask_master({"-j", number}, id, limit);
    const std::string owner = field_of(details, "owner");
    if (to_integer(field_of(details, "uid")) != geteuid())
      throw Error("job {} belongs to {}; run this as that user", id, owner);
    const auto jobs = without(
        parse_jobs(ask_master({"-xml", "-g", "t", "-u", owner}, id, limit)), [&](const JobEntry& job) {
          return job.id != number || (contains(id, ".") && job.array_task != after(id, "."));
        });
    const auto running = without(jobs, [](const JobEntry& job) { return job.first_node.empty(); });
    if (running.empty())
      throw NotRunning(text("job {} is not running{}", id,
                            jobs.empty() ? "" : ": Grid Engine has it as " + jobs.front().state),
                       jobs.empty() ? Fate::ended : Fate::may_run);
    if (running.size() > 1)
      throw Error("job {} is an array with {} running tasks; name one, as in {}.{}", id, running.size(), id,
                  running.front().array_task);
    Batch job{number, running.front().first_node, {}, running.front().array_task};
    job.output_files = output_files_in(details, job);
    return job;
  }

  // qstat itself puts the caller's name in place of $user.
  Strings running_jobs(Millis limit) const override {
    Strings ids;
    for (const JobEntry& job : parse_jobs(ask_master({"-xml", "-g", "t", "-u", "$user"}, "", limit)))
      if (!job.first_node.empty())
        add_once(ids, job.array_task.empty() ? job.id : job.id + "." + job.array_task);
    return ids;
  }

  Command enter(const Batch& job, const Strings& task) const override {
    Command command = task_shell().start(job.first_node, task);
    std::erase(command.argv, "-V");
    command.variables = {{"JOB_ID", job.id},
                         {"SGE_TASK_ID", job.array_task.empty() ? "undefined" : job.array_task}};
    return command;
  }
};

}  // namespace

std::vector<JobEntry> parse_jobs(std::string_view xml) {
  std::vector<JobEntry> jobs;
  std::map<std::string, std::string> fields;
  for (const auto& line : split(xml, "\n")) {
    const std::string tag = before(after(line, "<"), ">");
    fields[tag] = before(after(line, ">"), "<");
    if (tag != "/job_list") continue;
    if (fields["master"] != "SLAVE")
      jobs.push_back(
          {fields["JB_job_number"], fields["state"], fields["tasks"], after(fields["queue_name"], "@")});
    fields.clear();
  }
  return jobs;
}

const LiveJobs& live_jobs() {
  static const MastersJobs instance;
  return instance;
}

}  // namespace cc::schedulers::gridengine
