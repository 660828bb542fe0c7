#!/bin/sh
# Installs the Debian packages of the named groups, where they are missing.
set -eu

packages=
for group; do
    case $group in
    bench) packages="$packages wrk" ;;
    build) packages="$packages build-essential ca-certificates ccache clang-19 gdb iproute2 llvm-19
        patch patchelf pkg-config python3 xz-utils libbz2-dev libexpat1-dev libffi-dev libgdbm-compat-dev
        libgdbm-dev liblzma-dev libncurses-dev libreadline-dev libsqlite3-dev libssl-dev linux-perf uuid-dev
        zlib1g-dev" ;;
    cross) packages="$packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user" ;;
    lint) packages="$packages autoconf clang-format-19 clang-tidy-19 git python3-venv" ;;
    *) echo "error: '$group' is not a group of packages; use bench, build, cross or lint." >&2; exit 2 ;;
    esac
done

if ! command -v dpkg-query >/dev/null; then
    echo "This system is not Debian, so nothing is installed. These are needed:" $packages
    exit 0
fi

missing=
for package in $(printf '%s\n' $packages | sort -u); do
    dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null |
        grep -qx installed || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "Installing missing packages:$missing"
sudo=
[ "$(id -u)" -eq 0 ] || sudo=sudo
# A failed update of some other repository need not stop the installation.
$sudo apt-get -qq update || true
$sudo env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends $missing || {
    echo "error: the packages could not be installed. As root, run: apt-get install$missing" >&2
    exit 1
}
