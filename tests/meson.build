simulation = static_library('simulation', 'simulation/simulation.cpp', include_directories: includes,
                            dependencies: head_libraries, build_by_default: false)
executable('generate-snapshot', 'simulation/generate_snapshot.cpp', link_with: simulation, dependencies: everything,
           build_by_default: false)

executable('test-jail', 'jail/main.cpp', dependencies: everything, build_by_default: false)

if get_option('fuzzers')
  executable('fuzzer', 'fuzz/main.cpp', 'fuzz/targets.cpp', dependencies: everything, link_args: '-fsanitize=fuzzer')
endif

doctest = dependency('doctest', required: false, include_type: 'system')
has_doctest = compiler.has_header('doctest/doctest.h', dependencies: doctest, required: get_option('units'))
if has_doctest
  unit_sources = files(
    'unit/main.cpp', 'unit/address_test.cpp', 'unit/facts_test.cpp', 'unit/hostfile_test.cpp', 'unit/host_range_test.cpp',
    'unit/launcher_test.cpp', 'unit/planning_test.cpp', 'unit/policy_test.cpp', 'unit/scale_test.cpp',
    'unit/ssh_setups_test.cpp', 'unit/rdma_test.cpp', 'unit/redaction_test.cpp',
    'unit/speed_test.cpp', 'unit/safety_test.cpp', 'unit/secrets_test.cpp', 'unit/site_test.cpp',
    'unit/enclosure_test.cpp', 'unit/text_test.cpp', 'unit/launches_test.cpp', 'unit/trial_test.cpp', 'unit/verdict_test.cpp',
    'unit/experiment_test.cpp', 'unit/waiting_test.cpp', 'unit/modulefile_test.cpp', 'unit/hung_test.cpp',
    'unit/image_test.cpp', 'unit/reference_test.cpp', 'unit/plan_test.cpp', 'unit/scheduler_test.cpp',
    'unit/submission_test.cpp', 'unit/watch_test.cpp',
  )
  # The example of docs/writing-a-check.md, which is built here and nowhere else.
  unit_sources += files('unit/example_check_test.cpp', '../examples/checks/ram/check.cpp',
                        '../examples/checks/ram/operations.cpp')
  with_run_path = shared_module('with-run-path', '../meson/helpers/empty.cpp', build_by_default: false,
                                link_args: '-Wl,-rpath,$ORIGIN/../planted:/nonexistent/kept')
  units = executable('units', unit_sources, 'fuzz/targets.cpp', link_with: simulation, dependencies: [everything, doctest],
                     include_directories: include_directories('../examples/checks'),
                     override_options: ['unity=on', 'unity_size=12'], link_depends: with_run_path, build_by_default: false)
  test('units', units, timeout: 600)
endif
