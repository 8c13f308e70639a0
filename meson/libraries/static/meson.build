# Puts the static libraries in place of the shared ones, if a program can be linked with them.
optional = (unwinder.found() ? {'dw': unwinder} : {}) + (seccomp.found() ? {'seccomp': seccomp} : {})
foreach name, found : libraries + optional
  if not compiler.find_library(name, static: true, dirs: found.get_variable('libdir'), required: false).found()
    subdir_done()
  endif
endforeach

static_libraries = {}
all_static = []
foreach name, shared : libraries + optional
  # hwloc's list names libudev, of which there is no archive. stubs.cpp stands in for it.
  if name == 'hwloc'
    archive = compiler.find_library(name, static: true, dirs: shared.get_variable('libdir'))
    found = [shared.partial_dependency(compile_args: true, includes: true), archive]
  else
    found = dependency(packages.get(name, 'lib' + name), static: true)
  endif
  static_libraries += {name: found}
  all_static += found
endforeach

static_args = ['-static']
foreach symbol : ['dlopen', 'getaddrinfo', 'gethostbyname', 'getservbyname', 'getservbyname_r', 'getservbyport_r']
  static_args += '-Wl,--wrap=' + symbol
endforeach
if not compiler.links(files('link_test.cpp'), name: 'a static program', dependencies: all_static,
                      args: static_args + (unwinder.found() ? ['-DWITH_UNWINDER'] : []))
  subdir_done()
endif

is_static = true
libraries = static_libraries
unwinder = static_libraries.get('dw', unwinder)
seccomp = static_libraries.get('seccomp', seccomp)
link_args += static_args
stubs = files('stubs.cpp')
unwinder_stubs = files('search_tree.cpp')
