#include "cli/redacted_run.hpp"

#include "redact/hiding.hpp"
#include "redact/redaction.hpp"

namespace cc {
namespace {

Variables redact_expected(const Variables& expected, const Redaction& redaction) {
  Variables redacted;
  for (const auto& [name, value] : expected) {
    // Part of a name or address can be neither renamed nor shown.
    if (one_of(name, {"hostname", "addresses", "ipv6_addresses", "host_key"}) && value != "*" &&
        contains_any(value, {"*", "?", "["}))
      continue;
    redacted[redaction.of(name, {TextKind::word})] = redaction.of(value, shape_of_attribute(name));
  }
  return redacted;
}

Config redact_config(Config config, const Variables& new_names, const Redaction& redaction) {
  config.path = redaction.of(config.path);
  config.expected = redact_expected(config.expected, redaction);
  for (ClassRule& rule : config.classes) {
    rule.name = redaction.of(rule.name);
    rule.hosts = rule.hosts.renamed(new_names);
    rule.expected = redact_expected(rule.expected, redaction);
  }
  for (Waiver& waiver : config.waivers) {
    waiver.hosts = waiver.hosts.renamed(new_names);
    waiver.subject = redaction.of(waiver.subject, {TextKind::word});
    waiver.reason = redaction.of(waiver.reason);
  }
  return config;
}

}  // namespace

RedactedRun redact_run(const Options& options, const Config& config, const Snapshot& real,
                       const std::optional<Snapshot>& baseline) {
  const Snapshot snapshot = read_snapshot(write_without_secrets(real), "the snapshot");
  const Redaction redaction(baseline ? std::vector{&snapshot, &*baseline} : std::vector{&snapshot});
  Variables new_names;
  for (const Job* job : {&snapshot.job, &(baseline ? *baseline : snapshot).job})
    for (const Host& host : job->hosts) new_names[host.name] = redaction.of(host.name);
  RedactedRun run{options, redact_config(config, new_names, redaction), redaction.of_snapshot(snapshot), {}};
  run.texts_left_out = redaction.count_left_out();
  if (baseline) run.baseline = redaction.of_snapshot(*baseline);
  if (!one_of(options.reference, {"head", "majority"}))
    run.options.reference = redaction.of(options.reference);
  return run;
}

}  // namespace cc
