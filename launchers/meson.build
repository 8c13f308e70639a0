# The two lists. Each entry is a file, or a folder with its own meson.build; see docs/writing-a-launcher.md.
starters = [
  'open_mpi',
  'mpich',
  'intel',
  'slurm',
  'any',
]
# The first that claims a job carries its data.
planes = [
  'ucx',
  'libfabric',
  'open_mpi_tcp',
  'mpich_tcp',
  'any',
]

# What several of them share.
launcher_sources = files('detect.cpp', 'hydra.cpp', 'installation.cpp', 'matching.cpp', 'open_mpi_parameters.cpp', 'registry.cpp',
                         'routing.cpp', 'starter.cpp', 'ucx_settings.cpp')

lists = {}
foreach folder, names : {'starters': starters, 'planes': planes}
  entries = ''
  foreach name : names
    entries += ' X(@0@)'.format(name)
    if import('fs').is_dir(folder / name)
      subdir(folder / name)  # adds to launcher_sources
    else
      launcher_sources += files(folder / name + '.cpp')
    endif
  endforeach
  lists += {folder.to_upper(): entries}
endforeach
configure_file(input: 'launcher_list.hpp.in', output: 'launcher_list.hpp', configuration: lists)

layers += {
  'launchers': {'head': launcher_sources},
  'launchers/line': {
    'head': files('line/enclosure.cpp', 'line/launch_line.cpp', 'line/live_line.cpp', 'line/meanings.cpp',
                  'line/option_files.cpp', 'line/option_table.cpp', 'line/outputs.cpp', 'line/rewriting.cpp',
                  'line/unknown_options.cpp'),
  },
}
