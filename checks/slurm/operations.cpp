// Slurm's own commands ask the daemons. No credential leaves the host, since snapshots get passed around.
#include "lib/base/gpus.hpp"
#include "lib/process/process_table.hpp"
#include "slurm/facts.hpp"

namespace cc::checks::slurm {
namespace {

std::string last_words_of(const std::string& command, const Output& output) {
  if (!output.status) return command + " did not answer";
  const Strings lines = split(output.err.empty() ? output.out : output.err, "\n");
  return shorten(text("{}: {}", command, lines.empty() ? "it failed" : lines.back()), 200);
}

bool sees_slurmd() {
  return any_in(list_processes(),
                [](const ProcessEntry& one) { return one.name == "slurmd" && !one.has_ended; });
}

std::string problem_of_munge(const std::string& program, Millis limit) {
  Output signing = run({{program, "--no-input"}}, limit);
  signing.out.clear();  // the credential
  return signing.ok() ? "" : last_words_of("munge", signing);
}

// Slurm can run without munge, though it is installed. Its slurmd then answers all the same.
Munge look_at_munge(const NoArguments& /*none*/, OperationContext& context) {
  const auto program = Root().which("munge", search_path_of_tools());
  if (!program) return {};
  Munge munge{true, sees_slurmd(), problem_of_munge(*program, context.limit / 3)};
  if (munge.is_needed && !munge.problem.empty())
    munge.is_needed = !contains(run({{"scontrol", "show", "slurmd"}}, context.limit / 3).out, "Slurmd PID");
  return munge;
}

Services ask_daemons(const SearchPath& head, OperationContext& context) {
  const std::string path = search_path_of_tools() + ":" + head.path;
  const auto deadline = Clock::now() + context.limit - 300ms;
  const auto time_left = [&] { return Millis(millis_until(deadline)); };
  // Slurm can run without munge, so munge is blamed only if Slurm fails too.
  const auto munge = Root().which("munge", path);
  const std::string of_munge = munge ? problem_of_munge(*munge, time_left() / 3) : "";
  const auto failure = [&](Obstacle obstacle, const std::string& said) {
    return of_munge.empty() ? Services{obstacle, said} : Services{Obstacle::munge, of_munge};
  };
  const auto scontrol = Root().which("scontrol", path);
  if (!scontrol) return {Obstacle::unknown, "scontrol is not on the PATH"};
  // The list of processes proves nothing, since a login or a job may have a PID namespace of its own.
  const Output daemon = run({{*scontrol, "show", "slurmd"}}, time_left() / 2);
  if (!contains(daemon.out, "Slurmd PID"))
    return failure(Obstacle::slurmd,
                   sees_slurmd() ? last_words_of("scontrol show slurmd", daemon) : "no slurmd is running");
  Output ping = run({{*scontrol, "ping"}}, time_left());
  if (contains(ping.out, " UP")) return {};
  ping.out = before(ping.out, "\n");
  return failure(Obstacle::controller, last_words_of("scontrol ping", ping));
}

Hardware look_at_hardware(const NoArguments& /*none*/, OperationContext& /*context*/) {
  const auto gpus = static_cast<int>(gpus_in(Root()).models.size());
  return {memory_kib("MemTotal") / 1024, gpus + further_gpu_slices(Root()),
          gpus == 0 && has_gpu_on_bus(Root())};
}

}  // namespace

Implementations operations() {
  return {implement(ask_services, ask_daemons), implement(try_munge, look_at_munge),
          implement(count_hardware, look_at_hardware)};
}

}  // namespace cc::checks::slurm
