# How the helpers that load a host's own MPI or libibverbs are built. They must start on glibc 2.17 and later,
# whichever glibc this machine has, and must bring no library or search path of this machine into a job.
#
# A packager's flags reach them, apart from these, which they cannot bear:
#   sanitizers, coverage and profiling                      call into runtimes that the hosts lack
#   the stack protector, _FORTIFY_SOURCE, exceptions, RTTI
#   and libstdc++'s assertions                              need symbols that libc.cpp does not list
#   _FILE_OFFSET_BITS and _TIME_BITS                        rename the functions that it does list
#   packed relocations                                      need glibc 2.36
#   hidden visibility                                       would keep the MPI from calling the helper's own poll and write
#   --as-needed                                             would drop libpthread
#   a run path                                              would give this machine's libraries to the job
helper_args = ['-fno-sanitize=all', '-fno-profile-arcs', '-fno-stack-protector', '-fno-exceptions', '-fno-rtti',
               '-fvisibility=default', '-D_GLIBCXX_NO_ASSERTIONS']
# Some distributions define these through -Wp, which only -Wp can undo.
foreach macro : ['_FORTIFY_SOURCE', '_GLIBCXX_ASSERTIONS', '_FILE_OFFSET_BITS', '_TIME_BITS']
  helper_args += '-Wp,-U' + macro
endforeach
helper_overrides = ['b_sanitize=none', 'b_coverage=false', 'b_pgo=off']

# Before glibc 2.34, dlopen lives in libdl, and libpthread must be there from the start for a library that is loaded
# later to use threads.
old_glibc = []
foreach name, version : {'c': '6', 'dl': '2', 'pthread': '0'}
  old_glibc += shared_library(name, name == 'c' ? 'libc.cpp' : 'empty.cpp', soversion: version,
                              cpp_args: helper_args + ['-fno-builtin', '-fno-lto', '-w'],
                              link_args: ['-nostdlib', '-fno-sanitize=all'], override_options: helper_overrides)
endforeach
helper_link_args = ['-nodefaultlibs', '-fno-sanitize=all', '-Wl,--no-as-needed']
foreach library : old_glibc
  helper_link_args += library.full_path()
endforeach
helper_link_args += ['-l:libc_nonshared.a', '-lgcc', compiler.get_supported_link_arguments('-Wl,-z,nopack-relative-relocs')]

# For executable(), and then for the custom_target() that makes of it what is embedded.
as_helper = {'include_directories': includes, 'cpp_args': helper_args, 'link_args': helper_link_args, 'link_depends': old_glibc,
             'override_options': helper_overrides, 'pie': true, 'export_dynamic': true}
seal_helper = [seal, 'helper', '@OUTPUT@', strip]
