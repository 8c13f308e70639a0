// A command that starts a program in a container, as in "apptainer exec --nv app.sif /app/solve".
#pragma once

#include "lib/base/codec.hpp"

namespace cc {

enum class Runtime { apptainer, charliecloud, bubblewrap };  // Singularity takes Apptainer's words

struct RuntimeOption {
  std::string name;  // the long one, as in --bind
  Strings values;
  std::size_t at = 0;  // its first word, which short options may share
};

struct ContainerCall {
  Runtime runtime = Runtime::apptainer;
  Strings words;  // all of them, from the runtime's name on
  std::vector<RuntimeOption> options = {};
  std::string image = {};  // as written; empty if bwrap's root is no folder of its own
  std::size_t options_end = 0;
  std::size_t command_at = 0;  // 0 if it is not known where the command starts
  bool starts_runscript = false;
  std::string objection = {};  // why this form must not be run unasked, as in "the image would be pulled"
  std::string instead = {};    // what to type so that it can be run, if there is such a thing

  bool has_option(std::string_view name) const {
    return any_in(options, [&](const RuntimeOption& option) { return option.name == name; });
  }
  Strings command() const { return {words.begin() + static_cast<long>(command_at), words.end()}; }
  // The image's path. Empty for a running instance, or for a name that the runtime looks up by itself.
  std::string image_path() const;
};

// Pure. Nothing unless the first word has the name of one of these runtimes.
std::optional<ContainerCall> read_container_call(const Strings& words);
// Whether the name is a container runtime's, be it one whose words are understood or not.
bool is_container_runtime(std::string_view program);

// Whether the call's first word leads to that runtime's own program on this host.
bool is_real_runtime(const ContainerCall& call);
// Why Apptainer's option, or the variable that stands for it, must not be used unasked; or "".
std::string objection_to_apptainer_option(const std::string& name, const std::string& value);
// Why the call must not be run on this host, with this process's variables; or "".
std::string objection_to_container(const ContainerCall& call);

struct RuntimeChange {
  Strings dropped;  // options, by their long names
  Strings added;    // words
  CC_FIELDS(dropped, added)
  bool operator==(const RuntimeChange&) const = default;
  bool empty() const { return dropped.empty() && added.empty(); }
};
// The words with the change made to the first container call among them.
Strings with_runtime_change(const Strings& words, const RuntimeChange& change);

}  // namespace cc
