check = {'judge': files('check.cpp', 'daemon.cpp', 'program.cpp'), 'operations': files('operations.cpp', 'elf.cpp')}
