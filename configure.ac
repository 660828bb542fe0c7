dnl Checks that Neonate can be built as asked, assembles the tree and runs CPython's configure.
dnl After an edit, run `autoconf` (2.71) and commit configure too.

AC_PREREQ([2.71])
AC_INIT([Neonate],
  m4_esyscmd_s([sed -n 's/.*define NEONATE_VERSION "\(.*\)"/\1/p' Include/internal/pycore_neonate.h]))
AC_CONFIG_SRCDIR([Tools/build/overlay/base.json])
AC_DISABLE_OPTION_CHECKING

AC_ARG_ENABLE([experimental-jit],
  [AS_HELP_STRING([--enable-experimental-jit@<:@=no|yes|yes-off@:>@],
    [build the JIT; with yes-off it runs only under PYTHON_JIT=1 (default is no)])],
  [], [enable_experimental_jit=no])
AC_ARG_ENABLE([base-only],
  [AS_HELP_STRING([--enable-base-only],
    [build the base without Neonate's changes, as `make baseline` does])],
  [], [enable_base_only=no])
AC_ARG_WITH([sources],
  [AS_HELP_STRING([--with-sources=DIRECTORY],
    [look for CPython's release tarball in DIRECTORY before downloading it])])
m4_divert_once([HELP_WITH], [
Every other option and variable goes to CPython's configure. Once the tree is
assembled, `tree/configure --help' lists them.])

dnl Configurations that cannot work

checkout=`cd "$srcdir" && pwd`
AS_IF([test -n "$with_sources"],
  [AS_IF([test -d "$with_sources"], [with_sources=`cd "$with_sources" && pwd`],
    [AC_MSG_ERROR([--with-sources=$with_sources is not a directory; name the one that contains CPython's release tarball])])])
for path in "$checkout" "`pwd`" "$with_sources"; do
  AS_CASE([$path], [*[[\ \	:\#\$\'\"\\\;\&\|\(\)%]]*],
    [AC_MSG_ERROR([make cannot handle the space or special character in '$path'; use a directory without it])])
done

AS_CASE([$enable_experimental_jit],
  [no|yes|yes-off], [],
  [interpreter*],
    [AC_MSG_ERROR([--enable-experimental-jit=$enable_experimental_jit is not supported: Neonate's traces run only as machine code; use yes, yes-off or no])],
  [AC_MSG_ERROR([--enable-experimental-jit=$enable_experimental_jit is not valid; use yes, yes-off or no])])
AS_IF([test "$enable_gil" = no],
  [AC_MSG_ERROR([--disable-gil is not supported: Neonate's optimizer relies on the GIL to keep other threads out of a trace; leave the option out])])
AS_IF([test "${enable_bolt-no}" != no],
  [AC_MSG_ERROR([--enable-bolt is not supported: it made Neonate no faster; use 'make fastest', which builds with PGO and LTO])])
AS_IF([test "$enable_base_only" != no && test "$enable_experimental_jit" != no],
  [AC_MSG_ERROR([--enable-base-only builds no JIT; leave out --enable-experimental-jit])])

AC_MSG_CHECKING([the platform])
native=`uname -m`-`uname -s | tr A-Z a-z`
platform=${host_alias:-$native}
AC_MSG_RESULT([$platform])
AS_CASE([$platform],
  [*x32|*ilp32|*android*], [supported=no],
  [x86_64-*linux*|aarch64-*linux*], [supported=yes],
  [supported=no])
AS_IF([test $supported = no],
  [AC_MSG_ERROR([$platform is not supported: Neonate generates code for 64-bit Linux on x86-64 and AArch64 only])])

dnl A build for another processor runs under qemu-user.
EMULATOR=
AS_IF([test "${platform%%-*}" != "${native%%-*}"],
  [EMULATOR="qemu-${platform%%-*} -L /usr/$platform"])
AC_SUBST([EMULATOR])
AC_SUBST([NATIVE], [$native-gnu])

dnl Programs

AC_ARG_VAR([PYTHON_FOR_REGEN], [the Python, 3.11 or newer, that assembles the tree and generates code])
AC_CACHE_CHECK([for Python 3.11 or newer], [ac_cv_path_PYTHON_FOR_REGEN],
  [AC_PATH_PROGS_FEATURE_CHECK([PYTHON_FOR_REGEN], [python3 python3.13 python3.12 python3.11],
    [ac_cv_path_PYTHON_FOR_REGEN=`"$ac_path_PYTHON_FOR_REGEN" -c 'import sys; sys.version_info < (3, 11) or print(sys.executable)' 2>/dev/null`
     test -n "$ac_cv_path_PYTHON_FOR_REGEN" && ac_path_PYTHON_FOR_REGEN_found=:])])
PYTHON_FOR_REGEN=$ac_cv_path_PYTHON_FOR_REGEN
AS_IF(["$PYTHON_FOR_REGEN" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null], [],
  [AC_MSG_ERROR([Python 3.11 or newer is needed to assemble the tree; install it (Debian: apt-get install python3) or set PYTHON_FOR_REGEN])])
export PYTHON_FOR_REGEN

AS_IF([test "$enable_experimental_jit" != no], [
  AC_MSG_CHECKING([for LLVM 19])
  for clang in clang-19 clang no; do
    AS_CASE([`$clang -dumpversion 2>/dev/null`], [19.*], [break])
  done
  AC_MSG_RESULT([$clang])
  AS_IF([test $clang = no],
    [AC_MSG_ERROR([the JIT's stencils need LLVM 19, and PATH has neither clang-19 nor a clang of that version; install it (Debian: apt-get install clang-19 llvm-19) or leave out --enable-experimental-jit])])
  AS_CASE([`llvm-readobj-19 --version 2>/dev/null; llvm-readobj --version 2>/dev/null`],
    [*"version 19."*], [],
    [AC_MSG_ERROR([the JIT's stencils need LLVM 19, and PATH has neither llvm-readobj-19 nor an llvm-readobj of that version; install it (Debian: apt-get install llvm-19) or leave out --enable-experimental-jit])])])

for program in bash cmp diff diff3 flock make patch tar xz; do
  AS_IF([command -v $program >/dev/null], [],
    [AC_MSG_ERROR([$program is not on PATH; install it (Debian: apt-get install bash diffutils make patch tar util-linux xz-utils)])])
done

dnl CPython's options: all but ours. The checkout is not its source directory.

dnl The distribution patches its expat sooner than a CPython release updates the bundled copy.
dnl A --without-system-expat on the command line comes later, and overrides this default.
UPSTREAM_ARGS=--with-system-expat
eval "set x $ac_configure_args"
shift
while test $[#] -gt 0; do
  AS_CASE([$[1]],
    [--srcdir], [shift],
    [--srcdir=*|--with-sources=*|--*able-base-only*], [],
    [UPSTREAM_ARGS="$UPSTREAM_ARGS '`AS_ECHO(["$[1]"]) | sed "s/'/'\\\\\\\\''/g"`'"])
  shift
done

dnl CPython's configure picks libmpdec's arithmetic before it has probed for this, and so
dnl would leave the faster kind out.
AS_CASE([$platform], [x86_64-*], [UPSTREAM_ARGS="ac_cv_gcc_asm_for_x64=yes $UPSTREAM_ARGS"])

OVERLAY="env PYTHONPATH=$checkout/Tools/build $PYTHON_FOR_REGEN -B -P -m overlay --checkout=$checkout --sources=$with_sources"
AS_IF([test "$enable_base_only" != no], [OVERLAY="$OVERLAY --base-only"])
AC_SUBST([OVERLAY])
AC_SUBST([SOURCES], [$with_sources])
AC_SUBST([JIT], [$enable_experimental_jit])

AC_MSG_NOTICE([assembling tree/])
$OVERLAY refresh || AS_EXIT([1])

AC_MSG_NOTICE([running CPython's configure in obj/])
rm -f Makefile
AS_MKDIR_P([obj])
(cd obj && eval "../tree/configure $UPSTREAM_ARGS") ||
  AC_MSG_ERROR([CPython's configure failed, for the reason above; obj/config.log has the details])

dnl CPython's configure does not look for the system's expat, so only `make` would fail without it.
MAKEFLAGS= make -C obj -f Makefile -f "$checkout/Tools/build/check-expat.mk" check-expat >&AS_MESSAGE_LOG_FD 2>&1 ||
  AC_MSG_ERROR([expat.h or libexpat is missing (see config.log); install them (Debian: apt-get install libexpat1-dev) or configure with --without-system-expat])

dnl Upstream's rules do not notice changed options, so objects built with others must go.
AS_IF([test -f obj/Makefile.configured && ! cmp -s obj/Makefile.pre obj/Makefile.configured],
  [AC_MSG_NOTICE([the options changed: cleaning obj/])
   make -C obj clean >/dev/null 2>&1])
cp obj/Makefile.pre obj/Makefile.configured

AC_CONFIG_FILES([Makefile:Makefile.pre.in])
AC_OUTPUT
