host_sources += files(
  'base/address.cpp', 'base/codec.cpp', 'base/digest.cpp', 'base/files.cpp', 'base/format.cpp', 'base/gpus.cpp',
  'base/machine.cpp',
  'base/process.cpp', 'base/process_table.cpp',
  'base/resolver.cpp', 'base/root.cpp', 'base/routes.cpp', 'base/settings.cpp', 'base/sockets.cpp',
  'base/ssh_client.cpp', 'base/ssh_log.cpp', 'base/text.cpp',
  'probe/operations.cpp', 'probe/protocol.cpp', 'probe/server.cpp', 'probe/worker.cpp',
  'program/elf.cpp', 'program/environment.cpp', 'program/inspect.cpp', 'program/library.cpp', 'program/linking.cpp',
  'program/loader.cpp',
  'program/python.cpp', 'program/wrappers.cpp',
  'safety/harm.cpp', 'safety/parameter_files.cpp', 'safety/permission.cpp',
  'verbs/operations.cpp', 'verbs/ports.cpp',
)
host_sources += custom_target(input: 'program/imports.py', output: 'embedded_import_finder.cpp',
                              command: [embed, 'embedded_import_finder', '@OUTPUT@', '@INPUT@'])
head_sources += files(
  'base/host_range.cpp',
  'engine/attributes.cpp', 'engine/baseline.cpp', 'engine/cluster.cpp', 'engine/collect.cpp', 'engine/compare.cpp',
  'engine/dispatcher.cpp', 'engine/expectation.cpp',
  'engine/gaps.cpp', 'engine/judge.cpp', 'engine/missing_facts.cpp',
  'engine/registry.cpp', 'engine/snapshot.cpp',
  'engine/trial_verdict.cpp', 'engine/unseen.cpp',
  'hosts/allocation.cpp', 'hosts/host_list.cpp', 'hosts/hostfile.cpp', 'hosts/slurm_nodes.cpp',
  'launcher/detect.cpp', 'launcher/launch_line.cpp', 'launcher/meanings.cpp', 'launcher/option_files.cpp',
  'launcher/option_table.cpp', 'launcher/registry.cpp', 'launcher/rewriting.cpp', 'launcher/screening.cpp',
  'launcher/ssh_guard.cpp', 'launcher/starter.cpp', 'launcher/trial_line.cpp',
  'mesh/blame.cpp', 'mesh/mesh.cpp',
  'policy/config.cpp', 'policy/policy.cpp', 'policy/site_files.cpp', 'policy/state.cpp',
  'policy/waivers.cpp',
  'redact/addresses.cpp', 'redact/names.cpp', 'redact/redaction.cpp', 'redact/secrets.cpp',
  'report/fixes.cpp', 'report/html.cpp', 'report/json.cpp', 'report/junit.cpp', 'report/nagios.cpp', 'report/prometheus.cpp',
  'report/report.cpp', 'report/text.cpp', 'report/wrap.cpp',
  'transport/bootstrap.cpp', 'transport/local.cpp', 'transport/loop.cpp', 'transport/session.cpp',
  'transport/shell.cpp', 'transport/small_packets.cpp', 'transport/srun.cpp', 'transport/ssh_setups.cpp',
  'verbs/rails.cpp', 'verbs/wiring.cpp',
)
verbs_helper = custom_target(input: 'verbs/helper.cpp', output: 'verbs-helper',
                             depend_files: helper_headers + files('verbs/messages.hpp'),
                             command: [build_helper, '@OUTPUT@', '@INPUT@', meson.project_source_root(), compiler.cmd_array(),
                                       '-idirafter', verbs.get_variable('includedir')])
head_sources += custom_target(input: verbs_helper, output: 'verbs_helper.cpp',
                              command: [embed, 'embedded_verbs_helper', '@OUTPUT@', '@INPUT@'])
head_sources += custom_target(input: 'transport/bootstrap.sh', output: 'embedded_bootstrap.cpp',
                              command: [embed, 'embedded_bootstrap', '@OUTPUT@', '@INPUT@'])
command_sources = files(
  'cli/job_builder.cpp', 'cli/launch_hosts.cpp', 'cli/launch_reader.cpp', 'cli/main.cpp', 'cli/mistakes.cpp', 'cli/options.cpp',
  'cli/outputs.cpp', 'cli/redacted_run.cpp', 'cli/run.cpp', 'cli/usage.cpp', 'cli/way_forward.cpp',
)
code_pages += files('engine/codes.md')
