"""What configure passes on and refuses, and what the GNUmakefile does before it."""

import sys

from .fixture import LINES, PROJECT, ProjectTestCase, replace_in_file, write_file


class ConfigureTests(ProjectTestCase):
    def add_llvm(self, version, readobj_version="19.1.7"):
        for suffix in ("", "-19"):
            self.add_program(f"clang{suffix}", f"#!/bin/sh\necho {version}\n")
            self.add_program(
                f"llvm-readobj{suffix}", f"#!/bin/sh\necho version {readobj_version}\n"
            )

    def read_upstream_arguments(self, directory):
        return set((directory / "obj/arguments").read_text().splitlines())

    def test_every_option_but_ours_is_passed_on(self):
        self.add_llvm("19.1.7")
        options = {"--with-pydebug", "--enable-experimental-jit=yes-off", "CFLAGS=-O1 -DA='b c'"}
        self.run_configure(*options, "--with-sources=../www", "--srcdir", self.checkout)
        self.assertLessEqual(options, passed := self.read_upstream_arguments(self.build))
        added = {each.partition("=")[0] for each in passed - options}
        self.assertEqual(
            added - {"ac_cv_gcc_asm_for_x64"}, {"PYTHON_FOR_REGEN", "--with-system-expat"}
        )

    def test_decimal_gets_its_assembly_on_x86_64_only(self):
        for host, expected in ("x86_64-linux-gnu", True), ("aarch64-linux-gnu", False):
            with self.subTest(host):
                self.run_configure(f"--host={host}")
                passed = self.read_upstream_arguments(self.build)
                self.assertEqual("ac_cv_gcc_asm_for_x64=yes" in passed, expected)

    def test_unsupported_configurations(self):
        for option, reason in {
            "--enable-experimental-jit=interpreter": "only as machine code",
            "--enable-experimental-jit=maybe": "not valid",
            "--disable-gil": "relies on the GIL",
            "--enable-bolt": "no faster.*make fastest",
            "--host=riscv64-linux-gnu": "x86-64 and AArch64 only",
            "--host=aarch64-apple-darwin": "x86-64 and AArch64 only",
            "PYTHON_FOR_REGEN=false": "Python 3.11 or newer",
        }.items():
            with self.subTest(option):
                self.assertConfigureFails(option, error=reason)

    def test_space_in_a_path(self):
        self.run_configure(cwd=self.root / "my build", error="space.*my build")
        self.checkout = self.checkout.rename(self.root / "my checkout")
        self.assertConfigureFails(error="space.*my checkout")

    def test_only_the_jit_needs_llvm_19(self):
        self.add_llvm("18.1.8")
        self.assertConfigureFails(
            "--enable-experimental-jit", error="LLVM 19.*apt-get install clang-19"
        )
        self.add_llvm("19.1.7", readobj_version="18.1.8")
        self.assertConfigureFails(
            "--enable-experimental-jit", error="llvm-readobj-19.*install llvm-19"
        )
        self.run_configure()

    def test_system_expat_is_the_default(self):
        self.run_configure("--without-system-expat")
        arguments = (self.build / "obj/arguments").read_text().splitlines()
        self.assertEqual(
            [argument for argument in arguments if "expat" in argument],
            ["--with-system-expat", "--without-system-expat"],
        )

    def test_missing_system_expat(self):
        self.run_configure()
        makefile_path = self.tree / "Makefile.pre.in"
        replace_in_file(makefile_path, "\nall ", "MODULE_PYEXPAT_STATE=yes\nCC=false\nall ")
        self.run_configure(error="expat.h.*libexpat1-dev.*--without-system-expat")
        replace_in_file(makefile_path, "CC=", "MODULE_PYEXPAT_CFLAGS=-IModules/expat\nCC=")
        self.run_configure("--without-system-expat")

    def test_stencil_build_accepts_the_clang_that_configure_accepts(self):
        self.environment |= {"PATH": str(self.root / "bin"), "PYTHONPATH": f"{PROJECT}/Tools/jit"}
        script = "import neonate_targets; print(neonate_targets.find_llvm_tool('clang'))"
        command = (sys.executable, "-B", "-c", script)
        self.add_program("clang", "#!/bin/sh\necho clang version 18.1.8\n")
        self.run_command(*command, error="neither clang-19 nor a clang of LLVM 19")
        for name in ("clang", "clang-19"):
            self.add_program(name, "#!/bin/sh\necho clang version 19.1.7\n")
            self.assertEqual(self.run_command(*command), f"{self.root}/bin/{name}\n")

    def test_upstreams_configure_fails(self):
        self.run_configure("--with-fault", error="CPython's configure failed")
        self.assertFalse((self.build / "Makefile").exists())

    def test_unrelated_directory_is_not_modified(self):
        write_file(self.tree / "notes", "mine")
        self.run_configure(error="not an assembled tree")
        self.assertFileEqual(self.tree / "notes", "mine")

    def test_only_changed_options_discard_objects(self):
        self.run_configure()
        self.run_make()
        self.run_configure()
        self.assertTrue((self.build / "python").exists())
        self.run_configure("--with-pydebug")
        self.assertFalse((self.build / "python").exists())

    def test_target_that_needs_the_jit(self):
        self.run_configure()
        self.run_make("demo", error="needs the JIT.*--enable-experimental-jit")

    def test_make_in_a_fresh_checkout_configures_once(self):
        self.add_llvm("19.1.7")
        self.assertIn("nothing to clean", self.run_make("distclean", cwd=self.checkout))
        self.run_make(cwd=self.checkout)
        self.assertFileEqual(self.checkout / "python", LINES)
        self.assertIn("--enable-experimental-jit", self.read_upstream_arguments(self.checkout))
        self.assertNotIn("Configuring", self.run_make(cwd=self.checkout))

    def test_directories_of_tools_define_targets(self):
        write_file(self.checkout / "Tools/more/targets.mk", "## Say more\nmore:\n\t@echo $(JIT)\n")
        listing = self.run_make("help", cwd=self.checkout)
        self.assertRegex(listing, r"(?ms)\Aall +Build .*^more +Say more$")
        self.assertFalse((self.checkout / "Makefile").exists())
        self.run_configure()
        self.assertEqual(self.run_make("help"), listing)
        self.assertEqual(self.run_make("more"), "no\n")

    def test_installing_from_a_clone_into_a_relative_destdir(self):
        self.environment |= {"GIT_AUTHOR_NAME": "a", "GIT_COMMITTER_NAME": "a", "EMAIL": "a@b"}
        for command in (["init"], ["add", "."], ["commit", "--message=All"]):
            self.run_command("git", *command, cwd=self.checkout)
        self.run_command("git", "clone", self.checkout.as_uri(), ".")
        self.run_make("install", "altinstall", "DESTDIR=stage", "CONFIGURE_ARGS=--prefix=/opt/here")
        self.assertIn("--prefix=/opt/here", self.read_upstream_arguments(self.build))
        for target in ("install", "altinstall"):
            self.assertFileEqual(self.build / "stage" / target, LINES)

    def test_missing_packages_are_named_and_installed_with_sudo(self):
        self.add_program("dpkg-query", '#!/bin/sh\n[ "$3" = llvm-19 ] || echo installed\n')
        self.add_program("id", "#!/bin/sh\necho 1000\n")
        self.add_program("sudo", '#!/bin/sh\necho with sudo\nexec "$@"\n')
        write_file(self.checkout / "Makefile", "demo:\n\t@echo the demo\n")
        self.assertEqual(
            self.run_make("demo", cwd=self.checkout),
            "Installing missing packages: llvm-19\nwith sudo\nwith sudo\nthe demo\n",
        )
        self.assertRegex((self.root / "bin/apt-get.log").read_text(), r"install \S+ llvm-19\n")
