# shellcheck shell=bash
# What each command of ./dev needs. Each function installs only what is missing, and says so.

say() { printf 'dev: %s\n' "$*" >&2; }

die() {
  say "$*"
  exit 1
}

# shellcheck source=tools/apt.sh
source tools/apt.sh
# shellcheck source=tools/conda.sh
source tools/conda.sh

# Where the compiler and the libraries come from: apt, conda, or system for those that are already installed.
toolchain=${DUNLIN_TOOLCHAIN:-}

apt_serves() {
  local wanted='g++ (>= 4:12), cmake (>= 3.25), liburing-dev (>= 2.3), libfmt-dev (>= 9), libssl-dev (>= 3),
    libnghttp2-dev (>= 1.52), libboost-json-dev (>= 1.81)'
  can_use_apt || return
  is_debian_12 || apt_has "$wanted" || { as_root apt-get update -qq && apt_has "$wanted"; }
}

# configure PRESET: a warning is an error only with the compilers of Debian 12 and 13, which the checks keep free of warnings.
configure() {
  local strict=OFF
  if [ "$toolchain" = apt ] && is_debian; then strict=ON; fi
  [ -f "build/$1/build.ninja" ] || cmake --preset "$1" --fresh --log-level WARNING -DDUNLIN_WERROR=$strict >/dev/null
}

choose_toolchain() {
  if [ -n "$toolchain" ]; then
    return
  elif [ -d .deps/conda ]; then
    toolchain=conda
  elif apt_serves; then
    toolchain=apt
  elif configure release 2>/dev/null; then
    toolchain=system
  else
    toolchain=conda
  fi
}

# An llhttp before 9.2.1 accepts a bare CR in a header block. Debian 13's is newer, and needs only libc.
need_llhttp_from_apt() {
  if is_debian_12; then
    [ -f .deps/usr/include/llhttp.h ] || unpack_from trixie .deps libllhttp-dev
  elif apt_has 'libllhttp-dev (>= 9.2.1~)'; then # Debian's version goes on after a tilde, and so sorts lower
    need_packages libllhttp-dev
  else
    need_packages git ca-certificates # CMake downloads it
  fi
}

debian_libraries() {
  local boost=
  if is_debian_12; then boost=1.81; fi
  echo liburing-dev libfmt-dev libssl-dev zlib1g-dev libcli11-dev libnghttp2-dev libgtest-dev libgmock-dev libpq-dev \
    "libboost-context$boost-dev" "libboost-json$boost-dev"
}

need_build_tools() {
  choose_toolchain
  case $toolchain in
    apt)
      # shellcheck disable=SC2046  # a list of words
      need_packages g++ cmake ninja-build pkgconf python3 protobuf-compiler libprotobuf-dev libprotoc-dev \
        libspdlog-dev \
        $(debian_libraries)
      need_llhttp_from_apt
      ;;
    conda) use_conda_toolchain ;;
    system) ;;
    *) die "DUNLIN_TOOLCHAIN is \"$toolchain\"; it must be apt, conda or system" ;;
  esac
}

# The definitions of gRPC's interoperability tests. Debian 13 has no such package.
need_grpc_protos() {
  [ -d .deps/usr/share/grpc-proto ] || unpack_from bookworm .deps grpc-proto
}

need_nginx() {
  need_packages libpcre2-8-0 zlib1g openssl
  need_unpacked nginx nginx
}

need_postgresql() {
  choose_toolchain
  if [ "$toolchain" = apt ]; then need_packages postgresql; else need_conda initdb postgresql; fi
}

need_pgbouncer() {
  if apt_has libevent-2.1-7t64; then need_packages libevent-2.1-7t64 libcares2; else need_packages libevent-2.1-7 libc-ares2; fi
  need_unpacked pgbouncer pgbouncer
}

need_redis() {
  need_conda redis-server redis-server
  need_conda valkey-server valkey-server
}

# This is `go tool pprof`, which Go would otherwise build in the middle of a test.
need_pprof() {
  conda_install go go-nocgo=1.26
  [ -x .deps/go/bin/pprof ] && return
  GOCACHE=$PWD/.deps/go/cache GOTOOLCHAIN=local CGO_ENABLED=0 .deps/go/bin/go build -o .deps/go/bin/pprof cmd/pprof
}

# A validator of OpenAPI documents, a maker of tokens, and a generator of clients.
need_api_tools() {
  local generator='swagger-typescript-api@13.2.16 typescript@5.9.3'
  conda_install api openapi-spec-validator pyjwt cryptography
  need_conda npm nodejs
  [ "$(cat .deps/generator/packages 2>/dev/null)" = "$generator" ] && return
  say "installing $generator from npm into .deps/generator"
  # shellcheck disable=SC2086  # a list of words
  npm install --prefix .deps/generator --ignore-scripts --no-audit --no-fund --loglevel=error $generator >&2
  echo "$generator" >.deps/generator/packages
}

# skip_tests_of NAME REASON: the tests skip nothing that has not been named in this way.
skip_tests_of() {
  say "$2, so the tests that need it are skipped"
  export DUNLIN_WITHOUT="${DUNLIN_WITHOUT:-} $1"
}

do_without() {
  local program
  for program; do
    command -v "$program" >/dev/null || skip_tests_of "$program" "$program cannot be fetched for this system"
  done
}

# dunlin needs io_uring as Linux 5.19 has it. 425 is io_uring_setup, which a seccomp profile or a sysctl may refuse.
has_io_uring() {
  printf '5.19\n%s\n' "$(uname -r)" | sort --version-sort --check=quiet &&
    python3 -c 'import ctypes; exit(ctypes.CDLL(None).syscall(425, 1, ctypes.create_string_buffer(120)) < 0)'
}

need_test_tools() {
  need_build_tools
  need_postgresql
  need_redis
  if [ "$toolchain" = apt ]; then
    need_packages curl gdb openssl libseccomp2 default-jdk-headless nghttp2-client python3-websockets python3-grpcio \
      python3-protobuf media-types
    need_unpacked tinyproxy tinyproxy-bin
    need_pgbouncer
    need_nginx
    if apt_has promtool; then need_unpacked promtool promtool; else need_unpacked promtool prometheus; fi
    # Ubuntu has Chromium only as a snap.
    if is_debian; then need_packages chromium chromium-driver; else do_without chromedriver; fi
    if is_debian; then need_grpc_protos; else skip_tests_of grpcio "gRPC's test definitions come from Debian"; fi
  else
    need_conda curl curl
    need_conda gdb gdb
    need_conda openssl openssl
    need_conda javac openjdk
    need_conda nginx nginx
    if ! python3 -c 'import websockets' 2>/dev/null; then
      conda_install websockets websockets python=3.12
      export PYTHONPATH=$PWD/.deps/websockets/lib/python3.12/site-packages
    fi
    # PostgreSQL will not run as root, so root starts it as nobody.
    if [ "$(id -u)" = 0 ] && ! chroot --userspec=nobody / test -x "$(command -v initdb)"; then
      skip_tests_of initdb "the user nobody cannot reach PostgreSQL in $PWD/.deps"
    fi
    do_without chromedriver h2load nghttp pgbouncer promtool tinyproxy
    skip_tests_of spdlog "spdlog comes from Debian"
    skip_tests_of grpcio "gRPC's test definitions come from Debian"
  fi
  need_conda grpcurl grpcurl
  conda_install otlp opentelemetry-proto python
  need_pprof
  need_api_tools
  has_io_uring || skip_tests_of io_uring "this system has no usable io_uring"
}

need_docs_tools() {
  conda_install doxygen doxygen=1.18 python # every warning is an error, and a new release may have new ones
}

need_format_tools() {
  need_packages git clang-format-19
  need_conda ruff ruff
  need_conda biome biome=2
}

need_lint_tools() {
  need_build_tools
  need_packages git clang-19 clang-tidy-22 shellcheck mypy
  need_grpc_protos
  need_conda actionlint actionlint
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
  need_packages podman buildah runc catatonit curl python3 iproute2 util-linux qemu-user
  need_pprof
}

need_bench_tools() {
  need_packages python3 wrk linux-perf util-linux nghttp2-client openssl golang-github-gorilla-websocket-dev \
    golang-github-valyala-fasthttp-dev cargo librust-tokio-dev librust-serde-json-dev libgrpc++-dev \
    protobuf-compiler-grpc golang-google-grpc-dev golang-github-lib-pq-dev golang-github-gomodule-redigo-dev
  if is_debian_12; then need_packages librust-hyper-dev; else need_packages librust-hyper-0.14-dev; fi
  if is_debian_12; then need_packages libh2o-evloop-dev; fi
  need_nginx
  need_postgresql
  need_redis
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
