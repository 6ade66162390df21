#!/usr/bin/env bash
# gather.sh ROOT PROGRAM...: fills ROOT with the programs and all that they need, for an image that has nothing else.
# It needs pax-utils. For programs of another processor, OBJCOPY names their objcopy.
set -euo pipefail
root=$1
shift

# Symbols and line tables stay, so that backtraces and profiles name functions, files and lines.
install -D --target-directory "$root/usr/bin" "$@"
for program in "$root"/usr/bin/*; do "${OBJCOPY:-objcopy}" --compress-debug-sections=zlib "$program"; done

for program; do lddtree --list "$program" | tail -n +2; done | sort --unique | while read -r library; do
  install -D "$library" "$root$library"
  # Debian's libraries come with their licences. A library that was built by hand belongs to no package.
  { dpkg-query --search "*/$(basename "$(realpath "$library")")" 2>/dev/null || true; } |
    awk -F: '!/^diversion/ { print $1 }' |
    xargs -I {} install -D -m 644 /usr/share/doc/{}/copyright "$root"/usr/share/doc/{}/copyright
done
gzip --recursive "$root/usr/share/doc"

# The types of the files that a service sends.
install -D -m 644 /etc/mime.types "$root/etc/mime.types"

# Where Debian's OpenSSL looks for the authorities to trust.
install -D -m 644 /etc/ssl/certs/ca-certificates.crt "$root/usr/lib/ssl/cert.pem"
