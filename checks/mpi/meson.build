check = {
  'judge': files('check.cpp', 'container_image.cpp', 'daemon.cpp', 'libraries.cpp', 'program.cpp', 'ranks.cpp', 'unrunnable.cpp',
                 'words.cpp'),
  'operations': files('operations.cpp'),
}
