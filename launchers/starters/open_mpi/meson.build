head_sources += files('daemons.cpp', 'kinds.cpp', 'starter.cpp')
