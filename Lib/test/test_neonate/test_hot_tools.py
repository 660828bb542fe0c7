"""The standard library's debugger, profiler, mocks and process pools work on hot code."""

import unittest

from . import hot, modes


class Tools(hot.HotProcessMixin):
    def test_pdb_stops_in_a_constructor_and_changes_an_argument(self):
        program = """
            import io, pdb
            commands = ["break hot.Point.__init__, x == 700", "continue", "!print(x, y)", "!y = 0",
                        "next", "up", "!print(i, total)", "clear 1", "continue"]
            script = io.StringIO("\\n".join(commands))
            debugger = pdb.Pdb(stdin=script, stdout=(output := io.StringIO()), readrc=False)
            print(debugger.runeval("hot.sum_points()", {"hot": hot}))
            text = output.getvalue()
            print("700 1400" in text, f"700 {hot.sum_points(700)}" in text)
        """
        self.assertPrintsWhenHot(program, hot.TOTAL - 1400, "True True")

    def test_cprofile_counts_every_call(self):
        program = """
            import cProfile, pstats
            with cProfile.Profile() as profile:
                hot.sum_points()
            functions = pstats.Stats(profile).get_stats_profile().func_profiles
            print(functions["__init__"].ncalls, functions["double"].ncalls)
        """
        self.assertPrintsWhenHot(program, f"{hot.ITERATIONS} {hot.ITERATIONS}")

    def test_mock_patch_takes_effect_and_is_undone(self):
        program = """
            from unittest import mock
            def init(self, x, y):
                self.x = self.y = 1
            for patch in (mock.patch.object(hot, "double", return_value=0),
                          mock.patch.object(hot.Point, "__init__", init)):
                with patch:
                    print(hot.sum_points())
                print(hot.sum_points())
        """
        self.assertPrintsWhenHot(program, hot.TOTAL // 3, hot.TOTAL, 2 * hot.ITERATIONS, hot.TOTAL)

    def test_workers_of_a_pool_compile(self):
        program = """
            import multiprocessing
            for method in ("fork", "spawn", "forkserver"):
                with multiprocessing.get_context(method).Pool(2) as pool:
                    print(method, pool.map(hot.run_worker, range(4)) == [hot.WORKER_RESULT] * 4)
        """
        self.assertPrintsWhenHot(program, "fork True", "spawn True", "forkserver True")


class ToolsJitOff(Tools, modes.JitOff, unittest.TestCase):
    pass


class ToolsJitOn(Tools, modes.JitOn, unittest.TestCase):
    pass


class ToolsJitStressed(Tools, modes.JitStressed, unittest.TestCase):
    pass
