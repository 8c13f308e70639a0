launcher_sources += files('daemons.cpp', 'kinds.cpp', 'options.cpp', 'starter.cpp')
