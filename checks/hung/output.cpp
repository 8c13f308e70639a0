// What the launcher has printed, if that went to a file. A pipe or a terminal is never read.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "hung/host.hpp"
#include "lib/program/output.hpp"
#include "lib/slurm/variables.hpp"
#include "lib/waiting/socket_table.hpp"

namespace cc::checks::hung {
namespace {

// Whole lines from the end of the file.
std::string end_of(const std::string& path, off_t size) {
  constexpr off_t most_bytes = 64 << 10;
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes(std::min(size, most_bytes), '\0');
  bytes.resize(std::max<ssize_t>(0, pread(file.get(), bytes.data(), bytes.size(), size - std::ssize(bytes))));
  return size > most_bytes ? after(bytes, "\n") : bytes;
}

// Such values are in many a message, and a snapshot has them anyway.
bool names_place_or_user(const std::string& name) {
  return one_of(name, {"HOME", "PWD", "OLDPWD", "USER", "LOGNAME", "HOSTNAME", "_"}) || names_slurm_job(name);
}

// A short value such as "normal" is hidden only where it is a word by itself.
std::string hide_value(std::string words, const std::string& secret) {
  constexpr std::size_t longest_word = 12;
  constexpr std::string_view mark = "HIDDEN";
  const auto is_in_word = [&](std::size_t at) {
    return at < words.size() && std::isalnum(static_cast<unsigned char>(words[at])) != 0;
  };
  for (std::size_t at = words.find(secret); at != std::string::npos; at = words.find(secret, at)) {
    const bool is_hidden =
        secret.size() > longest_word || !(is_in_word(at - 1) || is_in_word(at + secret.size()));
    if (is_hidden) words.replace(at, secret.size(), mark);
    at += is_hidden ? mark.size() : 1;
  }
  return words;
}

}  // namespace

std::string hide_values(std::string words, const Variables& variables, const Strings& public_variables) {
  constexpr std::size_t shortest_secret = 6;  // a shorter value is in many a sentence by chance
  Strings secrets;
  for (const auto& [name, value] : variables)
    if (!has(public_variables, name) && !names_place_or_user(name)) append(secrets, split(value, "\n"));
  // A value may be part of a longer one.
  std::ranges::sort(secrets, std::greater(), &std::string::size);
  for (const auto& secret : secrets)
    if (secret.size() >= shortest_secret) words = hide_value(words, secret);
  return words;
}

LauncherOutput read_launcher_output(const OutputQuestion& question, OperationContext& /*context*/) {
  const auto launcher = read_process(question.job.process);
  if (!launcher || launcher->started != question.job.started) return {};
  const std::string stream = launcher->file("fd/2");
  struct stat status {};
  if (stat(stream.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  const std::string printed =
      hide_values(end_of(stream, status.st_size), launcher->environment(), question.public_variables);
  return {target_of_descriptor(launcher->id, "2"), decisive_lines(printed, LastWords::do_not_count)};
}

}  // namespace cc::checks::hung
