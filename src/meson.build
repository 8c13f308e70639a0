# The program around the checks. meson.build at the top says what the keys mean.
subdir('trial')
subdir('rehearsal')
layers += {
  'src/model': {'head': files('model/cluster.cpp', 'model/cpu_load.cpp', 'model/snapshot.cpp')},
  'src/config': {'head': files('config/config.cpp', 'config/site_files.cpp')},
  'src/job': {
    'head': files('job/allocation.cpp', 'job/broken_tool.cpp',
                  'job/host_list.cpp', 'job/hostfile.cpp', 'job/image_root.cpp', 'job/job_builder.cpp',
                  'job/job_files.cpp', 'job/launch_hosts.cpp', 'job/launch_reader.cpp', 'job/live_launchers.cpp',
                  'job/memory_limit.cpp', 'job/other_files.cpp', 'job/running_job.cpp', 'job/scheduler_nodes.cpp'),
  },
  'src/collect/probe': {'host': files('collect/probe/protocol.cpp', 'collect/probe/server.cpp', 'collect/probe/worker.cpp')},
  'src/collect/transport': {
    'head': files('collect/transport/bootstrap.cpp', 'collect/transport/hung_logins.cpp',
                  'collect/transport/local.cpp', 'collect/transport/loop.cpp',
                  'collect/transport/session.cpp', 'collect/transport/shell.cpp',
                  'collect/transport/silent_nodes.cpp', 'collect/transport/small_packets.cpp',
                  'collect/transport/ssh_setups.cpp', 'collect/transport/steps.cpp'),
    'head_apart': custom_target(input: 'collect/transport/bootstrap.sh', output: 'embedded_bootstrap.cpp',
                                command: [embed, 'embedded_bootstrap', '@OUTPUT@', '@INPUT@']),
  },
  'src/collect': {'head': files('collect/collect.cpp', 'collect/dispatcher.cpp')},
  'src/compare': {
    'head': files('compare/accept.cpp', 'compare/attributes.cpp', 'compare/baseline.cpp', 'compare/capacity.cpp',
                  'compare/compare.cpp', 'compare/expectation.cpp', 'compare/links.cpp', 'compare/updates.cpp'),
  },
  'src/verdict': {
    'head': files('verdict/broken_tool.cpp', 'verdict/cure.cpp', 'verdict/death.cpp',
                  'verdict/folding.cpp', 'verdict/gaps.cpp', 'verdict/judge.cpp', 'verdict/missing_facts.cpp',
                  'verdict/passes.cpp', 'verdict/policy.cpp', 'verdict/running_job.cpp', 'verdict/statuses.cpp',
                  'verdict/trial.cpp',
                  'verdict/twins.cpp', 'verdict/unseen.cpp', 'verdict/waivers.cpp'),
  },
  'src/redact': {'head': files('redact/addresses.cpp', 'redact/hiding.cpp', 'redact/names.cpp', 'redact/redaction.cpp',
                               'redact/harmless_words.cpp')},
  'src/report': {
    'head': files('report/fixes.cpp', 'report/html.cpp', 'report/json.cpp', 'report/junit.cpp', 'report/nagios.cpp',
                  'report/prometheus.cpp', 'report/report.cpp', 'report/state.cpp', 'report/text.cpp', 'report/wrap.cpp'),
  },
  'src/script': {
    'head': files('script/failures.cpp', 'script/interpreter.cpp', 'script/launches.cpp', 'script/outline.cpp',
                  'script/record.cpp',
                  'script/resources.cpp', 'script/review.cpp', 'script/stage.cpp', 'script/stand_ins.cpp'),
  },
  'src/watch': {'head': files('watch/course.cpp', 'watch/glance.cpp', 'watch/keeper.cpp')},
  'src/cli': {
    'head': files('cli/accept.cpp', 'cli/criteria.cpp', 'cli/death_report.cpp', 'cli/explain.cpp', 'cli/gather.cpp',
                  'cli/inner_trial.cpp', 'cli/live_view.cpp', 'cli/looks.cpp', 'cli/mistakes.cpp', 'cli/outputs.cpp',
                  'cli/redacted_run.cpp', 'cli/relay.cpp', 'cli/requests.cpp', 'cli/run.cpp', 'cli/script_run.cpp',
                  'cli/usage.cpp', 'cli/watch.cpp'),
    'head_apart': [files('cli/options.cpp'),
                   custom_target(input: '../docs/troubleshooting.md', output: 'embedded_troubleshooting.cpp',
                                 command: [embed, 'embedded_troubleshooting', '@OUTPUT@', '@INPUT@']),
                   custom_target(input: 'cli/relay.sh', output: 'embedded_relay_script.cpp',
                                 command: [embed, 'embedded_relay_script', '@OUTPUT@', '@INPUT@'])],
  },
}
