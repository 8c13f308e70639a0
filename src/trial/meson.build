# The helper is the part of the stand-in that loads the job's MPI.
helper = executable('trial-helper', 'host/helper/main.cpp', kwargs: as_helper)
sealed_helper = custom_target(input: helper, output: 'sealed-trial-helper', command: seal_helper)

layers += {
  'src/trial/record': {'head': files('record/inquiry.cpp')},
  'src/trial/plan': {
    'head': files('plan/advice.cpp', 'plan/plan.cpp', 'plan/screening.cpp', 'plan/ssh_guard.cpp', 'plan/steps.cpp',
                  'plan/suspects.cpp', 'plan/trial_line.cpp'),
  },
  'src/trial/host': {
    'host': files('host/enclosure.cpp', 'host/folder.cpp', 'host/helper_start.cpp', 'host/leftovers.cpp', 'host/operations.cpp',
                  'host/patch.cpp', 'host/post.cpp', 'host/processes.cpp', 'host/reports.cpp', 'host/ssh_shim.cpp',
                  'host/stand_in.cpp', 'host/supervisor.cpp', 'host/surroundings.cpp', 'host/survey.cpp',
                  'host/task_shim.cpp', 'host/vetting.cpp', 'host/watch.cpp'),
    'host_apart': custom_target(input: sealed_helper, output: 'trial_helper.cpp',
                                command: [embed, 'embedded_trial_helper', '@OUTPUT@', '@INPUT@']),
  },
  'src/trial': {
    'head': files('drive/launches.cpp', 'drive/lending.cpp', 'drive/precautions.cpp', 'drive/review.cpp', 'drive/rounds.cpp',
                  'experiments/comparison.cpp', 'experiments/host_search.cpp', 'experiments/investigation.cpp',
                  'experiments/laboratory.cpp', 'experiments/setting_search.cpp'),
  },
}
