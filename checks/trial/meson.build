# src/trial makes the launches, and has the operations.
check = {
  'judge': files('calls.cpp', 'carrier.cpp', 'check.cpp', 'conclusions.cpp', 'core_guard.cpp', 'enclosure_faults.cpp',
                 'failure.cpp', 'image.cpp', 'inquiry_wording.cpp', 'overview.cpp', 'runtime_cures.cpp', 'settings.cpp',
                 'suspect_wording.cpp', 'waits.cpp'),
}
