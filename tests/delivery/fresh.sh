#!/usr/bin/env bash
# fresh.sh RELEASE: the README's two commands, in a new root of that release of Debian. Then the .deb that they can
# make, in a second root that has nothing else.
# fresh.sh conda: the two commands as an ordinary user, in a root that has neither apt nor a compiler.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=tools/install.sh
source tools/install.sh
[ "$(id -u)" = 0 ] || die "this needs root"
scratch=$(mktemp --directory -p /var/tmp)
trap 'rm -rf --one-file-system "$scratch"' EXIT

# inside ROOT: runs the script on standard input there. Its mounts and its processes end with it.
inside() {
  {
    declare -f answers
    cat
  } >"$1/root/script"
  # shellcheck disable=SC2016  # the inner shell expands these
  unshare --mount --pid --fork --kill-child sh -ec '
    mount -t proc proc "$1/proc"
    mount --rbind /dev "$1/dev"
    mount --rbind /sys "$1/sys"
    exec chroot "$1" env -i HOME=/root PATH=/usr/local/bin:/usr/sbin:/usr/bin MAMBA_SSL_VERIFY=/etc/trusted.crt \
      NODE_EXTRA_CA_CERTS=/etc/trusted.crt bash -euo pipefail /root/script' sh "$1" </dev/null
}

# answers COMMAND...: starts a server, asks it for a greeting, and stops it.
# shellcheck disable=SC2317  # the scripts call it
answers() {
  : >/root/log
  "$@" >>/root/log 2>&1 &
  until grep -q 'listening on' /root/log; do
    kill -0 $! || { cat /root/log && false; }
    sleep 1
  done
  exec 3<>/dev/tcp/127.0.0.1/8080
  printf 'GET /hello/Debian HTTP/1.0\r\n\r\n' >&3
  grep 'Hello, Debian!' <&3
  exec 3<&-
  kill $!
  wait $!
}

copy_checkout() {
  mkdir "$1"
  git ls-files --cached --others --exclude-standard -z | tar --create --null --files-from - | tar --extract --directory "$1"
}

# share_sources ROOT: it then reaches conda-forge and npm as this machine does, and needs no other host.
share_sources() {
  need_micromamba
  install "$(command -v micromamba)" "$1/usr/local/bin/"
  cp /etc/hosts "$1/etc/hosts"
  cp /etc/ssl/certs/ca-certificates.crt "$1/etc/trusted.crt"
}

if [ "$1" = conda ]; then
  root=$scratch/root
  bootstrap trixie "$root" --variant minbase
  rm "$root"/usr/bin/apt*
  share_sources "$root"
  copy_checkout "$root/home/dunlin"
  # In place of CMake's download, so that the check needs no host but those of the packages.
  unpack_from trixie "$root/home/dunlin/.deps" libllhttp-dev
  chroot "$root" useradd user --home-dir /home
  chroot "$root" chown -R user /home
  inside "$root" <<'SCRIPT'
# Ubuntu's compiler has these flags by default.
export CXXFLAGS='-D_FORTIFY_SOURCE=3 -fstack-protector-strong' HOME=/home
dev=(setpriv --reuid user --regid user --clear-groups /home/dunlin/dev)
answers "${dev[@]}" run
"${dev[@]}" test
/home/dunlin/.deps/conda/bin/g++ --version
grep 'define BOOST_LIB_VERSION' /home/dunlin/.deps/conda/include/boost/version.hpp
SCRIPT
  say "conda-forge: all passed"
  exit
fi

bootstrap "$1" "$scratch/builder"
cp --archive "$scratch/builder" "$scratch/user"

share_sources "$scratch/builder"
copy_checkout "$scratch/builder/root/dunlin"
inside "$scratch/builder" <<'SCRIPT'
cd /root/dunlin
answers ./dev run
./dev test
./dev package
SCRIPT

cp "$scratch"/builder/root/dunlin/build/release/*.deb "$scratch/user/tmp/"
inside "$scratch/user" <<'SCRIPT'
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq /tmp/dunlin_*.deb >/dev/null
cp -r /usr/share/dunlin/starter /root/service
cd /root/service
cmake -B build && cmake --build build
ctest --test-dir build --output-on-failure
STARTER_KEY=only-for-this-check answers build/starter
answers dunlin-demo
complaints=$(systemd-analyze verify /usr/share/dunlin/deploy/dunlin-demo.{service,socket} 2>&1) || echo "$complaints"
[ -z "$complaints" ]
SCRIPT
say "Debian $1: all passed"
