scheduler_sources += files('header.cpp', 'job_files.cpp', 'job_variables.cpp', 'jobs.cpp', 'nodes.cpp', 'request.cpp',
                           'scheduler.cpp', 'steps.cpp', 'submission.cpp')
