# shellcheck shell=bash disable=SC2034
# Shared by the other scripts: installing what is missing, and building.
set -euo pipefail
project=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$project/build
export PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$project/tests

library_packages=(libhwloc-dev libc-ares-dev libssh2-1-dev libssl-dev zlib1g-dev nettle-dev libfmt-dev nlohmann-json3-dev
  libcli11-dev libtomlplusplus-dev libibverbs-dev libdw-dev libbz2-dev libzstd-dev libgpg-error-dev libseccomp-dev)
build_packages=(g++ meson ninja-build pkgconf openssh-client "${library_packages[@]}")
cluster_packages=(python3 openssh-server dnsmasq-base nftables iproute2 procps openmpi-bin libopenmpi-dev mpich libmpich-dev)
guest_packages=(qemu-system-x86 busybox-static kmod cpio xz-utils ibverbs-providers)
offline_test_packages=(doctest-dev python3-pytest python3-pytest-xdist python3-jsonschema rpm)
quick_tier_packages=(slurmctld slurmd slurm-client munge binutils time bubblewrap charliecloud-runtime squashfs-tools
  valgrind libdb5.3 libtirpc3 "${offline_test_packages[@]}")
grid_engine_packages=(gridengine-common gridengine-client gridengine-exec gridengine-master libjemalloc2)
thorough_tier_packages=(zsh tcsh debootstrap prometheus man-db numactl python3-mpi4py python3-venv ufw lammps r-base-core
  environment-modules umoci)

# What Debian lacks, by the folder that it gets.
export CLUSTERCHECK_PACKAGES=${CLUSTERCHECK_PACKAGES:-/opt/clustercheck-tests}
declare -A conda_packages=([openmpi5]="openmpi=5.0.11" [mpich5]="mpich=5.0.2" [intel]="impi_rt=2021.17"
  [mvapich]="mvapich=4.1" [mpi4py]="python=3.12 mpi4py mpich=5.0.2" [glibc217]="sysroot_linux-64=2.17"
  [openssh10]="openssh=10.5" [apptainer]="apptainer=1.4.5" [actionlint]="actionlint=1.7" [lmod]="lmod=8.7"
  [conda]="python=3.12 conda=26.7")
quick_tier_conda_packages=(openmpi5 mpich5 intel mvapich glibc217 openssh10 apptainer)

# shellcheck source=scripts/toolchain.sh
. "$project/scripts/toolchain.sh"

install_conda_packages() {
  local name specifications
  for name in "$@"; do
    [[ ! -d $CLUSTERCHECK_PACKAGES/$name/conda-meta ]] || continue
    read -ra specifications <<<"${conda_packages[$name]}"
    if ! command -v micromamba >/dev/null; then
      echo "SKIPPED: all that needs ${specifications[*]}, because micromamba is not installed" >&2
      continue
    fi
    echo "Installing from conda-forge into $CLUSTERCHECK_PACKAGES/$name: ${specifications[*]}" >&2
    micromamba create -q -y -p "$CLUSTERCHECK_PACKAGES/$name" --override-channels -c conda-forge "${specifications[@]}" >&2
  done
}

install_guest() {
  if [[ $(uname -m) != x86_64 ]] || ! apt-cache show linux-image-amd64 &>/dev/null; then
    echo "SKIPPED: the tests with real RDMA, because they need Debian's kernel for x86-64" >&2
    return
  fi
  install_packages "${guest_packages[@]}"
  [[ -e $CLUSTERCHECK_PACKAGES/guest/initramfs ]] || "$project/scripts/build-guest" "$CLUSTERCHECK_PACKAGES/guest"
}

# Only unpacked: installing it would set up a cell and a mail server on this machine.
install_grid_engine() {
  local folder=$CLUSTERCHECK_PACKAGES/gridengine stage package
  [[ ! -d $folder ]] || return 0
  echo "Unpacking into $folder: ${grid_engine_packages[*]}" >&2
  mkdir -p "$CLUSTERCHECK_PACKAGES"
  stage=$(mktemp -d "$folder.XXXXXX")
  "${apt_get[@]}" update >&2
  (cd "$stage" && "${apt_get[@]}" -o APT::Sandbox::User=root download "${grid_engine_packages[@]}" >&2)
  for package in "$stage"/*.deb; do dpkg-deb --extract "$package" "$stage/files"; done
  mv "$stage/files" "$folder"
  rm -r "$stage"
}

# What the tests of tests/quick.txt need. conda-forge's packages are fetched while the program compiles. Debian's come
# first, since installing them may upgrade the compiler.
prepare_quick_tier() {
  install_packages "${build_packages[@]}" "${cluster_packages[@]}" "${quick_tier_packages[@]}"
  trap wait EXIT
  {
    install_conda_packages "${quick_tier_conda_packages[@]}"
    install_grid_engine
    /usr/bin/python3 -m cluster.images
  } &
  local installer=$!
  build_program
  build_in "$build" "" tests/test-jail
  wait $installer
}

# Everything that a test cluster needs.
prepare_cluster() {
  prepare_quick_tier
  install_packages "${thorough_tier_packages[@]}"
  install_conda_packages "${!conda_packages[@]}"
  install_guest
}

# What the tests in tests/systems need besides.
prepare_systems() {
  install_packages qemu-system-arm
  "$project/scripts/package" --arch aarch64 "$build-aarch64/dist" >/dev/null
  "$project/scripts/build-guest" "$build/roots/arm-guest" aarch64
}

# build_in FOLDER "MESON OPTIONS" TARGET... Its output goes to stderr, and only if there is work to do.
build_in() {
  local folder=$1 options
  read -ra options <<<"$2 ${CLUSTERCHECK_MESON_OPTIONS:-}"
  shift 2
  [[ $(cat "$folder/toolchain" 2>/dev/null || echo system) == "$toolchain" ]] || rm -rf "$folder"/{build.ninja,meson-private}
  [[ -e $folder/build.ninja ]] || with_toolchain meson setup "$folder" "$project" "${options[@]}" >&2
  [[ $(cat "$folder/toolchain" 2>/dev/null) == "$toolchain" ]] || echo $toolchain >"$folder/toolchain"
  [[ $(with_toolchain ninja -C "$folder" -n "$@") == *"no work to do"* ]] || with_toolchain ninja -C "$folder" -j "$(jobs_to_run)" "$@" >&2
}

# A login node has many processors, and is shared. Each compiler takes up to a gigabyte.
jobs_to_run() {
  local processors
  processors=$(env -u OMP_NUM_THREADS nproc)
  echo $((processors < 8 ? processors : 8))
}

build_program() {
  build_in "$build" "" clustercheck
}

run_pytest() {
  (cd "$project/tests" && with_toolchain "$python" -m pytest -q -n "$(($(jobs_to_run) + 1))" "$@")
}
