#!/bin/sh
# Usage: install-pypy.sh DIRECTORY
# Unpacks Debian 13's PyPy and its dependencies, the C library included, into DIRECTORY.
# It uses the Debian mirror in apt's settings, and changes none of the system's packages.
set -eu

root=${1:?usage: install-pypy.sh DIRECTORY}
command -v apt-get >/dev/null || {
    echo "error: PyPy is downloaded with apt-get, which is not on PATH." >&2
    exit 1
}
state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$state/lists/partial" "$state/archives/partial" "$state/empty"
# With an empty package database, apt downloads every dependency.
: >"$state/status"

run_apt() {
    apt-get -qq -o Dir::Etc::SourceList="$state/sources.list" -o Dir::State::Lists="$state/lists" \
        -o Dir::Etc::SourceParts="$state/empty" -o Dir::Etc::PreferencesParts="$state/empty" \
        -o Dir::Etc::Preferences=/dev/null -o Dir::State::Status="$state/status" \
        -o Dir::Cache="$state" -o Dir::Cache::Archives="$state/archives" \
        -o APT::Sandbox::User="$(id -un)" "$@"
}

download_packages() {
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $1 trixie main" \
        >"$state/sources.list"
    run_apt --error-on=any update &&
        run_apt install --download-only --no-install-recommends pypy3
}

# Vendor repositories use these suite names too, so a match is only a candidate.
mirrors=$(apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' \
    'Component: main' | awk '$1 ~ /^(bookworm|trixie|forky|sid)$/ && !seen[$2]++ { print $2 }')
for mirror in $mirrors; do
    download_packages "$mirror" || continue
    for package in "$state"/archives/*.deb; do
        dpkg-deb --extract "$package" "$state/root"
    done
    rm -rf "$root"
    mv "$state/root" "$root"
    exit 0
done
echo "error: no Debian mirror in apt's settings provides pypy3 for Debian 13 (trixie)." >&2
exit 1
