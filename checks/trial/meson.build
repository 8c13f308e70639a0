check = {
  'judge': files('calls.cpp', 'carrier.cpp', 'check.cpp', 'conclusions.cpp', 'enclosure_faults.cpp', 'failure.cpp',
                 'image.cpp', 'inquiry_wording.cpp', 'overview.cpp', 'plan.cpp', 'precautions.cpp', 'runtime_cures.cpp',
                 'settings.cpp', 'suspect_wording.cpp', 'waits.cpp'),
  'operations': files('enclosure.cpp', 'folder.cpp', 'helper_start.cpp', 'launch.cpp', 'leftovers.cpp', 'operations.cpp',
                      'patch.cpp', 'post.cpp', 'processes.cpp', 'reports.cpp', 'ssh_shim.cpp', 'stand_in.cpp',
                      'surroundings.cpp', 'survey.cpp', 'vetting.cpp', 'watch.cpp'),
  'helper': files('helper/main.cpp'),
}
