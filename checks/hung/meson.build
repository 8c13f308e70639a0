check = {
  'judge': files('calls.cpp', 'check.cpp', 'connections.cpp', 'faults.cpp', 'picture.cpp', 'start.cpp', 'job_view.cpp',
                 'unseen.cpp', 'wording.cpp'),
  'operations': files('frames.cpp', 'look.cpp', 'members.cpp', 'operations.cpp', 'output.cpp', 'stacks.cpp'),
}
