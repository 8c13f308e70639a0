# shellcheck shell=bash disable=SC2034,SC2154
# Part of common.sh: getting a compiler and the libraries, in whichever way is open to this user.
environment=$project/build-environment
# What the functions below choose. A build folder is set up anew when its toolchain changes.
toolchain=system
python=/usr/bin/python3 # Debian's own Python is the one that sees Debian's packages
apt_get=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Trying sudo without the right to it sends mail to the administrators. Asking with -l does not.
may_use_sudo() {
  command -v sudo >/dev/null && { [[ " $(id -nG) " == *" sudo "* ]] || sudo -n -l "${apt_get[@]}" &>/dev/null; }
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
  as_root "${apt_get[@]}" update >&2 &&
    as_root "${apt_get[@]}" install -y --no-install-recommends "${missing[@]}" >&2 </dev/null
}

# Each function use_... takes the purpose, which is "program" or "tests", and fails if its way is not open.
use_debian() {
  local packages=("${build_packages[@]}")
  [[ $1 != tests ]] || packages+=("${offline_test_packages[@]}")
  command -v apt-get >/dev/null && { ((EUID == 0)) || may_use_sudo; } && install_packages "${packages[@]}"
}

# Meson asks pkg-config, and is tried in a folder of its own unless it has already succeeded. Sets `lacking`.
use_own_libraries() {
  local tool folder units=auto
  for tool in meson ninja; do
    command -v $tool >/dev/null || { lacking="$tool is not on the PATH" && return 1; }
  done
  if [[ $1 == tests ]]; then
    units=enabled
    python=$(type -ap python3 | while read -r one; do
      if "$one" -c 'import pytest, xdist, jsonschema' 2>/dev/null; then echo "$one"; fi
    done | sed -n 1p)
    [[ -n $python ]] || { lacking="no python3 has pytest, pytest-xdist and jsonschema" python=/usr/bin/python3 && return 1; }
  elif [[ -e $build/build.ninja ]]; then
    return 0
  fi
  folder=$(mktemp -d)
  lacking=$(meson setup "$folder" "$project" -Dunits=$units 2>&1 | sed -n 's/.*ERROR: //p')
  rm -r "$folder"
  [[ -z $lacking ]]
}

# The copy of environment.yml is made last, so an installation that was cut short is made again.
use_conda() {
  local manager packages
  if [[ $(cat "$environment/environment.yml" 2>/dev/null) != "$(<"$project/environment.yml")" ]]; then
    manager=$(type -P micromamba "${MAMBA_EXE:-mamba}" mamba "${CONDA_EXE:-conda}" conda | sed -n 1p) || true
    [[ -n $manager ]] || return 1
    echo "Installing environment.yml from conda-forge into $environment" >&2
    rm -rf "$environment"
    # "env create" would do, but conda 26 takes its "nodefaults" for a channel.
    mapfile -t packages < <(sed -n '/^dependencies:/,$ s/^  - //p' "$project/environment.yml")
    "$manager" create -q -y -p "$environment" --override-channels -c conda-forge "${packages[@]}" >&2 </dev/null || exit
    cp "$project/environment.yml" "$environment"
  fi
  toolchain=conda python=$environment/bin/python3
}

# find_toolchain PURPOSE
find_toolchain() {
  local lacking=""
  if ((EUID == 0)) && use_debian "$1"; then return; fi
  if [[ -d $environment ]] && use_conda; then return; fi
  if use_own_libraries "$1" || { ((EUID != 0)) && use_debian "$1"; } || use_conda; then return; fi
  cat >&2 <<END
To build clustercheck, either run this as root or with sudo on Debian 12 or 13, and it installs the packages;
or put micromamba, mamba or conda on the PATH, and it installs environment.yml into this checkout, with no root;
or load the tools and libraries that docs/installing.md lists, from modules or Spack (now $lacking).
END
  exit 2
}

# Runs a command of the build or the tests. The caller's variables stay as they are, since a check goes by them.
with_toolchain() {
  if [[ $toolchain == conda ]]; then
    env -u CPATH -u CPLUS_INCLUDE_PATH -u CPPFLAGS -u CXXFLAGS -u LDFLAGS -u LIBRARY_PATH -u LD_LIBRARY_PATH -u LD_RUN_PATH \
      -u PKG_CONFIG_PATH -u PREFIX -u AR -u STRIP -u PYTHONHOME CONDA_PREFIX="$environment" PATH="$environment/bin:$PATH" CXX=c++ "$@"
  elif [[ :${LD_LIBRARY_PATH:-} == *:/* ]]; then
    # A login to a node has not loaded the modules, so a dynamic probe must remember where they are.
    LDFLAGS="${LDFLAGS:-} -Wl,--disable-new-dtags,-rpath,$(tr : '\n' <<<"$LD_LIBRARY_PATH" | grep ^/ | paste -sd:)" "$@"
  else
    "$@"
  fi
}
