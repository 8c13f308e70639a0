# Shared code, which checks may use. meson.build at the top says what the keys mean.
layers += {
  'lib/base': {
    'host': files('base/access.cpp', 'base/adapters.cpp', 'base/digest.cpp', 'base/elf.cpp', 'base/files.cpp',
                  'base/gpus.cpp', 'base/mounts.cpp', 'base/root.cpp', 'base/text.cpp'),
    'host_apart': files('base/codec.cpp', 'base/format.cpp'),
    'head': files('base/host_range.cpp'),
  },
  'lib/process': {
    'host': files('process/container_harm.cpp', 'process/containers.cpp', 'process/environment.cpp', 'process/harm.cpp',
                  'process/mount_points.cpp', 'process/parameter_files.cpp', 'process/permission.cpp',
                  'process/process.cpp', 'process/process_table.cpp', 'process/secrets.cpp',
                  'process/secrets_of_host.cpp', 'process/wrappers.cpp'),
    'head': files('process/sandbox.cpp', 'process/sandbox_root.cpp'),
  },
  'lib/net': {
    'host': files('net/address.cpp', 'net/machine.cpp', 'net/netlink.cpp', 'net/resolver.cpp', 'net/routes.cpp',
                  'net/sockets.cpp'),
    'head': files('net/blame.cpp', 'net/mesh.cpp'),
  },
  'lib/waiting': {
    'host': files('waiting/chain.cpp', 'waiting/locks.cpp', 'waiting/memory.cpp', 'waiting/sleep.cpp',
                  'waiting/socket_table.cpp', 'waiting/system_call.cpp', 'waiting/traffic.cpp', 'waiting/waiting.cpp'),
  },
  'lib/ssh': {'host': files('ssh/client.cpp', 'ssh/log.cpp')},
  'lib/program': {
    'host': files('program/arguments.cpp', 'program/components.cpp', 'program/deaths.cpp', 'program/digests.cpp',
                  'program/inspect.cpp', 'program/library.cpp', 'program/linking.cpp', 'program/loader.cpp', 'program/loader_setup.cpp',
                  'program/output.cpp', 'program/python.cpp', 'program/scripts.cpp', 'program/settings.cpp'),
    'host_apart': custom_target(input: 'program/imports.py', output: 'embedded_import_finder.cpp',
                                command: [embed, 'embedded_import_finder', '@OUTPUT@', '@INPUT@']),
  },
}

verbs_helper = left_out
if verbs.found()
  # Only the header is used: the helper loads the library that the job would.
  program = executable('verbs-helper', 'verbs/helper.cpp', dependencies: verbs.partial_dependency(compile_args: true),
                       kwargs: as_helper)
  verbs_helper = custom_target(input: program, output: 'sealed-verbs-helper', command: seal_helper)
endif
layers += {
  'lib/verbs': {
    'host': files('verbs/operations.cpp', 'verbs/ports.cpp'),
    'head': files('verbs/rails.cpp', 'verbs/wiring.cpp'),
    'host_apart': custom_target(input: verbs_helper, output: 'verbs_helper.cpp',
                                command: [embed, 'embedded_verbs_helper', '@OUTPUT@', '@INPUT@']),
  },
}
