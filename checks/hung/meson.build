check = {
  'judge': files('calls.cpp', 'check.cpp', 'connections.cpp', 'crowding.cpp', 'faults.cpp', 'job_view.cpp', 'names.cpp',
                 'picture.cpp', 'roots.cpp', 'standing.cpp', 'start.cpp', 'unseen.cpp', 'wording.cpp'),
  'operations': files('frames.cpp', 'look.cpp', 'members.cpp', 'meters.cpp', 'operations.cpp', 'output.cpp', 'stacks.cpp'),
}
