check = {
  'judge': files('check.cpp', 'links.cpp', 'load.cpp', 'media.cpp', 'other_networks.cpp', 'standing.cpp'),
  'operations': files('processes.cpp', 'streams.cpp'),
}
