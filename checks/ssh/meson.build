check = {
  'judge': files('check.cpp', 'logins.cpp', 'repairs.cpp', 'peers.cpp', 'between_nodes.cpp'),
  'operations': files('operations.cpp', 'known_hosts.cpp'),
  'head_operations': files('host_key.cpp'),
  'head_libraries': [libraries['ssh2'], libraries['crypto'], libraries['z']],
}
