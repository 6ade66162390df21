#!/usr/bin/env bash
# boot.sh MEMORY COMMAND...: runs a command in an emulated guest, and exits with its status.
#
# The guest has Debian 12's kernel, limits of its own, and no network but loopback. It sees this machine's files, and
# what it writes to them stays in its memory.
set -euo pipefail
memory=$1
shift
kernel=$(echo .deps/kernel/boot/vmlinuz-*)
release=${kernel##*/vmlinuz-}
PATH=$PATH:/usr/sbin
scratch=$(mktemp --directory)
trap 'rm -rf "$scratch"' EXIT

mkdir -p "$scratch"/initramfs/{bin,modules}
cp "$(command -v busybox)" "$scratch/initramfs/bin/"
cp "$(dirname "$0")/init.sh" "$scratch/initramfs/init"
depmod --basedir .deps/kernel "$release"
modprobe --dirname "$PWD/.deps/kernel" --set-version "$release" --show-depends --all virtio_pci 9pnet_virtio 9p overlay |
  awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
  while read -r module; do
    cp "$module" "$scratch/initramfs/modules/"
    basename "$module" >>"$scratch/initramfs/modules/order"
  done
printf 'cd %q && PATH=%q LANG=C.UTF-8 TMPDIR=/run/tmp exec %s\n' "$PWD" "$PATH" "${*@Q}" >"$scratch/initramfs/command"
(cd "$scratch/initramfs" && find . | cpio --quiet --create --format newc) >"$scratch/initramfs.cpio"

# The command has the first serial port, its status the second, and the kernel the third.
timeout --foreground 4h qemu-system-x86_64 -accel tcg -cpu max -smp 2 -m "$memory" -nodefaults -nic none -display none \
  -no-reboot -kernel "$kernel" -initrd "$scratch/initramfs.cpio" -append 'console=ttyS2 panic=-1 mitigations=off' \
  -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap \
  -serial stdio -serial "file:$scratch/status" -serial "file:$scratch/kernel.log" </dev/null

status=$(tr -dc 0-9 <"$scratch/status")
if [ -z "$status" ]; then
  tail -n 30 "$scratch/kernel.log" >&2
  echo "vm: the guest stopped before the command ended" >&2
fi
exit "${status:-1}"
