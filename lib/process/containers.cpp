// Reading a container runtime's words, and writing them back.
#include "lib/process/containers.hpp"

#include "lib/process/runtime_options.hpp"

namespace cc {
namespace {

std::optional<Runtime> runtime_named(std::string_view word) {
  const std::string name = base_name(word);
  if (one_of(name, {"apptainer", "singularity"})) return Runtime::apptainer;
  if (name == "ch-run") return Runtime::charliecloud;
  if (name == "bwrap") return Runtime::bubblewrap;
  return std::nullopt;
}

std::optional<std::size_t> count_of_values(const std::array<const char*, 3>& lists, const std::string& name) {
  for (std::size_t count = 0; count < lists.size(); ++count)
    if (has(split(lists[count]), name)) return count;
  return std::nullopt;
}

class CallReader {
 public:
  CallReader(Runtime runtime, const Strings& words)
      : call_{.runtime = runtime, .words = words, .options_end = 1} {}

  ContainerCall read() {
    const bool is_understood = call_.runtime == Runtime::apptainer      ? read_apptainer()
                               : call_.runtime == Runtime::charliecloud ? read_charliecloud()
                                                                        : read_bubblewrap();
    if (is_understood && at_ < call_.words.size()) call_.command_at = at_;
    if (call_.command_at == 0) object("no program follows the image");
    return call_;
  }

 private:
  bool read_apptainer() {
    if (!read_options(runtime_options::apptainer) || at_ == call_.words.size()) return false;
    const std::string verb = call_.words[at_++];
    call_.options_end = at_;
    call_.starts_runscript = verb == "run";
    if (verb != "exec") {
      object(
          verb == "run" ? "run starts the image's runscript" : "only exec is known to start just the program",
          text("write {} exec IMAGE PROGRAM", base_name(call_.words.front())));
    }
    if (!one_of(verb, {"exec", "run"}) || !read_options(runtime_options::apptainer) || !read_image())
      return false;
    if (call_.image_path().empty() && !call_.image.starts_with("instance://"))
      object(
          "the image would be pulled or converted",
          text("make a file of it first, with {} pull, and name that file", base_name(call_.words.front())));
    for (const RuntimeOption& option : call_.options)
      object(objection_to_apptainer_option(option.name, join(option.values, "")),
             option.name == "--overlay" ? "add :ro to the overlay's name" : "");
    return true;
  }

  // ch-run takes options from anywhere before --, even from among the program's arguments.
  bool read_charliecloud() {
    if (!read_options(runtime_options::charliecloud)) return false;
    bool has_dashes = skip_dashes();
    if (!read_image() || (!has_dashes && !read_options(runtime_options::charliecloud))) return false;
    has_dashes = has_dashes || skip_dashes();
    for (std::size_t later = at_; later < call_.words.size() && !has_dashes; ++later)
      if (call_.words[later].starts_with("-"))
        object("ch-run would take the program's options for its own", "write -- before the program");
    return true;
  }

  bool read_bubblewrap() {
    if (!read_options(runtime_options::bubblewrap)) return false;
    skip_dashes();
    for (const RuntimeOption& option : call_.options)
      if (contains(option.name, "bind") && option.values.back() == "/" && option.values.front() != "/")
        call_.image = option.values.front();
    return true;
  }

  bool read_image() {
    if (at_ < call_.words.size()) call_.image = call_.words[at_++];
    return !call_.image.empty();
  }

  bool skip_dashes() {
    const bool has_dashes = at_ < call_.words.size() && call_.words[at_] == "--";
    at_ += has_dashes ? 1 : 0;
    return has_dashes;
  }

  // Returns false at an option that is not known, after which no word has a sure meaning.
  bool read_options(const runtime_options::Table& table) {
    while (at_ < call_.words.size() && call_.words[at_].starts_with("-") && call_.words[at_] != "--") {
      const std::size_t first = at_++;
      const std::string& word = call_.words[first];
      const Strings attached = contains(word, "=") ? Strings{after(word, "=")} : Strings{};
      if (word.starts_with("--") ? !take(table, {before(word, "="), attached, first})
                                 : !take_letters(table, first))
        return false;
      call_.options_end = at_;
    }
    return true;
  }

  // As in -ec and -eB/data.
  bool take_letters(const runtime_options::Table& table, std::size_t first) {
    const std::string& word = call_.words[first];
    for (std::size_t letter = 1; letter < word.size(); ++letter) {
      const std::string written{'-', word[letter]};
      const std::string name = before(after(text(" {}", table.short_names), text(" {}=", written)), " ");
      const std::string rest = word.substr(letter + 1);
      const bool rest_is_value = !rest.empty() && values_taken_by(table, name) > 0;
      if (rest_is_value) return take(table, {name, {rest.substr(rest.starts_with("=") ? 1 : 0)}, first});
      if (!take(table, {name.empty() ? written : name, {}, first})) return false;
    }
    return true;
  }

  static std::optional<std::size_t> values_taken_by(const runtime_options::Table& table,
                                                    const std::string& name) {
    const auto count = count_of_values(table.harmless, name);
    return count ? count : count_of_values(table.harmful, name);
  }

  bool take(const runtime_options::Table& table, RuntimeOption option) {
    const auto count = values_taken_by(table, option.name);
    if (!count) object(text("{} is not known to be harmless", shorten(option.name, 40)));
    while (option.values.size() < count && at_ < call_.words.size())
      option.values.push_back(call_.words[at_++]);
    if (!count || option.values.size() < count) return false;
    if (one_of(option.name, {"--writable", "--write"}))
      object(option.name + " may change the image", "leave that option out");
    if (count_of_values(table.harmful, option.name))
      object(option.name + " may change files, run a command or join another job");
    call_.options.push_back(std::move(option));
    return true;
  }

  // Keeps the first objection.
  void object(const std::string& objection, const std::string& instead = "") {
    if (!call_.objection.empty() || objection.empty()) return;
    call_.objection = objection;
    call_.instead = instead;
  }

  ContainerCall call_;
  std::size_t at_ = 1;
};

// The words up to the end of the options, less the dropped ones.
Strings words_without(const ContainerCall& call, const Strings& dropped) {
  std::vector<Strings> replacements;
  for (std::size_t at = 0; at < call.options_end; ++at) replacements.push_back({call.words[at]});
  for (const RuntimeOption& option : call.options) {
    if (!has(dropped, option.name)) continue;
    const std::string& word = call.words[option.at];
    replacements[option.at].clear();
    const bool has_value_apart = !option.values.empty() && !word.ends_with(option.values.front());
    if (has_value_apart) replacements[option.at + 1].clear();
    // The other letters of the word stay, by their long names.
    for (const RuntimeOption& other : call.options) {
      if (other.at != option.at || has(dropped, other.name)) continue;
      replacements[option.at].push_back(other.name);
      if (!other.values.empty() && word.ends_with(other.values.front()))
        append(replacements[option.at], other.values);
    }
  }
  Strings words;
  for (const Strings& replacement : replacements) append(words, replacement);
  return words;
}

}  // namespace

std::string ContainerCall::image_path() const {
  const bool is_stored_name = runtime == Runtime::charliecloud && !contains(image, "/");
  const bool is_address =
      runtime == Runtime::apptainer && contains(image, ":") && !starts_with_any(image, {"/", "./", "../"});
  return is_stored_name || is_address ? "" : image;
}

std::optional<ContainerCall> read_container_call(const Strings& words) {
  const auto runtime = words.empty() ? std::nullopt : runtime_named(words.front());
  if (!runtime) return std::nullopt;
  return CallReader(*runtime, words).read();
}

bool is_container_runtime(std::string_view program) {
  return runtime_named(program) || one_of(base_name(program), {"docker", "podman", "podman-hpc", "shifter",
                                                               "enroot", "sarus", "udocker"});
}

Strings with_runtime_change(const Strings& words, const RuntimeChange& change) {
  for (auto word = words.begin(); word != words.end() && !change.empty(); ++word) {
    const auto call = runtime_named(*word) ? read_container_call({word, words.end()}) : std::nullopt;
    if (!call) continue;
    Strings changed(words.begin(), word);
    append(changed, words_without(*call, change.dropped));
    append(changed, change.added);
    changed.insert(changed.end(), word + static_cast<long>(call->options_end), words.end());
    return changed;
  }
  return words;
}

}  // namespace cc
