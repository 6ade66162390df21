# shellcheck shell=bash
# What ./dev needs, and how it gets it. Each function installs only what is missing, and says so.

say() { printf 'dev: %s\n' "$*" >&2; }

die() {
  say "$*"
  exit 1
}

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

is_installed() {
  [ "$(dpkg-query --show --showformat '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]
}

is_debian_12() {
  grep -qx 'VERSION_CODENAME=bookworm' /etc/os-release
}

need_packages() {
  local package missing=()
  command -v apt-get >/dev/null || die "this needs Debian 12 or 13; elsewhere, install $* and use CMake directly"
  for package; do is_installed "$package" || missing+=("$package"); done
  [ ${#missing[@]} = 0 ] && return
  say "installing ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# need_conda PROGRAM PACKAGE: for a program that Debian lacks, or has too old.
need_conda() {
  local prefix=$PWD/.deps/$1
  PATH=$prefix/bin:$PATH
  command -v "$1" >/dev/null && return
  command -v micromamba >/dev/null || die "$1 is not on the PATH; install it, or micromamba to have it fetched"
  say "installing $2 from conda-forge into .deps/$1"
  micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$2"
}

debian_mirror() {
  local mirror
  as_root apt-get update -qq
  # shellcheck disable=SC2016  # apt expands these
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
  [ -n "$mirror" ] || die "apt has no Debian mirror to fetch from"
  echo "$mirror"
}

# bootstrap RELEASE FOLDER [OPTION...]
bootstrap() {
  local mirror
  need_packages debootstrap
  mirror=$(debian_mirror)
  say "bootstrapping Debian $1 into $2/"
  debootstrap "${@:3}" "$1" "$2" "$mirror" >/dev/null
}

# unpack_from RELEASE FOLDER PATTERN: the last of the packages that match, from any release of Debian. It has a source
# list and a state folder of its own, so the system's apt set-up is not touched.
unpack_from() {
  local state=$PWD/.deps/apt mirror package
  mirror=$(debian_mirror)
  mkdir -p "$state/lists/partial" "$2"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main" >"$state/sources.list"
  local own=(-o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=- -o Dir::State::Status=/dev/null
    -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state" -o "APT::Sandbox::User=$(id -un)")
  apt-get -qq "${own[@]}" update
  package=$(apt-cache "${own[@]}" pkgnames | grep -Ex "$3" | sort --version-sort | tail -n 1)
  say "unpacking $package of Debian $1 into $2/"
  (cd "$state" && apt-get -qq "${own[@]}" download "$package")
  dpkg -x "$state/$package"_*.deb "$2"
  rm -rf "$state"
}

# Debian 12's llhttp accepts a bare CR in a header block. Debian 13's needs only libc.
need_llhttp_of_debian_13() {
  [ -f .deps/usr/include/llhttp.h ] || unpack_from trixie .deps libllhttp-dev
}

need_build_tools() {
  local common=(g++ cmake ninja-build pkgconf liburing-dev libfmt-dev libssl-dev zlib1g-dev libcli11-dev
    libnghttp2-dev libgtest-dev libgmock-dev libpq-dev python3)
  if is_debian_12; then
    need_packages "${common[@]}" libboost-context1.81-dev libboost-json1.81-dev
    need_llhttp_of_debian_13
  else
    need_packages "${common[@]}" libboost-context-dev libboost-json-dev libllhttp-dev
  fi
}

# need_unpacked PROGRAM PACKAGE: installing a server's package would also start it, on every interface.
need_unpacked() {
  PATH=$PWD/.deps/usr/bin:$PWD/.deps/usr/sbin:$PATH
  [ -x ".deps/usr/bin/$1" ] || [ -x ".deps/usr/sbin/$1" ] && return
  say "unpacking $2 into .deps/"
  as_root apt-get update -qq
  mkdir -p .deps
  (cd .deps && apt-get -qq -o "APT::Sandbox::User=$(id -un)" download "$2" && dpkg -x "$2"_*.deb . && rm "$2"_*.deb)
}

need_nginx() {
  need_packages libpcre2-8-0 zlib1g openssl
  need_unpacked nginx nginx
}

need_test_tools() {
  need_packages curl gdb python3 openssl default-jdk-headless chromium chromium-driver nghttp2-client \
    python3-websockets postgresql
  need_nginx
  if is_debian_12; then need_unpacked promtool prometheus; else need_unpacked promtool promtool; fi
}

need_format_tools() {
  need_packages git clang-format-19
  need_conda ruff ruff
  need_conda biome biome=2
}

need_lint_tools() {
  need_build_tools
  need_packages git clang-19 clang-tidy-22 shellcheck mypy
  need_conda ruff ruff
  need_conda biome biome=2
}

need_clang() {
  need_packages clang-19 libclang-rt-19-dev llvm-19
}

need_package_tools() {
  need_packages dpkg-dev file make curl python3
}

need_manifest_tools() {
  need_test_tools
  need_packages iproute2 util-linux
  need_conda docker-compose docker-compose
  need_conda etcd etcd
  need_conda kube-apiserver kubernetes-server
  need_conda kubectl kubernetes-client
}

need_image_tools() {
  need_packages podman buildah runc catatonit curl python3 iproute2 util-linux
}

need_bench_tools() {
  need_packages python3 wrk linux-perf util-linux nghttp2-client openssl golang-github-gorilla-websocket-dev \
    golang-github-valyala-fasthttp-dev cargo librust-tokio-dev librust-serde-json-dev
  if is_debian_12; then need_packages librust-hyper-dev; else need_packages librust-hyper-0.14-dev; fi
  if is_debian_12; then need_packages libh2o-evloop-dev; fi
  need_nginx
  need_conda go go-nocgo=1.26
}

need_scale_tools() {
  need_packages python3 iproute2 util-linux
  need_nginx
}

need_vm_tools() {
  need_test_tools
  need_packages qemu-system-x86 busybox-static cpio kmod
  [ -d .deps/kernel/boot ] || unpack_from bookworm .deps/kernel 'linux-image-6\.1\.0-[0-9]+-amd64'
}
