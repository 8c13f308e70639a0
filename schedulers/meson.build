# The one list of schedulers. Each is a folder; see docs/writing-a-launcher.md. Where the variables of several are set, the
# first counts.
schedulers = [
  'slurm',
  'pbs',
  'lsf',
  'gridengine',
  'flux',
]

scheduler_sources = files('registry.cpp', 'step_queue.cpp')
entries = ''
foreach name : schedulers
  subdir(name)  # adds to scheduler_sources
  entries += ' X(@0@)'.format(name)
endforeach
configure_file(input: 'scheduler_list.hpp.in', output: 'scheduler_list.hpp', configuration: {'SCHEDULERS': entries})

layers += {'schedulers': {'head': scheduler_sources}}
