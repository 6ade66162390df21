#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process. These settings are the guest's alone.
set -e
/bin/busybox --install -s /bin
mkdir -p /dev /host /changes /guest
mount -t devtmpfs dev /dev
while read -r module; do insmod "/modules/$module"; done </modules/order

mount -t 9p -o ro,trans=virtio,cache=loose,msize=512000 host /host
mount -t tmpfs changes /changes
mkdir /changes/upper /changes/work
mount -t overlay -o lowerdir=/host,upperdir=/changes/upper,workdir=/changes/work root /guest
{ read -r root && read -r checkout; } </folders
root=/guest$root
mkdir -p "$root$checkout"
mount --bind "/guest$checkout" "$root$checkout"
mount -t proc proc "$root/proc"
mount -t sysfs sys "$root/sys"
mount -t devtmpfs dev "$root/dev"
mount -t tmpfs run "$root/run"
mkdir "$root/run/tmp"
ln -s /proc/self/fd /dev/fd
cp /command "$root/run/command"

ip link set lo up
echo 4000000 >"$root/proc/sys/fs/file-max"
echo 1200000 >"$root/proc/sys/fs/nr_open"
ulimit -n 1200000

stty -F /dev/ttyS0 raw
{
  status=0
  chroot "$root" /bin/bash /run/command </dev/null 2>&1 || status=$?
  echo "$status" >/dev/ttyS1
} | cat >/dev/ttyS0
poweroff -f
