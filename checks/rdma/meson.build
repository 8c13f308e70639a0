check = {'judge': files('check.cpp', 'faults.cpp', 'ports.cpp', 'rail_test.cpp'), 'operations': files('operations.cpp')}
