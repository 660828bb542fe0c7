"""An exception that its handler cannot observe is never created."""

import contextlib
import sys
import textwrap

from .traces import ITERATIONS, TraceTestCase, define_module

SOURCE = """
class Plain:
    present = 1

class Logged:
    def __del__(self):
        log.append((sys._getframe(1).f_lineno, repr(sys.exception())))

class Defaulting(dict):
    def __missing__(self, key):
        return key

class Done(Exception):
    pass

class Noisy(Exception):
    def __init__(self, *args):
        log.append("created")

class View:
    def __init__(self, table):
        self.table = table
    def __getitem__(self, key):
        return self.table[key]

class Countdown:
    def __init__(self, count):
        self.count = count
    def __iter__(self):
        return self
    def __next__(self):
        if self.count == 0:
            raise StopIteration
        self.count -= 1
        return self.count

def check(key, error, local=None):
    if key != 0:
        raise error(key, "rejected")

def generate():
    yield 1

def function(container, key):
{}

def program(container, keys):
    log.clear()
    for key in keys:
        try:
            log.append(function(container, key))
        except Exception as error:
            log.append((repr(error), repr(error.__context__)))
    return log[:]
"""
KEYS = [5] * 2 * ITERATIONS + [0, "a", -9, 2**70, (1, 2), None, [], 0.0, 5]


class ElisionTests(TraceTestCase):
    def define_program(self, body):
        return define_module(SOURCE.format(textwrap.indent(body, "    ")), sys=sys, log=[])

    def count_elisions(self, body, container):
        module = self.define_program(body)
        self.run_differential(module.program, eval(container, vars(module)), KEYS)
        return self.counter_deltas["rule_exception_elided"]

    def test_trivial_handlers(self):
        for handler in [
            "except KeyError: return None",
            "except KeyError: return key",
            "except (TypeError, LookupError): pass",
            "except: value = 'default'",
            "except Exception: value = key",
        ]:
            with self.subTest(handler):
                body = f"try: value = container[key]\n{handler}\nreturn locals().get('value')"
                self.assertGreater(self.count_elisions(body, "{0: 'zero'}"), 0)

    def test_index_and_attribute(self):
        body = "try: return container[key]\nexcept IndexError: return 'missing'"
        self.assertGreater(self.count_elisions(body, "[1, 2]"), 0)
        body = "try: return container.absent\nexcept AttributeError: return 'missing'"
        self.assertGreater(self.count_elisions(body, "Plain()"), 0)

    def count_unwinds(self, body, container="None"):
        self.count_elisions(body, container)
        return self.counter_deltas["rule_frame_unwound"]

    def test_raise_statement(self):
        for statement in "raise Done", "raise KeyError(key, container)", "raise StopIteration(key)":
            with self.subTest(statement):
                body = f"try: {statement}\nexcept Exception: return key"
                self.assertGreater(self.count_elisions(body, "None"), 0)

    def test_raise_with_an_effect(self):
        for statement in "raise Noisy", "raise UnicodeDecodeError(key)", "raise Done(Logged())":
            with self.subTest(statement):
                body = f"try: {statement}\nexcept (Noisy, Done, ValueError): return key"
                self.assertEqual(self.count_elisions(body, "None"), 0)

    def test_handler_in_the_caller(self):
        body = "try: return container[key]\nexcept KeyError: return key"
        self.assertGreater(self.count_unwinds(body, "View({0: 1})"), 0)
        for arguments in "key, Done", "key, KeyError, container", "key, error=Done":
            with self.subTest(arguments):
                body = f"try: check({arguments})\nexcept (Done, LookupError): return 'failed'"
                self.assertGreater(self.count_unwinds(body, "Plain()"), 0)

    def test_end_of_an_iterator(self):
        body = "for item in Countdown(0): return item\nreturn key"
        self.assertGreater(self.count_unwinds(body), 0)

    def test_caller_that_observes_the_exception(self):
        for body in [
            "try: check(key, Done)\nexcept Done as error: return error.__traceback__.tb_lineno",
            "try: check(key, Done)\nexcept KeyError: return key",
            "try: check(key, Done, Logged())\nexcept Done: return key",
            "try: return View({})[key]\nexcept KeyError: return key",
        ]:
            with self.subTest(body):
                self.assertEqual(self.count_unwinds(body), 0)

    def test_local_of_the_callee_that_gains_a_finalizer(self):
        body = "try: check(key, Done, Logged() if key == 'a' else Plain)\nexcept Done: return key"
        self.assertGreater(self.count_unwinds(body), 0)

    def test_getattr(self):
        body = "try: return getattr(container, f'name{key}')\nexcept AttributeError: return key"
        self.assertGreater(self.count_elisions(body, "type('C', (), {'name0': 7})()"), 0)
        hooked = "type('C', (), {'__getattr__': lambda self, name: [].absent})()"
        self.assertEqual(self.count_elisions(body, hooked), 0)
        self.assertEqual(self.count_elisions(body.replace("container", "Logged()"), "None"), 0)

    def test_exhausted_generator(self):
        body = "g = generate(); next(g)\ntry: next(g)\nexcept StopIteration: return key"
        self.assertGreater(self.count_elisions(body, "None"), 0)

    def test_generator_based_context_manager(self):
        @contextlib.contextmanager
        def append_twice(log):
            log.append(1)
            yield
            log.append(2)

        def program():
            log = []
            for _ in range(ITERATIONS):
                with append_twice(log):
                    log.append(None)
            return log

        self.assertEqual(self.run_differential(program), [1, None, 2] * ITERATIONS)
        self.assertGreater(self.counter_deltas["rule_exception_elided"], 0)

    def test_observable_exceptions_are_created(self):
        for body in [
            "try: container[key]\nexcept KeyError as error: return error.args",
            "try: container[key]\nexcept KeyError: return repr(sys.exception())",
            "try: container[key]\nexcept KeyError: raise ValueError",
            "try: container[key]\nexcept IndexError: pass",
            "try: container[key]\nexcept (KeyError, int): pass",
            "try: container[key]\nfinally: pass",
            "try: Logged(), container[key]\nexcept KeyError: pass",
            "try: container[Logged()]\nexcept KeyError:\n    pass",
            "try: Logged().absent\nexcept AttributeError:\n    pass",
            "value = Logged()\ntry: container[key]\nexcept KeyError: value = None",
            "try: return Defaulting()[key]\nexcept KeyError: pass",
        ]:
            with self.subTest(body):
                self.assertEqual(self.count_elisions(body, "{0: 'zero'}"), 0)

    def test_rebinding_the_class_and_monitoring_invalidate_the_trace(self):
        module = self.define_program("try: container[key]\nexcept KeyError: return 'caught'")
        monitoring = sys.monitoring
        monitoring.use_tool_id(2, "test")
        self.addCleanup(monitoring.free_tool_id, 2)
        self.addCleanup(monitoring.set_events, 2, 0)

        def program():
            events = []
            monitoring.register_callback(2, monitoring.events.RAISE, lambda *_: events.append(1))
            results = [module.program({}, KEYS)]
            module.KeyError = ValueError
            results.append(module.program({}, KEYS))
            del module.KeyError
            results.append(module.program({}, KEYS))
            monitoring.set_events(2, monitoring.events.RAISE)
            results.append(module.program({}, KEYS))
            monitoring.set_events(2, 0)
            return results, len(events)

        _, event_count = self.run_differential(program)
        self.assertGreaterEqual(event_count, len(KEYS))
        self.assertGreater(self.counter_deltas["rule_exception_elided"], 0)
