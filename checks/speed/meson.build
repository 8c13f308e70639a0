check = {
  'judge': files('check.cpp', 'links.cpp', 'load.cpp', 'media.cpp', 'standing.cpp'),
  'operations': files('processes.cpp', 'streams.cpp'),
}
