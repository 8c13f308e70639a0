check = {'judge': files('check.cpp', 'mounts.cpp', 'outputs.cpp'), 'operations': files('operations.cpp')}
