#include "redact/harmless_words.hpp"

#include <csignal>
#include <cstring>

#include "clustercheck/starter.hpp"
#include "lib/process/runtime_options.hpp"

namespace cc {
namespace {

constexpr const char* words_of_messages =
    "a abort aborted after agent all an and answer any are as at authentication banner be been before by "
    "call cannot changed closed command connect could crashed daemon deadline did does down during ended "
    "error exchange exec executable exit exited failed fails fatal finds finish first for found from "
    "gssapi had has have hidden host hostbased hostname identification in interactive is it job keyboard "
    "kex key known launch launcher left libraries library line loaded login logins mic module mpi mpiexec "
    "mpirun name names no node none not of on or out password path probe program publickey python rank "
    "ranks read remote resolve responding s service set since slurm srun ssh start started starting "
    "status step still stopped task that the there this to unable unknown verification was were while "
    "with within without";
// Those that launchers' options take, and the commands that stand before a program.
constexpr const char* words_of_lines =
    "apptainer bash bwrap ch core env hwthread nice numa numactl package pe pmi2 pmix ppr python3 run "
    "self sh rsh singularity slot socket taskset tcp time timeout";

// Runs of letters and digits, in lower case. A byte outside ASCII counts as a letter.
Strings tokens_of(std::string_view words) {
  std::string plain = lower(words);
  for (char& letter : plain)
    if (const auto byte = static_cast<unsigned char>(letter); byte < 0x80 && std::isalnum(byte) == 0)
      letter = ' ';
  return split(plain);
}

}  // namespace

HarmlessWords::HarmlessWords() {
  learn(words_of_messages);
  learn(words_of_lines);
  for (int number = 1; number <= EHWPOISON; ++number) learn(std::strerror(number));
  for (int number = 1; number <= SIGSYS; ++number) learn(strsignal(number));
  for (const StarterKind& starter : all_starters())
    for (const LaunchOption& option : starter.grammar.options) learn(option.names);
  for (const auto& table :
       {runtime_options::apptainer, runtime_options::charliecloud, runtime_options::bubblewrap})
    for (const char* options : table.harmless) learn(options);
}

void HarmlessWords::learn(std::string_view words) {
  for (auto& token : tokens_of(words)) words_.insert(std::move(token));
}

// A port, a status and a count may stay, but not a long number, nor a key that is written in short groups.
bool HarmlessWords::vouches_for(std::string_view words) const {
  constexpr std::size_t most_digits = 5;
  std::size_t digits = 0;
  for (const auto& token : tokens_of(words)) {
    if (words_.contains(token)) continue;
    if (!all_in(token, is_digit)) return false;
    digits += token.size();
  }
  return digits <= most_digits;
}

}  // namespace cc
