check = {'judge': files('check.cpp'), 'operations': files('operations.cpp', 'rpm.cpp')}
