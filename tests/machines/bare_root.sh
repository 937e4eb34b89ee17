#!/usr/bin/env bash
# Usage: bare_root.sh 12 | 13
#
# Runs the README's two commands in a new, minimal Debian, which gets only this machine's GCC and
# CMake. Run it as root, in a mount namespace of its own.
set -euo pipefail
source=$(cd "$(dirname "$0")/../.." && pwd)
declare -A suites=([12]=bookworm [13]=trixie)

work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
chmod 755 "$work"
bare=$work/root
mmdebstrap --quiet --variant=minbase "${suites[$1]}" "$bare"
cp /etc/hosts /etc/resolv.conf "$bare/etc"
git -c safe.directory='*' clone --quiet "$source" "$bare/weeklyd"

# Debian has neither in these versions, so they are in folders of their own.
compiler=$(realpath "$(g++ -print-file-name=include)/../../../../..")
cmake=$(realpath "$(dirname "$(realpath "$(command -v cmake)")")/..")
for folder in "$compiler" "$cmake"; do
  [[ $folder != /usr ]] || { echo "GCC and CMake must be installed outside /usr." >&2 && exit 1; }
  cp -a --parents "$folder" "$bare"
done
for program in cc c++ gcc g++ cmake ctest cpack; do
  cp -a --remove-destination "$(command -v $program)" "$bare/usr/local/bin"
done

# The root is a mount too, so that the tests can make namespaces in it.
mount --bind "$bare" "$bare"
trap 'umount --recursive --lazy "$bare"; rm -rf --one-file-system "$work"' EXIT
for folder in proc dev; do mount --rbind --make-rslave /$folder "$bare/$folder"; done
chroot "$bare" env -i HOME=/root PATH=/usr/local/bin:/usr/sbin:/usr/bin \
  sh -ec 'cd /weeklyd; scripts/demo; scripts/test'
