#include "targets.hpp"

#include "clustercheck/starter.hpp"
#include "collect/probe/protocol.hpp"
#include "compare/compare.hpp"
#include "config/config.hpp"
#include "hung/host.hpp"
#include "image/modulefiles.hpp"
#include "job/host_list.hpp"
#include "launchers/line/launch_line.hpp"
#include "lib/base/elf.hpp"
#include "lib/base/host_range.hpp"
#include "lib/base/mounts.hpp"
#include "lib/process/invocation.hpp"
#include "lib/program/loader_setup.hpp"
#include "redact/redaction.hpp"
#include "schedulers/slurm/slurm.hpp"
#include "trial/host/host.hpp"
#include "trial/plan/trial_line.hpp"

namespace cc {
namespace {

void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(promise);
}

void hostfile(std::string_view input) {
  const HostList list = parse_hostfile(input, "hosts", {"first", "second"});
  for (const auto& host : list.hosts()) {
    for (const auto& word : Strings{host.name, host.user})
      require(word.empty() || (shell_quote(word) == word && word[0] != '-'),
              "a name is never an option or shell text");
    require(host.slots.value_or(0) >= 0 && host.slots <= most_slots, "slots stay within the limit");
  }
}

void ranges(std::string_view input) {
  Strings names = expand_hosts(input);
  if (names.size() > 2000) return;
  sort_unique(names);
  for (const Folding folding : {Folding::anywhere, Folding::trailing_only}) {
    Strings again;
    try {
      again = expand_hosts(fold_hosts(names, folding));
    } catch (const Error&) {
      require(false, "a folded list can be read");
    }
    std::sort(again.begin(), again.end());
    require(again == names, "folding and expanding round-trip");
  }
}

void launch_line(std::string_view input) {
  Strings argv{"mpirun"};
  append(argv, split(input, " "));
  for (const StarterKind& kind : all_starters()) {
    Launcher launcher;
    launcher.kind = kind.name;
    try {
      LaunchContext context{[](const std::string& word) { return word.starts_with("./"); },
                            [&](const std::string&) { return std::string(input); }};
      context.named_programs = {"./named"};
      LaunchLine line = parse_launch_line(argv, launcher, context);
      require(corrected_line(line.launch, {}) == shell_join(argv), "a line without cures is unchanged");
      corrected_line(line.launch, {{"hosts", {"-f", "x"}},
                                   {"ranks", {}},
                                   {"container", {}, {}, {{"--cleanenv", "--uid"}, {"--sharens"}}}});
      Job job;
      job.hosts.resize(1);
      job.listed = {head_id};
      job.launcher = launcher;
      job.launch = line.launch;
      given_line(plan_trial(line, {.programs = context.named_programs}, job), job);
      hide_confidential_values(line.launch);
    } catch (const Error&) {
      continue;
    }
  }
}

// Everything that comes from a host.
void protocol(std::string_view input) {
  parse_ssh_log(input, LoginEnd::exited, parse_ssh_setup(input));
  decisive_lines(input);
  death_in(input);
  checks::hung::read_samples(input);
  checks::hung::names_callback(input, {{"head"}, {1024}});
  schedulers::slurm::parse_jobs(input);
  schedulers::slurm::parse_steps(input);
  require(printable(printable(input)) == printable(input), "printable text stays as it is");
  LineSplitter lines(64);
  FrameReader frames("@m");
  lines.feed(input, [&](std::string_view line) {
    const auto event = frames.read(line);
    if (event.kind == FrameReader::Event::Kind::reply)
      encode(decode_facts<Machine>(decode<Reply>(Value::parse(event.content)).facts)).dump();
  });
}

// What stands behind the first word of a program.
void program(std::string_view input) {
  interpreter_line(input);
  read_elf(input);
  version_strings(input);
  defines_symbol(input, "MPI_Init");
  for (const auto& import : SymbolTable(input).imports()) is_bound_at_start(read_elf(input), import);
  parse_loader_cache(input);
  parse_loader_cache("glibc-ld.so.cache1.1" + std::string(input));
  needed_versions(input);
  defined_versions(input);
  const Strings words = split(input, " ");
  const Invocation invocation = look_through_wrappers(words);
  require(!invocation.is_tail_of_words || invocation.command.size() <= words.size(), "wrappers add no words");
}

void configuration(std::string_view input) {
  parse_config(input, "config.toml", {{"tcp.blocked"}, {"cores", "site"}});
}

// What a nightly run reads from Slurm and the kernel, a site's rule, and text to redact.
void site(std::string_view input) {
  const std::string first = before(input, " ");
  const std::string rest = after(input, " ");
  schedulers::slurm::parse_nodes("NodeName=" + std::string(input), {});
  checks::image::parse_modulefile("/m/a/1", "#%Module\n" + std::string(input));
  checks::image::parse_modulefile("/m/a/1.lua", input);
  mount_of("/home", parse_mount_table(input));
  for (const Form form : {Form::plain, Form::version, Form::options, Form::amount}) {
    const Trait trait{.name = "x", .label = "x", .form = form};
    Column column;
    column.trait = &trait;
    meets_expectation(column, first, rest);
  }
  Snapshot snapshot;
  snapshot.job.hosts = {{first, {}, {}, rest, 0, 0}};
  const Redaction redaction({&snapshot});
  for (const TextKind kind : {TextKind::configuration, TextKind::word, TextKind::version})
    redaction.of(rest, {kind});
}

}  // namespace

void fuzz(std::string_view target, std::string_view input) {
  const std::map<std::string_view, void (*)(std::string_view)> targets{
      {"hostfile", hostfile}, {"ranges", ranges},   {"launch-line", launch_line},
      {"protocol", protocol}, {"program", program}, {"configuration", configuration},
      {"site", site}};
  try {
    targets.at(target)(input);
  } catch (const Error&) {
    return;  // refusing the input is a parser's right
  }
}

}  // namespace cc
