check = {
  'judge': files('check.cpp', 'container_image.cpp', 'daemon.cpp', 'installation.cpp', 'program.cpp',
                 'unrunnable.cpp'),
  'operations': files('image.cpp', 'modulefiles.cpp', 'operations.cpp'),
}
