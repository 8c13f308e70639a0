// The one place that hides the values of variables in text that clustercheck quotes. Only the values of
// allow-listed variables are ever saved, so any other value is treated as a secret.
#pragma once

#include <set>

#include "lib/base/codec.hpp"

namespace cc {

constexpr const char* hidden_word = "HIDDEN";

// As API_KEY and db_password do.
bool names_credential(std::string_view variable);

// A NAME=VALUE anywhere in a text, as in "export A='b c'; run" or "--export=A=b,C=d".
struct Assignment {
  std::string name, value;  // the value is without its quotes
  std::size_t value_at = 0;
};
std::vector<Assignment> assignments_in(std::string_view words);
// The text with hidden_word for the value of each assignment whose name is picked.
std::string hide_assignments(const std::string& words,
                             const std::function<bool(const std::string&)>& is_picked);

struct Secret {
  std::string value;
  bool is_credential = false;
  CC_FIELDS(value, is_credential)
  auto operator<=>(const Secret&) const = default;
};

class Secrets {
 public:
  // `public_words` are the names of the allow-listed variables, and values that a snapshot has anyway.
  explicit Secrets(const Strings& public_words) : public_words_(public_words.begin(), public_words.end()) {}

  void learn(const Secret& secret);
  // Leaves out those that only name a folder of this host, the user or the job.
  void learn_environment(const Variables& variables);
  // The credentials and exported variables in a script or a file of variables.
  void learn_script(std::string_view content);
  // A script that prints "key $API_KEY" shows where in the texts that value stands, however it was computed.
  void learn_from_messages(std::string_view script, const Strings& texts);

  // For what a process printed.
  std::string hide(const std::string& words) const;
  // For text that is to stay usable, such as a command.
  std::string hide_credentials(const std::string& words) const;
  // Just as far as these texts have them, so that no other secret need leave its host.
  std::vector<Secret> found_in(const Strings& texts) const;

 private:
  void learn_variable(const std::string& name, const std::string& value);

  std::set<std::string> public_words_;
  std::set<Secret> secrets_;
  Strings top_folders_;
};

struct SecretsQuestion {
  Strings texts, public_words;
  Strings scripts;                // as the line names them; some may be no scripts
  std::string directory;          // of the launch
  bool of_all_processes = false;  // of the user's, and not just of the login
  CC_FIELDS(texts, public_words, scripts, directory, of_all_processes)
};
struct FoundSecrets {
  std::vector<Secret> list;
  CC_FIELDS(list)
};
// The parts of the texts that are values of variables on this host.
FoundSecrets find_secrets_of_this_host(const SecretsQuestion& question);

}  // namespace cc
