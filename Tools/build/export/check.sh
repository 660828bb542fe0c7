#!/bin/sh
# Usage: check.sh EXPORT JIT FIRST [CONFIGURE OPTION...]
# Applies the series to the base, one patch at a time. Each must give the repository's commit.
# From the patch numbered FIRST on, it must also build, be unchanged by `make regen-cases` and pass
# the tests that it changes. The result must pass all our tests.
#
# One clone builds every commit with no JIT. A second has --enable-experimental-jit=JIT. It compiles
# the objects of each layer, and from the commit that enables the JIT on, it builds and runs the
# tests.
set -eu

export_directory=$(cd "$1" && pwd)
jit=$2
first_patch=$3
shift 3
export GIT_CONFIG_GLOBAL=/dev/null GIT_COMMITTER_NAME=check GIT_COMMITTER_EMAIL=check@localhost
step="the base"
trap '[ $? -eq 0 ] || echo >&2 "error: $step failed, for the reason above."' EXIT

build_and_regenerate() {
    make
    make regen-cases
    git diff --exit-code
}

# Takes paths on stdin. Without a name, the runner would run the whole suite.
run_tests() {
    sed -n '\|/cases/|d; s|^Lib/test/\(\(.*/\)\?test_[^/]*\)\.py$|\1|p' | tr / . |
        xargs --no-run-if-empty ./python -m test -j"$(nproc)" --timeout=1200 --verbose3
}

list_changed_files() {
    git diff --name-only --diff-filter=d HEAD~
}

# The DSL and the stencils become C only through their generators.
compile_jit_objects() {
    list_changed_files | grep -E '^Python/(jit/[^/]*/[^/]*|jit|optimizer[^/]*)\.[cS]$' |
        grep -Ev '_(uops|bytecodes)\.c$' | sed 's/\.[cS]$/.o/' | xargs --no-run-if-empty make
}

cd "$export_directory"
git clone --quiet --branch=main cpython applied
git -C applied checkout --quiet base
git -C applied worktree add --quiet --detach ../applied-jit base
(cd applied && ./configure "$@")
(cd applied-jit && ./configure --enable-experimental-jit="$jit" "$@")

number=0
for commit in $(git -C applied rev-list --reverse base..main); do
    number=$((number + 1))
    cd "$export_directory/applied"
    patch=$(ls "$export_directory/series/$(printf %04d $number)"-*.patch)
    step=${patch##*/}
    git am --keep-cr "$patch"
    git diff --exit-code "$commit"
    git -C ../applied-jit checkout --quiet "$commit"
    [ $number -ge "$first_patch" ] || continue

    build_and_regenerate
    if [ -d Python/jit/control ]; then
        cd ../applied-jit
        build_and_regenerate
    elif [ -d Python/jit ] && [ "$jit" != no ]; then
        (cd ../applied-jit && compile_jit_objects)
    fi
    list_changed_files | run_tests
    echo "Passed: $step"
done

step="the result with --enable-experimental-jit=$jit"
cd "$export_directory/applied-jit"
git ls-files Lib/test/test_neonate | run_tests
echo "Every commit from $first_patch to $number builds, regenerates unchanged and passes its tests."
