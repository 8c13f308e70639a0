check = {'judge': files('check.cpp', 'daemon.cpp', 'program.cpp', 'unrunnable.cpp'), 'operations': files('operations.cpp')}
