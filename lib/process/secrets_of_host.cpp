// Where a host has values that a process of the launch may have printed.
#include <unistd.h>

#include "lib/process/invocation.hpp"
#include "lib/process/process_table.hpp"
#include "lib/process/secrets.hpp"

namespace cc {
namespace {

// The files that a word may mean, when a script in `folder` or the line has it.
Strings meanings_of(const std::string& word, const std::string& folder, const std::string& directory) {
  const std::string file = replace_all(replace_all(word, "${HOME}", "~"), "$HOME", "~");
  const std::string known = contains(file, "$") ? base_name(file) : file;
  if (starts_with_any(known, {"/", "~"})) return {expand_home(known)};
  Strings files{folder + "/" + known, directory + "/" + known};
  if (const auto found = Root().which(known, search_path())) files.push_back(*found);
  return files;
}

// As in ". env.sh" and "source $(dirname $0)/env.sh".
Strings words_sourced_by(const std::string& content) {
  Strings sourced;
  for (const auto& command : split(join(split(content, "\"'"), ""), "\r\n;&|")) {
    const Strings words = split(command);
    const auto verb = std::ranges::find_if(words, [](const auto& word) {
      return one_of(word, {".", "source"});
    });
    if (verb != words.end()) sourced.insert(sourced.end(), verb + 1, words.end());
  }
  return sourced;
}

// A wrapper that fails has never shown the stand-in what it sets. A child reads the files, since one may
// lie on a mount that hangs.
std::string text_of_scripts(const SecretsQuestion& question) {
  constexpr std::size_t largest_script = 64U << 10U, most_paths = 300;
  const auto print_all = [&] {
    Strings paths;
    const auto add = [&](const Strings& words, const std::string& folder) {
      for (const auto& word : words)
        for (const auto& file : meanings_of(word, folder, question.directory)) add_once(paths, file);
    };
    add(question.scripts, question.directory);
    for (std::size_t next = 0; next < std::min(paths.size(), most_paths); ++next) {
      const std::string content = Root().read(paths[next], largest_script).value_or("");
      if (content.size() == largest_script || contains(content, {"\0", 1})) continue;
      write_all(STDOUT_FILENO, content + "\n");
      add(words_sourced_by(content), dir_name(paths[next]));
    }
    return 0;
  };
  return question.scripts.empty() ? "" : run({.argv = {}, .body = print_all}, 1s).out;
}

}  // namespace

FoundSecrets find_secrets_of_this_host(const SecretsQuestion& question) {
  Secrets secrets(question.public_words);
  secrets.learn_environment(whole_environment());
  const std::string scripts = text_of_scripts(question);
  secrets.learn_script(scripts);
  secrets.learn_from_messages(scripts, question.texts);
  for (const ProcessEntry& process :
       question.of_all_processes ? list_processes() : std::vector<ProcessEntry>{})
    if (process.is_wholly_ours()) secrets.learn_environment(process.environment());
  return {secrets.found_in(question.texts)};
}

}  // namespace cc
