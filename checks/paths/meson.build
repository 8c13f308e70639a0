check = {
  'judge': files('arguments.cpp', 'check.cpp', 'enclosed_inputs.cpp', 'hangs.cpp', 'inputs.cpp', 'job_paths.cpp',
                 'mounts.cpp', 'outputs.cpp', 'requirements.cpp', 'room.cpp'),
  'operations': files('workers.cpp', 'operations.cpp', 'quota.cpp', 'sighting.cpp', 'slips.cpp'),
}
