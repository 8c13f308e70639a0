check = {
  'judge': files('check.cpp', 'users_verdict.cpp'),
  'operations': files('operations.cpp', 'rpm.cpp', 'users_view.cpp'),
}
