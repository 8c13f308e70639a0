project('clustercheck', 'cpp', version: '0.3.0', meson_version: '>=0.61',
        default_options: ['cpp_std=c++20', 'warning_level=2', 'optimization=s', 'debug=false', 'b_staticpic=false',
                          'unity=on', 'unity_size=1000'])

static = get_option('static')
add_project_arguments('-Wshadow', '-ffunction-sections', '-fdata-sections', '-D_GLIBCXX_ASSERTIONS', language: 'cpp')
link_args = ['-Wl,--gc-sections']
stubs = []
if static
  link_args += '-static'
  foreach symbol : ['dlopen', 'getaddrinfo', 'gethostbyname', 'getservbyname', 'getservbyname_r', 'getservbyport_r']
    link_args += '-Wl,--wrap=' + symbol
  endforeach
  stubs = files('src/collect/probe/static_stubs.cpp')
endif

compiler = meson.get_compiler('cpp')
libraries = {}
built_with = []
header_libraries = []
foreach name, package : {'nettle': 'nettle', 'hwloc': 'hwloc', 'cares': 'libcares', 'ssh2': 'libssh2', 'crypto': 'libcrypto',
                         'z': 'zlib'}
  found = dependency(package)
  built_with += package + ' ' + found.version()
  if static
    # pkg-config's static lists name libraries that are not shipped as archives, and not needed.
    archive = compiler.find_library(name, static: true, dirs: found.get_variable('libdir'))
    found = declare_dependency(dependencies: [found.partial_dependency(compile_args: true, includes: true), archive])
  endif
  libraries += {name: found}
endforeach
foreach package : ['fmt', 'nlohmann_json', 'CLI11', 'tomlplusplus']
  found = dependency(package)
  built_with += package + ' ' + found.version()
  header_libraries += found.partial_dependency(compile_args: true, includes: true)
endforeach
# Only for the helper of --stacks.
unwinder = dependency('libdw', static: static)
built_with += 'libdw ' + unwinder.version()
# Only its header: the helper loads the library that the job would.
verbs = dependency('libibverbs')
built_with += ['libibverbs ' + verbs.version(), 'glibc @0@.@1@'.format(compiler.get_define('__GLIBC__', prefix: '#include <features.h>'),
                                      compiler.get_define('__GLIBC_MINOR__', prefix: '#include <features.h>')),
               'the C++ runtime of @0@ @1@'.format(compiler.get_id(), compiler.version())]

includes = include_directories('.', 'include', 'src', 'checks', 'launchers')
embed = find_program('scripts/embed')
build_helper = find_program('scripts/build-helper')
helper_headers = files('lib/base/helper.hpp', 'scripts/build-helper')
configure_file(input: 'src/version.hpp.in', output: 'version.hpp',
               configuration: {'VERSION': meson.project_version(), 'BUILT_WITH': ','.join(built_with)})

# Each layer is a folder, built into archives of its own. Its sources are listed under these keys:
#   host, head              what the probe needs too, and what only the head does. Each list is compiled as one unit,
#                           which reads the standard headers once instead of once for each file.
#   host_apart, head_apart  files that are compiled alone: generated ones, and those that include a large library
layers = {}
# Sanitizers make each unit slow to compile, so with them all checks share one, and the layers go unchecked.
is_sanitized = get_option('b_sanitize') != 'none'
subdir('lib')
subdir('launchers')
subdir('checks')
subdir('src')

host_libraries = [libraries['nettle'], dependency('threads')] + header_libraries + check_host_libraries
head_libraries = host_libraries + check_head_libraries

# Meson would precompile a header again for each archive. So only this empty one has it, and the others use its result.
precompiled = static_library('precompiled', configure_file(output: 'empty.cpp', command: 'true', capture: true),
                             cpp_pch: 'lib/precompiled/standard.hpp', dependencies: head_libraries)
with_precompiled = declare_dependency(
  sources: custom_target(output: 'precompiled.hpp', depends: precompiled, command: 'true', capture: true),
  compile_args: ['-I' + precompiled.full_path() + '.p', '-I' + meson.project_source_root() / 'lib/precompiled',
                 '-include', 'standard.hpp'])

archives = {'host': [], 'head': []}
archives_by_layer = []
foreach folder, layer : layers
  foreach key, sources : layer
    side = key.split('_')[0]
    is_apart = key.endswith('_apart')
    overrides = is_apart ? ['unity=off'] : []
    # Reading JSON is much of the head's work, and is slow in code that is optimised for size.
    if key == 'host_apart' and get_option('optimization') == 's'
      overrides += 'optimization=2'
    endif
    archive = static_library(folder.underscorify() + '_' + key, sources, include_directories: includes,
                             dependencies: head_libraries + (is_apart ? [] : with_precompiled),
                             override_options: overrides)
    archives += {side: archives[side] + archive}
    archives_by_layer += [folder, archive]
  endforeach
endforeach
custom_target(input: 'docs/architecture.md', output: 'layers-checked', build_by_default: not is_sanitized,
              command: [find_program('scripts/check-layers'), meson.project_source_root(), '@OUTPUT@', archives_by_layer])

probe = executable('clustercheck-probe', 'src/collect/probe/main.cpp', stubs, include_directories: includes,
                   link_with: archives['host'], dependencies: host_libraries, link_args: link_args + ['-s'],
                   install: true, install_dir: get_option('libexecdir'))

commit = custom_target(output: 'commit', depfile: 'commit.d',
                       command: [find_program('scripts/note-commit'), meson.project_source_root(), '@OUTPUT@', '@DEPFILE@'])
packed_probe = custom_target(input: probe, output: 'clustercheck-probe.gz', capture: true,
                             command: [find_program('gzip'), '-9', '--no-name', '--stdout', '@INPUT@'])
stack_helper = executable('stack-helper', 'checks/hung/helper/main.cpp', stubs, include_directories: includes,
                          dependencies: unwinder, link_args: link_args + ['-s'], override_options: ['unity=off'],
                          build_by_default: false)
embedded = []
foreach name, input : {'embedded_probe': probe, 'embedded_packed_probe': packed_probe, 'embedded_commit': commit,
                       'embedded_stack_helper': stack_helper}
  embedded += custom_target(input: input, output: name + '.cpp', command: [embed, name, '@OUTPUT@', '@INPUT@'])
endforeach
everything = declare_dependency(include_directories: includes, link_with: archives['head'] + archives['host'], sources: stubs,
                                dependencies: head_libraries, link_args: link_args)
executable('clustercheck', 'src/cli/main.cpp', embedded, dependencies: everything, override_options: ['unity=off'],
           link_args: get_option('debug') ? [] : ['-s'], install: true)

install_man('docs/clustercheck.1')
install_data('scripts/completion.bash', rename: 'clustercheck', install_dir: get_option('datadir') / 'bash-completion/completions')
install_data('docs/report.schema.json', 'docs/snapshot.schema.json', install_dir: get_option('datadir') / 'clustercheck')
install_subdir('examples', install_dir: get_option('datadir') / 'doc/clustercheck')

subdir('tests')
