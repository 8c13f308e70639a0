check = {
  'judge': files('check.cpp', 'container_image.cpp', 'daemon.cpp', 'image_verdict.cpp', 'installation.cpp',
                 'piece_verdict.cpp', 'program.cpp', 'unrunnable.cpp'),
  'operations': files('image.cpp', 'image_kinds.cpp', 'image_pieces.cpp', 'image_search.cpp', 'module_tree.cpp',
                      'modulefiles.cpp', 'operations.cpp'),
  'head_operations': files('image_login.cpp'),
}
