project('clustercheck', 'cpp', version: '0.3.0', meson_version: '>=0.61',
        default_options: ['cpp_std=c++20', 'warning_level=2', 'optimization=s', 'debug=false', 'b_staticpic=false'])

compiler = meson.get_compiler('cpp')
if compiler.get_id() == 'gcc' and compiler.version().version_compare('<11')
  error('g++ @0@ is too old; clustercheck needs version 11 or later'.format(compiler.version()))
endif
add_project_arguments('-Wshadow', '-ffunction-sections', '-fdata-sections', '-D_GLIBCXX_ASSERTIONS', language: 'cpp')
includes = include_directories('.', 'include', 'src', 'checks', 'launchers')
embed = find_program('scripts/embed')
unite = find_program('scripts/unite')
# What travels to the hosts is embedded without its symbols. The programs that are installed keep theirs.
strip = [find_program('strip'), '-o', '@OUTPUT@', '@INPUT@']
seal = find_program('scripts/seal')
seal_program = [seal, 'program', '@OUTPUT@', strip]

subdir('meson/libraries')
subdir('meson/helpers')

# Each layer is a folder. Its sources are listed under these keys:
#   host, head              what the probe needs too, and what only the head does. Each list is compiled as one unit,
#                           which reads the project's headers once instead of once for each file.
#   host_apart, head_apart  files that are compiled alone: generated ones, and those that include a large library
layers = {}
# Sanitizers make each unit slow to compile, so with them all checks share one.
is_sanitized = get_option('b_sanitize') != 'none'
subdir('lib')
subdir('schedulers')
subdir('launchers')
subdir('checks')
subdir('src')

host_libraries = [libraries['nettle'], dependency('threads')] + header_libraries + check_host_libraries
head_libraries = host_libraries + check_head_libraries + seccomp

archives = {'host': [], 'head': []}
foreach key : ['host', 'host_apart', 'head', 'head_apart']
  is_apart = key.endswith('_apart')
  sources = []
  foreach folder, layer : layers
    if key in layer
      unit = '@0@_@1@.cpp'.format(folder.underscorify(), key)
      sources += is_apart ? layer[key] : custom_target(input: layer[key], output: unit, command: [unite, '@OUTPUT@', '@INPUT@'])
    endif
  endforeach
  # Reading JSON is much of the head's work, and is slow in code that is optimised for size.
  overrides = key == 'host_apart' and get_option('optimization') == 's' ? ['optimization=2'] : []
  archive = static_library(key, sources, include_directories: includes, dependencies: head_libraries,
                           cpp_pch: is_apart ? [] : 'meson/precompiled/@0@.hpp'.format(key),
                           override_options: overrides + 'unity=off')
  side = key.split('_')[0]
  archives += {side: archives[side] + archive}
endforeach

probe = executable('clustercheck-probe', 'src/collect/probe/main.cpp', start_up, stubs, include_directories: includes,
                   link_with: archives['host'], dependencies: host_libraries, link_args: link_args,
                   install: true, install_dir: get_option('libexecdir'))
stripped_probe = custom_target(input: probe, output: 'stripped-probe', command: seal_program)
payloads = {
  'probe': stripped_probe,
  'packed_probe': custom_target(input: stripped_probe, output: 'stripped-probe.gz', capture: true,
                                command: [find_program('gzip'), '-9', '--no-name', '--stdout', '@INPUT@']),
  'commit': custom_target(output: 'commit', depfile: 'commit.d',
                          command: [find_program('scripts/note-commit'), meson.project_source_root(), '@OUTPUT@', '@DEPFILE@']),
  'stack_helper': left_out,
}
if unwinder.found()
  stack_helper = executable('stack-helper', 'checks/hung/helper/main.cpp', start_up, stubs, unwinder_stubs,
                            include_directories: includes, dependencies: unwinder, link_args: link_args)
  payloads += {'stack_helper': custom_target(input: stack_helper, output: 'stripped-stack-helper', command: seal_program)}
endif
embedded = []
foreach name, input : payloads
  embedded += custom_target(input: input, output: 'embedded_@0@.cpp'.format(name),
                            command: [embed, 'embedded_' + name, '@OUTPUT@', '@INPUT@'])
endforeach
everything = declare_dependency(include_directories: includes, link_with: archives['head'] + archives['host'], sources: stubs,
                                dependencies: head_libraries, link_args: link_args)
executable('clustercheck', 'src/cli/main.cpp', start_up, embedded, dependencies: everything, install: true)

configure_file(input: 'src/version.hpp.in', output: 'version.hpp',
               configuration: {'VERSION': meson.project_version(), 'BUILT_WITH': ','.join(built_with),
                               'BUILT_WITHOUT': ','.join(built_without), 'HAS_STACKS': unwinder.found().to_string()})

install_man('docs/clustercheck.1')
install_data('scripts/completion.bash', rename: 'clustercheck', install_dir: get_option('datadir') / 'bash-completion/completions')
install_data('docs/report.schema.json', 'docs/snapshot.schema.json', install_dir: get_option('datadir') / 'clustercheck')
install_subdir('examples', install_dir: get_option('datadir') / 'doc/clustercheck')

subdir('tests')
summary({'static': is_static, 'stacks': unwinder.found(), 'rdma': verbs.found(), 'rehearsal': seccomp.found(),
         'units': has_doctest}, bool_yn: true)
