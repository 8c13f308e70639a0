// Where a host has values that a process of the launch may have printed.
#include <unistd.h>

#include "lib/process/invocation.hpp"
#include "lib/process/process_table.hpp"
#include "lib/process/secrets.hpp"

namespace cc {
namespace {

// As in ". env.sh" and "source ~/env.sh".
Strings files_sourced_by(const std::string& content, const std::string& folder) {
  const Strings words = split(content, " \t\r\n;\"'");
  Strings files;
  for (std::size_t at = 1; at < words.size(); ++at) {
    if (!one_of(words[at - 1], {".", "source"})) continue;
    const std::string file = replace_all(replace_all(words[at], "${HOME}", "~"), "$HOME", "~");
    files.push_back(starts_with_any(file, {"/", "~"}) ? expand_home(file) : folder + "/" + file);
  }
  return files;
}

// A wrapper that fails has never shown the stand-in what it sets. A child reads the files, since one may
// lie on a mount that hangs.
std::string text_of_scripts(Strings paths) {
  constexpr std::size_t largest_script = 64U << 10U, most_scripts = 100;
  const auto print_all = [&] {
    for (std::size_t next = 0; next < std::min(paths.size(), most_scripts); ++next) {
      const std::string content = Root().read(expand_home(paths[next]), largest_script).value_or("");
      if (content.size() == largest_script || contains(content, {"\0", 1})) continue;
      write_all(STDOUT_FILENO, content + "\n");
      for (const auto& file : files_sourced_by(content, dir_name(paths[next]))) add_once(paths, file);
    }
    return 0;
  };
  return paths.empty() ? "" : run({.argv = {}, .body = print_all}, 1s).out;
}

}  // namespace

FoundSecrets find_secrets_of_this_host(const SecretsQuestion& question) {
  Secrets secrets(question.public_words);
  secrets.learn_environment(whole_environment());
  secrets.learn_script(text_of_scripts(question.scripts));
  for (const ProcessEntry& process :
       question.of_all_processes ? list_processes() : std::vector<ProcessEntry>{})
    if (process.is_wholly_ours()) secrets.learn_environment(process.environment());
  return {secrets.found_in(question.texts)};
}

}  // namespace cc
