#include "report/wrap.hpp"

#include "lib/process/invocation.hpp"

namespace cc {
namespace {

struct Word {
  std::string_view gap, letters;  // the blanks before the word, and the word itself
  bool continues_command = false;
  bool starts_command = false;
};

std::size_t columns_of(std::string_view letters) {
  const auto starts_character = [](char c) { return (static_cast<unsigned char>(c) & 0xc0U) != 0x80U; };
  return static_cast<std::size_t>(std::ranges::count_if(letters, starts_character));
}

std::size_t end_of_shell_word(std::string_view line, std::size_t at) {
  for (char quote = 0; at < line.size() && (quote != 0 || line[at] != ' '); ++at) {
    if (line[at] == '\\' && quote != '\'')
      ++at;
    else if (line[at] == quote)
      quote = 0;
    else if (quote == 0 && (line[at] == '\'' || line[at] == '"'))
      quote = line[at];
  }
  return std::min(at, line.size());
}

std::vector<Word> words_of(std::string_view line, std::size_t command_at) {
  std::vector<Word> words;
  for (std::size_t at = 0, start = 0; (start = line.find_first_not_of(' ', at)) != std::string_view::npos;) {
    const std::string_view gap = line.substr(at, start - at);
    // Three blanks set a remark off from the command before it.
    if (gap.size() >= 3 && start > command_at) command_at = no_command;
    at = start >= command_at ? end_of_shell_word(line, start) : std::min(line.find(' ', start), line.size());
    words.push_back({gap, line.substr(start, at - start), start > command_at, start == command_at});
  }
  return words;
}

bool is_command(std::string_view word) {
  return is_assignment(word) || base_name(word).starts_with("mpirun") ||
         base_name(word).starts_with("mpiexec") ||
         one_of(
             word,
             {"[",    "chcpu",       "chmod",    "chsh",        "clustercheck", "cpupower",     "dmidecode",
              "echo", "env",         "eval",     "ssh-add",     "export",       "firewall-cmd", "hostnamectl",
              "ip",   "kill",        "mkdir",    "mount",       "rsync",        "sbatch",       "scontrol",
              "sed",  "srun",        "ssh",      "ssh-copy-id", "ssh-keygen",   "ssh-keyscan",  "systemctl",
              "tc",   "timedatectl", "truncate", "ufw",         "ulimit"});
}

}  // namespace

Strings wrap(std::string_view words, const Margins& margins, std::size_t command_at) {
  if (margins.width == 0) return {std::string(words)};
  constexpr std::string_view continuation = " \\";
  const std::vector<Word> all = words_of(words, command_at);
  Strings lines{""};
  std::size_t column = margins.first;
  for (std::size_t index = 0; index < all.size(); ++index) {
    const Word& word = all[index];
    const bool may_be_continued = index + 1 < all.size() && all[index + 1].continues_command;
    const std::size_t end = column + word.gap.size() + columns_of(word.letters);
    // A command that does not fit behind its introduction gets a line of its own.
    const std::size_t needed = word.starts_command
                                   ? column + word.gap.size() + columns_of(words.substr(command_at))
                                   : end + (may_be_continued ? continuation.size() : 0);
    if (index == 0 || needed <= margins.width) {
      lines.back() += text("{}{}", word.gap, word.letters);
      column = end;
      continue;
    }
    if (word.continues_command) lines.back() += continuation;
    lines.emplace_back(word.letters);
    column = margins.indent + columns_of(word.letters);
  }
  return lines;
}

std::string wrapped(std::string_view words, const Margins& margins, std::size_t command_at) {
  return join(wrap(words, margins, command_at), "\n" + std::string(margins.indent, ' ')) + "\n";
}

std::size_t command_in(std::string_view fix) {
  for (std::size_t at = 0; at != std::string_view::npos;) {
    const std::string_view rest = fix.substr(at);
    // "mount it there" is a sentence.
    if (is_command(before(rest, " ")) && before(after(rest, " "), " ") != "it") return at;
    at = fix.find(": ", at);
    if (at != std::string_view::npos) at += 2;
  }
  return no_command;
}

}  // namespace cc
