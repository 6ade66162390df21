# shellcheck shell=bash
# The check for arm64: a cross build, and its tests in an emulated guest that has pages of 64 KiB.

# Debian for arm64, in this machine's release. It is unpacked and never configured, so no arm64 code runs outside the guest.
need_arm64_root() {
  local root=$PWD/.deps/arm64/root release link packages
  [ -f "$root/etc/hosts" ] && return
  release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  packages="$(debian_libraries) libc6-dev bash dash coreutils busybox-static cmake curl gdb openssl nghttp2-client"
  packages+=" python3 libseccomp2 python3-websockets"
  is_debian_12 || packages+=" libllhttp-dev"
  say "unpacking Debian $release for arm64 into .deps/arm64/root"
  as_root rm -rf "$root"
  mkdir -p "$root"
  as_root mmdebstrap --quiet --variant=extract --skip=check/qemu --architectures=arm64 --include="$packages" "$release" "$root" \
    "$(debian_mirror)"
  as_root chown -R "$(id -u):$(id -g)" "$root"
  if is_debian_12; then unpack_from trixie "$root" libllhttp-dev arm64; fi
  # The linker would follow an absolute link out of the root.
  find "$root/usr/lib/aarch64-linux-gnu" -lname '/*' | while read -r link; do
    ln --symbolic --force --relative --no-target-directory "$root$(readlink "$link")" "$link"
  done
  /usr/bin/python3 -m compileall -q "$root"/usr/lib/python3* >/dev/null
  mkdir -p "$root"/{proc,sys,dev,run,tmp}
  echo 'root:x:0:0::/:/bin/bash' >"$root/etc/passwd"
  printf '127.0.0.1 localhost\n::1 localhost\n' >"$root/etc/hosts"
}

need_arm64_kernel() {
  local folder=$PWD/.deps/arm64/linux
  [ .deps/arm64/Image -nt tools/arm64/kernel.config ] && return
  if [ ! -f "$folder/Makefile" ]; then
    unpack_from bookworm "$folder" 'linux-source-6\.1'
    tar --extract --strip-components=1 --directory "$folder" --file "$folder/usr/src/linux-source-6.1.tar.xz"
  fi
  say "building Linux for arm64"
  local make=(make --silent --directory "$folder" --jobs "$(nproc)" ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-)
  "${make[@]}" KCONFIG_ALLCONFIG="$PWD/tools/arm64/kernel.config" allnoconfig
  "${make[@]}" Image
  cp "$folder/arch/arm64/boot/Image" .deps/arm64/Image
}

need_arm64_tools() {
  need_build_tools
  need_packages g++-aarch64-linux-gnu qemu-system-arm cpio mmdebstrap make flex bison bc xz-utils
  need_arm64_root
  need_arm64_kernel
}

# Each case runs on both pollers. Of the programs' tests, it runs those that depend on the processor.
check_arm64() {
  local tests='^batch.(Unit|.*/2)|test_(demo|diagnostics|ordinary|seccomp)/'
  need_arm64_tools
  timed "the arm64 build" build arm64 dunlin-tests dunlin-demo ordinary-server
  tools/vm/boot.sh arm64 8G env DUNLIN_HANG_LIMIT=600 ctest --test-dir build/arm64 --build-config batches \
    --tests-regex "$tests" --no-tests=error --parallel 2 --timeout 1800 --output-on-failure
}
