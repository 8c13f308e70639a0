# What clustercheck is built and tested with where there is no root. scripts/run and scripts/test install it into
# build-environment/ with micromamba, mamba or conda.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx
  - binutils
  # The glibc of RHEL 8 and SLES 15, in case the nodes are older than this machine. The compiler takes its own of the two.
  - sysroot_linux-64=2.28
  - sysroot_linux-aarch64=2.28
  - meson
  - ninja
  - pkg-config
  - c-ares
  - cli11
  - elfutils
  - fmt
  - libhwloc
  - libseccomp
  - libssh2
  - nettle
  - nlohmann_json
  - openssl
  - rdma-core
  - tomlplusplus
  - zlib
  # pkg-config asks for these two on behalf of hwloc and elfutils.
  - liblzma-devel
  - libxml2-devel
  # For the tests.
  - doctest
  - jsonschema
  - openssh
  - pytest
  - pytest-xdist
