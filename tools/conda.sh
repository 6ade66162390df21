# shellcheck shell=bash
# Getting packages from conda-forge. They go into .deps/, so this needs no root and changes nothing else.

conda_platform() {
  if [ "$(uname -m)" = x86_64 ]; then echo linux-64; else echo "linux-$(uname -m)"; fi
}

need_micromamba() {
  PATH=$PATH:$PWD/.deps/micromamba
  command -v micromamba >/dev/null && return
  say "downloading micromamba into .deps/"
  curl --fail --silent --show-error --location --create-dirs --output .deps/micromamba/download \
    "https://github.com/mamba-org/micromamba-releases/releases/latest/download/micromamba-$(conda_platform)" ||
    die "could not download micromamba; install it yourself, and put it on the PATH"
  chmod +x .deps/micromamba/download
  mv .deps/micromamba/download .deps/micromamba/micromamba
}

# conda_install FOLDER PACKAGE...: .deps/FOLDER/packages says what a finished installation holds.
conda_install() {
  local prefix=$PWD/.deps/$1
  shift
  [ "$(cat "$prefix/packages" 2>/dev/null)" = "$*" ] && return
  need_micromamba
  say "installing $* from conda-forge into ${prefix#"$PWD/"}"
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
  echo "$*" >"$prefix/packages"
}

# need_conda PROGRAM PACKAGE: unless the system has that program.
need_conda() {
  PATH=$PATH:$PWD/.deps/$1/bin
  command -v "$1" >/dev/null || conda_install "$1" "$2"
}

# The sysroot is the oldest glibc that has the system calls which dunlin makes. The system's must be at least as new.
use_conda_toolchain() {
  local prefix=$PWD/.deps/conda
  conda_install conda gxx conda-gcc-specs "sysroot_$(conda_platform)=2.34" cmake ninja pkg-config git liburing fmt \
    libboost-devel openssl zlib libnghttp2 cli11 gtest gmock libpq python websockets
  export PATH=$prefix/bin:$PATH CMAKE_PREFIX_PATH=$prefix CC=$prefix/bin/gcc CXX=$prefix/bin/g++
}
