project('clustercheck', 'cpp', version: '0.1.0', meson_version: '>=0.61',
        default_options: ['cpp_std=c++20', 'warning_level=2', 'optimization=2', 'debug=false', 'b_staticpic=false'])

static = get_option('static')
add_project_arguments('-Wshadow', '-ffunction-sections', '-fdata-sections', '-D_GLIBCXX_ASSERTIONS', language: 'cpp')
link_args = ['-Wl,--gc-sections']
stubs = []
if static
  link_args += '-static'
  foreach symbol : ['dlopen', 'getaddrinfo', 'gethostbyname', 'getservbyname', 'getservbyname_r', 'getservbyport_r']
    link_args += '-Wl,--wrap=' + symbol
  endforeach
  stubs = files('src/probe/static_stubs.cpp')
endif

compiler = meson.get_compiler('cpp')
# pkg-config's static lists name libraries that are not shipped as archives, and not needed.
libraries = {}
foreach name : ['nettle', 'hwloc', 'cares', 'ssh2', 'crypto', 'z']
  libraries += {name: compiler.find_library(name, static: static)}
endforeach
foreach header : ['fmt/core.h', 'nlohmann/json.hpp', 'CLI/CLI.hpp', 'toml++/toml.h']
  compiler.has_header(header, required: true)
endforeach

includes = include_directories('.', 'include', 'src', 'checks', 'launchers')
embed = find_program('scripts/embed')
build_helper = find_program('scripts/build-helper')
helper_headers = files('include/clustercheck/helper.hpp', 'scripts/build-helper')
configure_file(input: 'src/version.hpp.in', output: 'version.hpp', configuration: {'VERSION': meson.project_version()})

subdir('checks')
subdir('launchers')
subdir('src')

custom_target(output: 'layers-checked', depfile: 'layers-checked.d', build_by_default: true,
              command: [find_program('scripts/check-layers'), meson.project_source_root(), '@OUTPUT@', '@DEPFILE@'])

# What runs on every host. It is the probe, and part of the head's program.
host_library = static_library('host', host_sources, include_directories: includes)
host_libraries = [libraries['nettle']] + check_host_libraries
probe = executable('clustercheck-probe', 'src/probe/main.cpp', stubs, include_directories: includes,
                   link_with: host_library, dependencies: host_libraries, link_args: link_args + ['-s'],
                   install: true, install_dir: get_option('libexecdir'))

embedded = []
foreach name, inputs : {'embedded_probe': probe, 'embedded_pages': code_pages}
  embedded += custom_target(input: inputs, output: name + '.cpp', command: [embed, name, '@OUTPUT@', '@INPUT@'])
endforeach
head_library = static_library('head', head_sources, embedded[1], include_directories: includes)
everything = declare_dependency(include_directories: includes, link_with: [head_library, host_library], sources: stubs,
                                dependencies: host_libraries + check_head_libraries, link_args: link_args)
executable('clustercheck', command_sources, embedded[0], dependencies: everything, install: true)

install_man('docs/clustercheck.1')
install_data('scripts/completion.bash', rename: 'clustercheck', install_dir: get_option('datadir') / 'bash-completion/completions')
install_data('docs/report.schema.json', 'docs/snapshot.schema.json', install_dir: get_option('datadir') / 'clustercheck')
install_subdir('examples', install_dir: get_option('datadir') / 'doc/clustercheck')

subdir('tests')
