# Finds the libraries, and decides whether the programs are static. It sets:
#   libraries, header_libraries  what the programs need; the first by name
#   unwinder, verbs, seccomp     for --stacks, for RDMA and for --rehearse, if they are found
#   link_args, stubs             for every program but the helpers that load a host's libraries
#   start_up                     for those of them that users run
#   built_with, built_without    for --version -v
packages = {'nettle': 'nettle', 'hwloc': 'hwloc', 'cares': 'libcares', 'ssh2': 'libssh2', 'crypto': 'libcrypto', 'z': 'zlib'}
libraries = {}
built_with = []
foreach name, package : packages
  libraries += {name: dependency(package)}
  built_with += package + ' ' + libraries[name].version()
endforeach

# Some packages of these have no file for pkg-config.
header_libraries = []
foreach package, header : {'fmt': 'fmt/format.h', 'nlohmann_json': 'nlohmann/json.hpp', 'CLI11': 'CLI/CLI.hpp',
                           'tomlplusplus': 'toml++/toml.h'}
  found = dependency(package, required: false, include_type: 'system')
  compiler.has_header(header, dependencies: found, required: true)
  header_libraries += found.partial_dependency(compile_args: true, includes: true)
  built_with += package + ' ' + (found.found() ? found.version() : 'of unknown version')
endforeach

unwinder = dependency('libdw', required: get_option('stacks'))
verbs = dependency('libibverbs', required: get_option('rdma'))
knows_registers = host_machine.cpu_family() in ['x86_64', 'aarch64']
seccomp = dependency('libseccomp', version: '>=2.5', required: get_option('rehearsal').require(knows_registers))
built_without = []
foreach feature, found : {'--stacks': unwinder, 'RDMA traffic': verbs, '--rehearse': seccomp}
  built_with += found.found() ? [found.name() + ' ' + found.version()] : []
  built_without += found.found() ? [] : [feature]
endforeach
# An empty file is embedded in place of a part that the build lacks.
left_out = configure_file(output: 'left-out', command: 'true', capture: true)

glibc = []
foreach macro : ['__GLIBC__', '__GLIBC_MINOR__']
  glibc += compiler.get_define(macro, prefix: '#include <features.h>')
endforeach
built_with += ['glibc ' + '.'.join(glibc), 'the C++ runtime of @0@ @1@'.format(compiler.get_id(), compiler.version())]

link_args = ['-Wl,--gc-sections']
start_up = []
stubs = []
unwinder_stubs = []
is_static = false
if get_option('static') != 'false' and get_option('b_sanitize') == 'none'
  subdir('static')
endif
if get_option('static') == 'true' and not is_static
  error('The libraries cannot be linked statically. Install their archives, or set up with -Dstatic=false.')
elif not is_static and get_option('b_sanitize') == 'none'
  subdir('dynamic')
endif
