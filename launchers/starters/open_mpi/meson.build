launcher_sources += files('daemons.cpp', 'kinds.cpp', 'options.cpp', 'prrte.cpp', 'starter.cpp')
