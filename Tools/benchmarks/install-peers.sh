#!/bin/sh
# Usage: install-peers.sh DIRECTORY
# Installs the interpreters that Neonate is compared with, each with a launcher in DIRECTORY/bin.
set -eu

conda=$(command -v micromamba || command -v conda) || {
    echo "error: the reference interpreters need micromamba or conda on PATH." >&2
    exit 1
}
mkdir -p "${1:?usage: install-peers.sh DIRECTORY}/bin"
root=$(cd "$1" && pwd)

install_cpython() {
    [ -x "$root/$1/bin/python" ] ||
        "$conda" create --quiet --yes --prefix "$root/$1" --override-channels \
            --channel conda-forge "python=$1" pip
}

write_launcher() {
    printf '#!/bin/sh\nexec env %s "$@"\n' "$2" >"$root/bin/$1"
    chmod +x "$root/bin/$1"
    echo "$root/bin/$1: $("$root/bin/$1" -V | paste -sd' ')"
}

install_cpython 3.15
write_launcher 3.15-jit "PYTHON_JIT=1 '$root/3.15/bin/python'"
write_launcher 3.15 "PYTHON_JIT=0 '$root/3.15/bin/python'"

install_cpython 3.13
write_launcher 3.13 "PYTHON_JIT=0 '$root/3.13/bin/python'"

# PyPy starts through the dynamic loader of the C library that was unpacked with it.
if [ -x "$root/pypy/usr/bin/pypy3" ] || "$(dirname "$0")/install-pypy.sh" "$root/pypy"; then
    set -- "$root"/pypy/usr/lib/*-linux-*/ld-linux*
    write_launcher pypy "'$1' --library-path '${1%/*}' '$root/pypy/usr/bin/pypy3'"
else
    echo "PyPy did not install, and is skipped."
fi

# CinderX extends 3.14, and compiles nothing until it is told to.
install_cpython 3.14
if "$root/3.14/bin/python" -m pip install --quiet --only-binary=:all: cinderx; then
    echo 'import cinderx.jit; cinderx.jit.auto()' \
        >"$root/3.14/lib/python3.14/site-packages/cinderx-jit.pth"
    write_launcher cinderx "PYTHON_JIT=0 '$root/3.14/bin/python'"
else
    echo "CinderX did not install, and is skipped."
fi
