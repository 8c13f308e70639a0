// Operations: the functions that gather facts on a host, and the tasks that ask for them.
#pragma once

#include "clustercheck/job.hpp"
#include "lib/net/machine.hpp"
#include "lib/process/secrets.hpp"
#include "lib/program/arguments.hpp"
#include "lib/program/library.hpp"
#include "lib/program/program.hpp"

namespace cc {

// Ties an operation's name to its types, for both the head and the probe.
template <class Arguments, class Facts>
struct Operation {
  const char* name;
  // The fixed labels of its tasks, without their numbers, as in "home work". Redaction keeps these, and takes
  // any other label for free text.
  const char* labels = "";
};

struct NoArguments {
  bool unused = false;
  CC_FIELDS(unused)
};

// What an operation gets from the probe.
struct OperationContext {
  Millis limit{};  // an operation that takes longer is killed, and its facts are lost
  // If the operation sets this function, it runs after the answer is sent, until the session ends.
  std::function<void()> afterwards;
  // If set, the process gets SIGTERM and a few seconds instead of SIGKILL, and is not ended between phases.
  bool tidies_up = false;
};

// An operation that touches only the kernel runs in the probe itself. Any other gets a child process.
enum class Blocking { never, maybe };

// The probe's side of an operation. `implement` makes one from a function.
struct Implementation {
  std::string name;
  Blocking blocking;
  std::function<Value(const Value&, OperationContext&)> run;
  // Instead of `run`: acts as main when the probe's first argument is `name`, or when the probe is
  // started through a file whose name begins with `name`. It gets the further arguments; in the second case,
  // that file's path and the path that was executed come first. Returns the exit status.
  int (*main)(const Strings& arguments) = nullptr;
  // Also instead of `run`: what every probe does when it starts, asked or not. It must be quick.
  void (*at_start)() = nullptr;
  Shape (*shape_of_facts)() = shape_of<std::string>;
  const char* labels = "";
};
using Implementations = std::vector<Implementation>;

template <class Arguments, class Facts, class Function>
Implementation implement(Operation<Arguments, Facts> operation, Function function,
                         Blocking blocking = Blocking::maybe) {
  const auto run = [function](const Value& arguments, OperationContext& context) {
    return encode<Facts>(function(decode<Arguments>(arguments), context));
  };
  return {.name = operation.name,
          .blocking = blocking,
          .run = run,
          .shape_of_facts = shape_of<Facts>,
          .labels = operation.labels};
}

// Throws Error unless the value is a well-formed Facts. The type may have a `validate` of its own, and a
// `complete` that fills in the members which the snapshot of an earlier release lacks.
template <class Facts>
Facts decode_facts(const Value& value) {
  auto facts = decode<Facts>(value);
  if constexpr (requires { facts.complete(); }) facts.complete();
  if constexpr (requires { facts.validate(); }) facts.validate();
  return facts;
}

// The name of a result in the evidence. A label keeps several results of one operation apart.
inline std::string result_key(std::string_view operation, std::string_view label) {
  return label.empty() ? std::string(operation) : text("{}/{}", operation, label);
}

// A request to run one operation on some hosts. `task` makes one.
struct Task {
  HostIds hosts;
  std::string operation, key;
  Value arguments;
  void (*validate)(const Value&) = nullptr;
  bool timed = false;        // record when it was asked and answered
  bool is_optional = false;  // a snapshot that lacks this result still counts as complete
  int patience = 1;          // how many times the usual limit the operation gets
};
using Tasks = std::vector<Task>;

template <class Arguments, class Facts>
Task task(Operation<Arguments, Facts> operation, HostIds hosts, const Arguments& arguments = {},
          std::string_view label = "") {
  return {std::move(hosts), operation.name, result_key(operation.name, label), encode(arguments),
          [](const Value& value) { decode_facts<Facts>(value); }};
}

// Where to read files: "" for the running system, or an unpacked image.
struct RootArguments {
  std::string root;
  CC_FIELDS(root)
};

// The collector runs these three before any check.
inline constexpr Operation<NoArguments, Machine> machine_operation{"probe.machine"};
inline constexpr Operation<SettingSources, HostSettings> settings_operation{"probe.settings"};
inline constexpr Operation<LibraryQuestion, Library> library_operation{"probe.library"};
// Ends what earlier operations left running, so that it holds no port that the launch needs.
inline constexpr Operation<NoArguments, NoArguments> dismiss_operation{"probe.dismiss"};

// Asked last, if anything is quoted. The answers are never kept.
inline constexpr Operation<SecretsQuestion, FoundSecrets> secrets_operation{"probe.secrets"};

// A program behind a container runtime or a wrapper, as a rank of the trial saw it on one host.
struct ProgramSighting {
  int program = 0;  // its position in the launch line
  Binary binary;
  Library library;
  std::string obstacle;  // why the rank could not get there; the two above are then empty
  // Of the possible inputs, those that exist there, and those that the line calls an input and that do not.
  std::vector<FilePath> found_inputs = {};
  std::vector<Argument> missing_inputs = {};
  bool has_seen_inputs = false;
  CC_FIELDS(program, binary, library, obstacle, found_inputs, missing_inputs, has_seen_inputs)
};
struct ProgramSightings {
  std::vector<ProgramSighting> programs;
  CC_FIELDS(programs)
};
struct Attempt;
// A trial asks this after the line as it was given, if that has an enclosure. Any check may judge it.
inline constexpr Operation<Attempt, ProgramSightings> sightings_operation{"trial.sightings"};

}  // namespace cc
