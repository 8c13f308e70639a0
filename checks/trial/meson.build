# src/trial makes the launches, and has the operations on the hosts.
check = {
  'judge': files('calls.cpp', 'carrier.cpp', 'check.cpp', 'conclusions.cpp', 'core_guard.cpp', 'cpus.cpp',
                 'enclosure_faults.cpp', 'failure.cpp', 'image.cpp', 'inquiry_wording.cpp', 'libraries.cpp', 'mapping.cpp',
                 'overview.cpp', 'runtime_cures.cpp', 'settings.cpp', 'steps.cpp', 'suspect_wording.cpp', 'waits.cpp'),
  'head_operations': files('queue.cpp'),
}
