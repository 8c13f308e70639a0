check = {
  'judge': files('check.cpp', 'blame.cpp', 'callbacks.cpp', 'faults.cpp', 'mesh.cpp', 'networks.cpp', 'traffic.cpp', 'verdicts.cpp'),
  'operations': files('dial.cpp', 'listen.cpp'),
}
