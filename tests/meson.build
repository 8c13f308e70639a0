simulation = static_library('simulation', 'simulation/simulation.cpp', dependencies: everything, build_by_default: false)
executable('generate-snapshot', 'simulation/generate_snapshot.cpp', link_with: simulation, dependencies: everything,
           build_by_default: false)

if get_option('fuzzers')
  # Only the parsers and what they need, which builds in a fraction of the time.
  parsers = []
  foreach name : ['base/address', 'base/codec', 'base/digest', 'base/files', 'base/format', 'base/host_range',
                  'base/machine', 'base/process', 'base/root', 'base/ssh_client', 'base/ssh_log', 'base/text',
                  'hosts/host_list', 'hosts/hostfile', 'launcher/detect', 'launcher/launch_line',
                  'launcher/launch_options', 'probe/protocol', 'program/elf', 'program/wrappers']
    parsers += '../src/@0@.cpp'.format(name)
  endforeach
  executable('fuzzer', 'fuzz/main.cpp', 'fuzz/targets.cpp', parsers, include_directories: includes,
             dependencies: libraries['nettle'], link_args: '-fsanitize=fuzzer')
endif

if get_option('units')
  unit_sources = files(
    'unit/main.cpp', 'unit/facts_test.cpp', 'unit/hostfile_test.cpp', 'unit/host_range_test.cpp',
    'unit/launcher_test.cpp', 'unit/policy_test.cpp', 'unit/scale_test.cpp', 'unit/ssh_setups_test.cpp',
    'unit/text_test.cpp', 'unit/trial_test.cpp',
  )
  test('units', executable('units', unit_sources, 'fuzz/targets.cpp', link_with: simulation, dependencies: everything),
       timeout: 300)
endif
