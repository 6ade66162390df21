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
mount -t proc proc /guest/proc
mount -t sysfs sys /guest/sys
mount -t devtmpfs dev /guest/dev
mount -t tmpfs run /guest/run
mkdir /guest/run/tmp
ln -s /proc/self/fd /dev/fd
cp /command /guest/run/command

ip link set lo up
echo 4000000 >/guest/proc/sys/fs/file-max
echo 1200000 >/guest/proc/sys/fs/nr_open
ulimit -n 1200000

stty -F /dev/ttyS0 raw
{
  status=0
  chroot /guest /bin/bash /run/command </dev/null 2>&1 || status=$?
  echo "$status" >/dev/ttyS1
} | cat >/dev/ttyS0
poweroff -f
