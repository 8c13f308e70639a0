check = {'judge': files('check.cpp', 'mounts.cpp'), 'operations': files('operations.cpp')}
