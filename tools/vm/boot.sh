#!/usr/bin/env bash
# boot.sh amd64|arm64 MEMORY COMMAND...: runs a command in an emulated guest, and exits with its status.
#
# The guest has Linux 6.1, limits of its own, and no network but loopback. It sees this machine's files, and what it
# writes to them stays in its memory. On arm64 it sees only the checkout, and has .deps/arm64/root as its root.
set -euo pipefail
architecture=$1 memory=$2
shift 2
PATH=$PATH:/usr/sbin
scratch=$(mktemp --directory)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$scratch"/initramfs/{bin,modules}
touch "$scratch/initramfs/modules/order"

copy_modules() {
  depmod --basedir .deps/kernel "$1"
  modprobe --dirname "$PWD/.deps/kernel" --set-version "$1" --show-depends --all virtio_pci 9pnet_virtio 9p overlay |
    awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
    while read -r module; do
      cp "$module" "$scratch/initramfs/modules/"
      basename "$module" >>"$scratch/initramfs/modules/order"
    done
}

# The command has the serial port ttyS0, its status has ttyS1, and the kernel has a third.
if [ "$architecture" = amd64 ]; then
  kernel=$(echo .deps/kernel/boot/vmlinuz-*)
  copy_modules "${kernel##*/vmlinuz-}"
  root='' console=ttyS2
  machine=(qemu-system-x86_64 -cpu 'max,la57=off' -serial stdio -serial "file:$scratch/status" -serial "file:$scratch/kernel.log")
elif [ "$architecture" = arm64 ]; then
  kernel=.deps/arm64/Image root=$PWD/.deps/arm64/root console=ttyAMA0
  machine=(qemu-system-aarch64 -machine virt -cpu neoverse-n1 -serial "file:$scratch/kernel.log"
    -chardev 'stdio,id=output' -device 'pci-serial,chardev=output'
    -chardev "file,id=status,path=$scratch/status" -device 'pci-serial,chardev=status')
else
  echo "vm: the first argument must be amd64 or arm64" >&2
  exit 2
fi

cp "$root/bin/busybox" "$scratch/initramfs/bin/"
cp "$(dirname "$0")/init.sh" "$scratch/initramfs/init"
printf '%s\n' "$root" "$PWD" >"$scratch/initramfs/folders"
printf 'cd %q && PATH=%q LANG=C.UTF-8 TMPDIR=/run/tmp exec %s\n' "$PWD" "$PATH" "${*@Q}" >"$scratch/initramfs/command"
(cd "$scratch/initramfs" && find . | cpio --quiet --create --format newc) >"$scratch/initramfs.cpio"

timeout --foreground 4h "${machine[@]}" -accel tcg -smp 2 -m "$memory" -nodefaults -nic none -display none -no-reboot \
  -kernel "$kernel" -initrd "$scratch/initramfs.cpio" \
  -append "console=$console panic=-1 mitigations=off thash_entries=2097152" \
  -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap </dev/null

status=$(tr -dc 0-9 <"$scratch/status")
if [ -z "$status" ]; then
  tail -n 30 "$scratch/kernel.log" >&2
  echo "vm: the guest stopped before the command ended" >&2
fi
exit "${status:-1}"
