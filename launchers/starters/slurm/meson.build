launcher_sources += files('kinds.cpp', 'pmi.cpp', 'starter.cpp')
