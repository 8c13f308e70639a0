scheduler_sources += files('scheduler.cpp')
