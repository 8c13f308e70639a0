check = {
  'judge': files('check.cpp', 'callbacks.cpp', 'families.cpp', 'faults.cpp', 'networks.cpp', 'ports.cpp', 'traffic.cpp', 'verdicts.cpp'),
  'operations': files('dial.cpp', 'listen.cpp'),
}
