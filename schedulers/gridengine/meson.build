scheduler_sources += files('jobs.cpp', 'scheduler.cpp', 'tasks.cpp')
