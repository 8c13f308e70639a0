# What a dynamic build needs in order to behave on other hosts as a static one does.
start_up = files('preload.cpp')

# Meson finds a library in the checkout through $ORIGIN, which scripts/seal takes out.
foreach name, library : {'dw': unwinder, 'seccomp': seccomp} + libraries
  folder = library.found() ? library.get_variable(pkgconfig: 'libdir', default_value: '') : ''
  if folder.startswith(meson.project_source_root() + '/')
    link_args += '-Wl,-rpath,' + folder
  endif
endforeach
