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

Services ask_daemons(const SearchPath& head, OperationContext& context) {
  const std::string path = search_path() + ":" + head.path;
  const auto deadline = Clock::now() + context.limit - 300ms;
  const auto time_left = [&] { return Millis(millis_until(deadline)); };
  // Slurm can run without munge, so munge is blamed only if it is installed and fails.
  const auto munge = Root().which("munge", path);
  Output signing = munge ? run({{*munge, "--no-input"}}, time_left() / 3) : Output{0, false, "", ""};
  signing.out.clear();  // the credential
  const auto failure = [&](Obstacle obstacle, const std::string& said) {
    return signing.ok() ? Services{obstacle, said}
                        : Services{Obstacle::munge, last_words_of("munge", signing)};
  };
  const bool sees_all_processes = read_process(1).has_value();
  const auto is_slurmd = [](const ProcessEntry& one) { return one.name == "slurmd" && !one.has_ended; };
  if (sees_all_processes && !any_in(list_processes(), is_slurmd))
    return {Obstacle::slurmd, "no slurmd is running"};
  const auto scontrol = Root().which("scontrol", path);
  if (!scontrol) return {Obstacle::unknown, "scontrol is not on the PATH"};
  const Output daemon = run({{*scontrol, "show", "slurmd"}}, time_left() / 2);
  if (!contains(daemon.out, "Slurmd PID"))
    return failure(Obstacle::slurmd, last_words_of("scontrol show slurmd", daemon));
  Output ping = run({{*scontrol, "ping"}}, time_left());
  if (contains(ping.out, " UP")) return {};
  ping.out = before(ping.out, "\n");
  return failure(Obstacle::controller, last_words_of("scontrol ping", ping));
}

Hardware look_at_hardware(const NoArguments& /*none*/, OperationContext& /*context*/) {
  const auto gpus = static_cast<int>(gpus_in(Root()).models.size());
  return {memory_kib("MemTotal") / 1024, gpus, gpus == 0 && has_gpu_on_bus(Root())};
}

}  // namespace

Implementations operations() {
  return {implement(ask_services, ask_daemons), implement(count_hardware, look_at_hardware)};
}

}  // namespace cc::checks::slurm
