#include "lib/program/deaths.hpp"

#include <csignal>
#include <cstring>

namespace cc {
namespace {

std::string word_after(std::string_view line, std::string_view mark) {
  const Strings words = split(after(line, mark), " ,.:-");
  return words.empty() ? "" : words.front();
}

std::optional<int> number_after(std::string_view line, std::string_view mark) {
  const auto number = to_integer(word_after(line, mark));
  return number && *number <= std::numeric_limits<int>::max() ? std::optional<int>(*number) : std::nullopt;
}

int signal_described_as(std::string_view words) {
  for (int signal = 1; signal < SIGSYS + 1; ++signal)
    if (words == strsignal(signal)) return signal;
  return 0;
}

// As in "srun: error: node2: task 1: Killed" and "srun: error: node3: tasks 2-3: Exited with exit code 127".
std::optional<Death> death_under_srun(const std::string& line) {
  const std::string rest = after(line, "srun: error: ");
  const std::string tasks = after(rest, ": task");
  const std::string how = before(after(tasks, ": "), " (core dumped)");
  const Death death{.signal = how == "Out Of Memory" ? SIGKILL : signal_described_as(how),
                    .status = number_after(how, "exit code ").value_or(0),
                    .rank = number_after(tasks, " "),
                    .host = before(rest, ":"),
                    .is_out_of_memory = how == "Out Of Memory"};
  return death.rank && (death.signal != 0 || death.status != 0) ? std::optional(death) : std::nullopt;
}

// As in "mpirun noticed that process rank 2 with PID 18 on node node2 exited on signal 11 (...)", which Open
// MPI 5 breaks into lines.
std::optional<Death> death_under_open_mpi(const std::string& words) {
  const std::string sentence = before(after(words, "noticed that process "), "(");
  if (const auto signal = number_after(sentence, "on signal "))
    return Death{.signal = *signal,
                 .rank = number_after(sentence, "rank "),
                 .host = before(after(sentence, "on node "), " ")};
  if (const auto rank = number_after(words, "MPI_ABORT was invoked on rank "))
    return Death{
        .status =
            number_after(words, "with errorcode ").value_or(number_after(words, "Errorcode: ").value_or(0)),
        .rank = rank};
  // The process's name ends with its rank, as in [[31,1],2] or [prterun-head-9@1,2].
  const std::string name =
      before(after(after(words, "The first process to do so was:"), "Process name: "), " ");
  if (name.empty()) return std::nullopt;
  return Death{.status = number_after(after(words, name), "Exit code:").value_or(0),
               .rank = number_after(before(name.substr(name.rfind(',') + 1), "]"), "")};
}

// Hydra frames one report for each host, and Intel MPI one for each rank, also for those that it has killed.
std::optional<Death> death_under_hydra(const std::string& words) {
  constexpr std::string_view title = "BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES";
  constexpr int shell_offset = 128;
  std::vector<Death> deaths;
  for (auto at = words.find(title); at != std::string::npos; at = words.find(title, at + 1)) {
    const std::string report = before(std::string_view(words).substr(at + title.size()), "==");
    const int code =
        number_after(report, contains(report, "EXIT CODE") ? "EXIT CODE: " : "EXIT STATUS: ").value_or(0);
    const int signal = number_after(report, "KILLED BY SIGNAL: ").value_or(0);
    const bool is_signal = code > shell_offset || (code > 0 && code == number_after(words, "(signal "));
    deaths.push_back({.signal = is_signal ? code % shell_offset : signal,
                      .status = is_signal ? 0 : code,
                      .rank = number_after(report, "RANK "),
                      .host = before(after(report, "RUNNING AT "), " ")});
  }
  if (deaths.empty()) return std::nullopt;
  const auto first = std::ranges::find_if(deaths, [](const Death& death) { return death.signal != SIGKILL; });
  if (first != deaths.end()) return *first;
  return deaths.size() == 1 ? deaths.front() : Death{.signal = SIGKILL};
}

}  // namespace

std::optional<Death> death_in(std::string_view output) {
  const std::string words = join(split(output), " ");
  std::optional<Death> death = death_under_open_mpi(words);
  if (!death) death = death_under_hydra(words);
  for (const auto& line : split(output, "\r\n"))
    if (!death) death = death_under_srun(line);
  if (death)
    death->is_out_of_memory |=
        contains_any(words, {"oom-kill event", "oom_kill event", "exceeded memory limit"});
  return death;
}

std::string describe_death(const Death& death) {
  if (death.is_out_of_memory) return "was killed for lack of memory";
  if (death.signal != 0)
    return text("was killed by signal {} ({})", death.signal, lower(strsignal(death.signal)));
  return text("exited with status {}", death.status);
}

std::string describe_end(const JobEnd& end, const std::string& host) {
  const Death& death = end.death;
  const bool is_of_launcher = end.witness == JobEnd::Witness::own_signal;
  const std::string who = is_of_launcher ? "the launcher"
                          : death.rank   ? text("rank {}", *death.rank)
                          : end.witness == JobEnd::Witness::status && death.signal == 0 ? "the job"
                                                                                        : "a rank";
  return text("{}{} {}", who, host.empty() ? "" : " on " + host, describe_death(death));
}

}  // namespace cc
