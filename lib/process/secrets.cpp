#include "lib/process/secrets.hpp"

#include "lib/base/files.hpp"

namespace cc {
namespace {

// A shorter value is in many a sentence by chance.
constexpr std::size_t shortest_value = 4, shortest_of_environment = 6;
// A value such as "normal" is hidden only where it is a word by itself.
constexpr std::size_t longest_word = 12;
constexpr std::string_view mark_of_cut = "...";

bool is_letter_or_digit(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0; }
bool is_part_of_name(char letter) { return is_letter_or_digit(letter) || letter == '_'; }

// Slurm's variables for the job's number and nodes are in many of its messages.
bool names_place_or_job(const std::string& name) {
  return one_of(name, {"HOME", "PWD", "OLDPWD", "USER", "LOGNAME", "HOSTNAME", "_", "SLURMD_NODENAME",
                       "SLURM_NODELIST", "SLURM_JOB_NODELIST", "SLURM_TOPOLOGY_ADDR", "SLURM_JOB_USER",
                       "SLURM_JOB_ID", "SLURM_JOBID", "SLURM_JOB_NAME"}) ||
         name.starts_with("BASH_FUNC_");
}

// A quotation may have been shortened in the middle of the secret. Returns how much of it is at `at`.
std::size_t length_at(std::string_view words, std::size_t at, const Secret& secret) {
  const std::string_view rest = words.substr(at);
  if (rest.starts_with(secret.value)) {
    const std::size_t end = at + secret.value.size();
    const bool is_in_word = (at > 0 && is_letter_or_digit(words[at - 1])) ||
                            (end < words.size() && is_letter_or_digit(words[end]));
    const std::size_t longest = secret.is_credential ? shortest_of_environment : longest_word;
    return is_in_word && secret.value.size() <= longest ? 0 : secret.value.size();
  }
  const std::size_t kept = rest.find(mark_of_cut);
  return kept != std::string_view::npos && kept >= shortest_value &&
                 secret.value.starts_with(rest.substr(0, kept))
             ? kept
             : 0;
}

using Stretch = std::pair<std::size_t, std::size_t>;  // its start and its length

std::vector<Stretch> stretches_of(const Secret& secret, std::string_view words) {
  const std::string_view start = std::string_view(secret.value).substr(0, shortest_value);
  std::vector<Stretch> found;
  for (auto at = words.find(start); at != std::string_view::npos; at = words.find(start, at + 1))
    if (const std::size_t length = length_at(words, at, secret); length > 0) found.emplace_back(at, length);
  return found;
}

// Secrets may overlap, so all are found before any is replaced.
std::string without_stretches(const std::string& words, std::vector<Stretch> stretches) {
  std::ranges::sort(stretches);
  std::string result;
  std::size_t done = 0;
  for (const auto& [start, length] : stretches) {
    if (start >= done) result += words.substr(done, start - done) + hidden_word;
    done = std::max(done, start + length);
  }
  return result + words.substr(done);
}

std::size_t end_of_value(std::string_view words, std::size_t at, std::string_view ends) {
  for (; at < words.size() && ends.find(words[at]) == std::string_view::npos; ++at)
    if (words[at] == '\\') ++at;
  return std::min(at, words.size());
}

// What is a secret by its form: the value of a credential, and the password in https://ann:PASSWORD@host.
std::string hide_by_form(const std::string& words) {
  std::vector<Stretch> passwords;
  for (auto at = words.find("://"); at != std::string::npos; at = words.find("://", at + 1)) {
    const std::string server = words.substr(at + 3, end_of_value(words, at + 3, " /") - at - 3);
    if (const auto colon = server.find(':'), end = server.rfind('@'); colon < end && end != std::string::npos)
      passwords.emplace_back(at + 4 + colon, end - colon - 1);
  }
  return hide_assignments(without_stretches(words, passwords), names_credential);
}

// The text that has `opening` before it and `closing` after it, or else the end of the words.
std::string text_between(const std::string& words, const std::string& opening, const std::string& closing) {
  const std::string rest = after(words, opening);
  return std::string(trim(closing.empty() ? rest : before(rest, closing)));
}

}  // namespace

bool names_credential(std::string_view variable) {
  const Strings parts = split(lower(variable), "_");
  return any_in(parts, [&](const std::string& part) {
    return one_of(part, {"key", "pass", "sshpass", "auth", "jwt", "cookie"}) ||
           (part == "pwd" && parts.size() > 1) || part.ends_with("token") ||
           contains_any(part, {"secret", "passw", "passphrase", "apikey", "credential"});
  });
}

std::vector<Assignment> assignments_in(std::string_view words) {
  std::vector<Assignment> found;
  for (auto sign = words.find('='); sign != std::string_view::npos; sign = words.find('=', sign + 1)) {
    std::size_t start = sign;
    while (start > 0 && is_part_of_name(words[start - 1])) --start;
    const bool is_option = start > 0 && words[start - 1] == '-';
    if (start == sign || is_option || sign + 1 == words.size()) continue;
    const bool is_quoted = contains("\"'", words.substr(sign + 1, 1));
    const std::size_t value_at = sign + (is_quoted ? 2 : 1);
    const std::size_t end =
        end_of_value(words, value_at, is_quoted ? words.substr(sign + 1, 1) : " \t\r\n;\"'");
    found.push_back({std::string(words.substr(start, sign - start)),
                     std::string(words.substr(value_at, end - value_at)), value_at});
  }
  return found;
}

std::string hide_assignments(const std::string& words,
                             const std::function<bool(const std::string&)>& is_picked) {
  std::vector<Stretch> stretches;
  for (const Assignment& assignment : assignments_in(words))
    if (is_picked(assignment.name) && !assignment.value.empty() && !assignment.value.starts_with("$"))
      stretches.emplace_back(assignment.value_at, assignment.value.size());
  return without_stretches(words, stretches);
}

// Quotations are single lines, with single blanks.
void Secrets::learn(const Secret& secret) {
  for (const auto& line : split(secret.value, "\r\n"))
    for (const std::string& value : {line, join(split(line), " ")})
      if (value.size() >= shortest_value && value != hidden_word && !public_words_.contains(value))
        secrets_.insert({value, secret.is_credential});
}

void Secrets::learn_variable(const std::string& name, const std::string& value) {
  // Only the root folder is listed, since any other may hang.
  if (top_folders_.empty()) top_folders_ = Root().list("/");
  const bool is_folder_or_file = value.starts_with("/") && has(top_folders_, before(value.substr(1), "/"));
  const bool is_credential = names_credential(name);
  if (public_words_.contains(name) || names_place_or_job(name) || is_folder_or_file) return;
  if (is_credential || value.size() >= shortest_of_environment) learn({value, is_credential});
}

void Secrets::learn_environment(const Variables& variables) {
  for (const auto& [name, value] : variables) learn_variable(name, value);
}

// A script's other variables may well hold its messages.
void Secrets::learn_script(std::string_view content) {
  constexpr std::string_view keyword = "export ";
  std::set<std::string_view> exported;
  for (auto at = content.find(keyword); at != content.npos; at = content.find(keyword, at + 1)) {
    const std::string_view rest = content.substr(at + keyword.size());
    exported.insert(rest.substr(0, std::ranges::find_if_not(rest, is_part_of_name) - rest.begin()));
  }
  for (const auto& line : split(content, "\r\n"))
    for (const Assignment& assignment : assignments_in(line))
      if (names_credential(assignment.name) || exported.contains(assignment.name) ||
          (trim(line).starts_with(assignment.name) && lower(assignment.name) != assignment.name &&
           !contains(assignment.value, " ")))
        learn_variable(assignment.name, assignment.value);
}

void Secrets::learn_from_messages(std::string_view script, const Strings& texts) {
  constexpr std::size_t shortest_opening = 4;
  constexpr const char* ends_of_literal = "\"'$`\\\n{}()<>;";
  for (auto sign = script.find('$', 1); sign != std::string_view::npos; sign = script.find('$', sign + 1)) {
    const std::size_t start = script.find_last_of(ends_of_literal, sign - 1) + 1;
    std::string opening(script.substr(start, sign - start));
    if (contains(opening, "echo ")) opening = after(opening, "echo ");
    const bool has_braces = script.substr(sign).starts_with("${");
    const std::string_view rest = script.substr(sign + (has_braces ? 2 : 1), 200);
    const std::string name(rest.begin(), std::ranges::find_if_not(rest, is_part_of_name));
    const std::string_view next = rest.substr(has_braces ? rest.find('}') + 1 : name.size());
    const std::string closing(trim(next.substr(0, next.find_first_of(ends_of_literal))));
    if (opening.size() < shortest_opening || (lower(name) == name && !names_credential(name))) continue;
    for (const auto& words : texts)
      if (contains(words, opening)) learn_variable(name, text_between(words, opening, closing));
  }
}

std::string Secrets::hide(const std::string& words) const {
  std::vector<Stretch> stretches;
  for (const Secret& secret : secrets_) append(stretches, stretches_of(secret, words));
  return hide_by_form(without_stretches(words, stretches));
}

std::string Secrets::hide_credentials(const std::string& words) const {
  std::vector<Stretch> stretches;
  for (const Secret& secret : secrets_)
    if (secret.is_credential && secret.value.size() >= shortest_of_environment)
      append(stretches, stretches_of(secret, words));
  return hide_by_form(without_stretches(words, stretches));
}

std::vector<Secret> Secrets::found_in(const Strings& texts) const {
  std::set<Secret> found;
  for (const auto& words : texts)
    for (const Secret& secret : secrets_)
      for (const auto& [start, length] : stretches_of(secret, words))
        found.insert({words.substr(start, length), secret.is_credential});
  return {found.begin(), found.end()};
}

}  // namespace cc
