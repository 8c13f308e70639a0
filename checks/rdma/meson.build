check = {'judge': files('check.cpp', 'faults.cpp', 'ports.cpp', 'survey.cpp'), 'operations': files('operations.cpp')}
