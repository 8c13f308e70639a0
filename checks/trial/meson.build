check = {
  'judge': files('carrier.cpp', 'check.cpp', 'failure.cpp', 'overview.cpp', 'plan.cpp', 'settings.cpp'),
  'operations': files('folder.cpp', 'launch.cpp', 'leftovers.cpp', 'operations.cpp', 'output.cpp', 'processes.cpp',
                      'reports.cpp', 'ssh_shim.cpp', 'stand_in.cpp', 'vetting.cpp', 'watch.cpp'),
  'helper': files('helper.cpp'),
}
