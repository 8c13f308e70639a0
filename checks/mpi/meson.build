check = {
  'judge': files('check.cpp', 'daemon.cpp', 'installation.cpp', 'program.cpp', 'unrunnable.cpp'),
  'operations': files('image.cpp', 'operations.cpp'),
}
