# shellcheck shell=bash
# Getting packages with apt.

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

can_use_apt() {
  command -v apt-get >/dev/null &&
    { [ "$(id -u)" = 0 ] || sudo --non-interactive true 2>/dev/null || [[ " $(id -Gn) " =~ \ (sudo|admin|wheel)\  ]]; }
}

is_installed() {
  [ "$(dpkg-query --show --showformat '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]
}

is_debian() {
  grep -Eqx 'VERSION_CODENAME=(bookworm|trixie)' /etc/os-release
}

is_debian_12() {
  grep -qx 'VERSION_CODENAME=bookworm' /etc/os-release
}

# apt_has REQUIREMENTS, written as in a Depends field.
apt_has() {
  apt-get satisfy --simulate "$1" >/dev/null 2>&1
}

need_packages() {
  local package missing=()
  command -v apt-get >/dev/null || die "this command needs Debian 12 or 13, and its packages $*"
  for package; do is_installed "$package" || missing+=("$package"); done
  [ ${#missing[@]} = 0 ] && return
  say "installing ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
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

# unpack_from RELEASE FOLDER PATTERN [ARCHITECTURE]: the last of the packages that match, from any release of Debian.
# It has a source list and a state folder of its own, so the system's apt set-up is not touched.
unpack_from() {
  local state=$PWD/.deps/apt mirror package
  local architecture=${4:-$(dpkg --print-architecture)}
  mirror=$(debian_mirror)
  mkdir -p "$state/lists/partial" "$2"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main" >"$state/sources.list"
  local own=(-o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=- -o Dir::State::Status=/dev/null
    -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state" -o "APT::Sandbox::User=$(id -un)"
    -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture")
  apt-get -qq "${own[@]}" update
  package=$(apt-cache "${own[@]}" pkgnames | grep -Ex "$3" | sort --version-sort | tail -n 1)
  say "unpacking $package of Debian $1 into $2/"
  (cd "$state" && apt-get -qq "${own[@]}" download "$package")
  dpkg -x "$state/$package"_*.deb "$2"
  rm -rf "$state"
}
