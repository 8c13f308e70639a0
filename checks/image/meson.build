check = {
  'judge': files('check.cpp', 'piece_verdict.cpp', 'verdict.cpp'),
  'operations': files('kinds.cpp', 'module_tree.cpp', 'modulefiles.cpp', 'operations.cpp', 'pieces.cpp', 'search.cpp',
                      'survey.cpp'),
  'head_operations': files('login.cpp'),
}
