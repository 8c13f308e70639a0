// What a command really starts, behind env, taskset, numactl and their kind.
#pragma once

#include "lib/process/process.hpp"

namespace cc {

struct EnvironmentChange {
  bool cleared = false;
  Strings unset;
  Variables set;
  std::string directory;
};

// What can be done about a wrapper with its options.
enum class WrapperUse {
  unknown,   // it may write files or act on other processes, so it is never run
  followed,  // env and sh -c, whose effect is worked out instead
  tried,     // it is run on harmless_program, to see whether it works
  shaping,   // it is tried too, and it changes the CPUs, memory or limits that a launch gets
};

struct WrapperStep {
  Strings words;  // up to the command that it starts
  WrapperUse use = WrapperUse::unknown;
};

constexpr const char* harmless_program = "/bin/true";

// What the wrapper says if it fails, and "" if it works. Nothing if it may not be run.
std::optional<std::string> try_wrapper(const WrapperStep& step);

// Whether it is taskset, or numactl with an option for CPUs.
bool chooses_cpus(const WrapperStep& step);
// The CPUs that a program would get behind these wrappers, as in "0-3,8"; "" if they may not be run.
std::string cpus_behind(const std::vector<WrapperStep>& steps);

struct Invocation {
  Strings wrappers;  // as written, the outermost first
  EnvironmentChange environment;
  Strings command;               // what they start; empty if they start nothing
  std::string shell;             // a shell among the wrappers, whose rc files may change the environment
  bool is_tail_of_words = true;  // the command was not cut out of a quoted word
  std::vector<WrapperStep> steps = {};  // by wrapper
};

// Pure. A wrapper whose arguments cannot be followed is taken to be the command.
Invocation look_through_wrappers(const Strings& words);

bool is_shell(std::string_view program);
bool is_assignment(std::string_view word);

// Changes this process. Returns false if the directory cannot be entered.
bool apply(const EnvironmentChange& change);
Variables whole_environment();

// Changes this process until the object is destroyed. Throws Error if the directory cannot be entered.
class ChangedEnvironment {
 public:
  explicit ChangedEnvironment(const EnvironmentChange& change);
  ChangedEnvironment(const ChangedEnvironment&) = delete;
  ChangedEnvironment& operator=(const ChangedEnvironment&) = delete;
  ~ChangedEnvironment();

 private:
  std::vector<char*> original_;
  Fd directory_;
};

}  // namespace cc
