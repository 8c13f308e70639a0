check = {
  'judge': files('carrier.cpp', 'check.cpp', 'failure.cpp', 'plan.cpp', 'settings.cpp', 'status.cpp'),
  'operations': files('folder.cpp', 'launch.cpp', 'operations.cpp', 'output.cpp', 'processes.cpp', 'reports.cpp',
                      'stand_in.cpp', 'watch.cpp'),
  'helper': files('helper.cpp'),
}
