# The jail is a part of the head alone. Without libseccomp, --rehearse only says why it cannot.
jail_sources = files('answers.cpp', 'file_calls.cpp', 'landlock.cpp', 'lines.cpp', 'process_calls.cpp', 'programs.cpp',
                     'scratch.cpp', 'seccomp.cpp', 'supervisor.cpp', 'tracee.cpp', 'tree.cpp', 'witness.cpp')
layers += {'src/rehearsal': {'head': [files('rehearsal.cpp'), seccomp.found() ? jail_sources : files('../../meson/libraries/without_jail.cpp')]}}
