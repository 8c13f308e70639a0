# The one list of checks, in the order of the report. Each is a folder; see docs/writing-a-check.md.
checks = [
  'hostfile',
  'hostname',
  'dns',
  'ssh',
  'tcp',
  'cpu',
  'mpi',
  'image',
  'paths',
  'limits',
  'system',
  'fabric',
  'rdma',
  'slurm',
  'site',
  'speed',
  'trial',
  'hung',
  'script',
]

check_host_libraries = []
check_head_libraries = []
code_pages = []
lists = {'CHECKS': '', 'CHECKS_WITH_OPERATIONS': '', 'CHECKS_WITH_HEAD_OPERATIONS': ''}
foreach name : checks
  subdir(name)  # sets `check`
  layer = {'head': check['judge'] + check.get('head_operations', [])}
  if 'operations' in check
    layer += {'host': check['operations']}
  endif
  check_host_libraries += check.get('libraries', [])
  check_head_libraries += check.get('head_libraries', [])
  folder = is_sanitized ? 'checks/all' : 'checks' / name
  together = layers.get(folder, {})
  foreach key, sources : layer
    together += {key: [together.get(key, []), sources]}
  endforeach
  layers += {folder: together}
  code_pages += files(name / 'codes.md')
  foreach list, part : {'CHECKS': 'judge', 'CHECKS_WITH_OPERATIONS': 'operations', 'CHECKS_WITH_HEAD_OPERATIONS': 'head_operations'}
    if part in check
      lists += {list: lists[list] + ' X(@0@)'.format(name)}
    endif
  endforeach
endforeach
configure_file(input: 'check_list.hpp.in', output: 'check_list.hpp', configuration: lists)

pages = custom_target(input: code_pages + files('../src/verdict/codes.md'), output: 'embedded_pages.cpp',
                      command: [embed, 'embedded_pages', '@OUTPUT@', '@INPUT@'])
layers += {'checks': {'host': files('operations.cpp'), 'head': files('registry.cpp'), 'head_apart': pages}}
