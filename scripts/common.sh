# shellcheck shell=bash disable=SC2034
# Shared by the other scripts: installing what is missing, and building.
set -euo pipefail
project=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$project/build
export PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$project/tests

build_packages=(g++ meson ninja-build pkgconf libhwloc-dev libc-ares-dev libssh2-1-dev libssl-dev zlib1g-dev nettle-dev
  libfmt-dev nlohmann-json3-dev libcli11-dev libtomlplusplus-dev libibverbs-dev libdw-dev libbz2-dev openssh-client)
cluster_packages=(python3 openssh-server dnsmasq-base nftables iproute2 procps openmpi-bin libopenmpi-dev mpich libmpich-dev)
guest_packages=(qemu-system-x86 busybox-static kmod cpio xz-utils ibverbs-providers)
offline_test_packages=(doctest-dev python3-pytest python3-pytest-xdist python3-jsonschema)
test_packages=(zsh tcsh slurmctld slurmd slurm-client munge debootstrap prometheus man-db binutils numactl time
  python3-mpi4py python3-venv ufw bubblewrap charliecloud-runtime lammps r-base-core rpm environment-modules squashfs-tools umoci
  "${offline_test_packages[@]}")

# What Debian lacks, by the folder that it gets.
export CLUSTERCHECK_PACKAGES=${CLUSTERCHECK_PACKAGES:-/opt/clustercheck-tests}
declare -A conda_packages=([openmpi5]="openmpi=5.0.11" [mpich5]="mpich=5.0.2" [intel]="impi_rt=2021.17"
  [mvapich]="mvapich=4.1" [mpi4py]="python=3.12 mpi4py mpich=5.0.2" [glibc217]="sysroot_linux-64=2.17"
  [openssh10]="openssh=10.5" [apptainer]="apptainer=1.4.5")

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu; make sure that you have the equivalents of: $*" >&2
    return
  fi
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing: ${missing[*]}" >&2
  as_root apt-get update -qq >&2
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2 </dev/null
}

install_conda_packages() {
  local name specifications
  for name in "${!conda_packages[@]}"; do
    [[ ! -d $CLUSTERCHECK_PACKAGES/$name/conda-meta ]] || continue
    read -ra specifications <<<"${conda_packages[$name]}"
    if ! command -v micromamba >/dev/null; then
      echo "SKIPPED: the tests that need ${specifications[*]}, because micromamba is not installed" >&2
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

# Everything that a test cluster needs.
prepare_cluster() {
  build_program "${cluster_packages[@]}" "${test_packages[@]}"
  install_conda_packages
  install_guest
  /usr/bin/python3 -m cluster.images
}

# build_in FOLDER "MESON OPTIONS" [TARGET...]. Its output goes to stderr, and only if there is work to do.
build_in() {
  local folder=$1 options
  read -ra options <<<"$2"
  shift 2
  [[ -e $folder/build.ninja ]] || meson setup "$folder" "$project" "${options[@]}" >&2
  [[ $(ninja -C "$folder" -n "$@") == *"no work to do"* ]] || ninja -C "$folder" -j "$(nproc)" "$@" >&2
}

build_program() {
  install_packages "${build_packages[@]}" "$@"
  build_in "$build" "${CI:+--werror}"
}

# Debian's own Python is the one that sees the packages above.
run_pytest() {
  (cd "$project/tests" && /usr/bin/python3 -m pytest -q -n "$(($(nproc) + 1))" "$@")
}
