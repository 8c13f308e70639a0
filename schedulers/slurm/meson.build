scheduler_sources += files('jobs.cpp', 'nodes.cpp', 'scheduler.cpp', 'steps.cpp')
