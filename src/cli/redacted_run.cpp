#include "cli/redacted_run.hpp"

#include "launchers/line/launch_line.hpp"
#include "redact/redaction.hpp"

namespace cc {
namespace {

Variables redact_expected(const Variables& expected, const Redaction& redaction) {
  Variables redacted;
  for (const auto& [name, value] : expected) {
    const bool may_name_the_site =
        one_of(before(name, "."), {"hostname", "addresses", "host_key", "mpi_path", "site", "mount_options"});
    // Part of a name or address can be neither renamed nor shown.
    if (one_of(name, {"hostname", "addresses", "host_key"}) && value != "*" &&
        contains_any(value, {"*", "?", "["}))
      continue;
    redacted[redaction.of_attribute_name(name)] = may_name_the_site ? redaction.of_text(value) : value;
  }
  return redacted;
}

Config redact_config(Config config, const Variables& new_names, const Redaction& redaction) {
  config.path = redaction.of_text(config.path);
  config.expected = redact_expected(config.expected, redaction);
  for (ClassRule& rule : config.classes) {
    rule.hosts = rule.hosts.renamed(new_names);
    rule.expected = redact_expected(rule.expected, redaction);
  }
  for (Waiver& waiver : config.waivers) {
    waiver.hosts = waiver.hosts.renamed(new_names);
    if (waiver.subject.find_first_of("./") != std::string::npos)
      waiver.subject = redaction.of_text(waiver.subject);
    waiver.reason = redaction.of_text(waiver.reason);
  }
  return config;
}

}  // namespace

RedactedRun redact_run(const Options& options, const Config& config, Snapshot snapshot,
                       const std::optional<Snapshot>& baseline) {
  const Strings secrets = hide_confidential_values(snapshot.job.launch);
  Strings files{without_secrets(write_snapshot(snapshot), secrets)};
  if (baseline) files.push_back(write_snapshot(*baseline));
  const Redaction redaction(files);
  Variables new_names;
  for (const Job* job : {&std::as_const(snapshot.job), &(baseline ? *baseline : snapshot).job})
    for (const Host& host : job->hosts) new_names[host.name] = redaction.of_text(host.name);
  RedactedRun run{options,
                  redact_config(config, new_names, redaction),
                  read_snapshot(redaction.of_snapshot(files.front()), "the redacted snapshot"),
                  {}};
  if (baseline) run.baseline = read_snapshot(redaction.of_snapshot(files.back()), "the redacted baseline");
  if (!one_of(options.reference, {"head", "majority"}))
    run.options.reference = redaction.of_text(options.reference);
  return run;
}

}  // namespace cc
