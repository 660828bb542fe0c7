"""A CALL event shows a class method as bound."""

import sys


class Factory:
    @classmethod
    def create(cls, value):
        return value


def start_monitoring(is_last):
    if is_last:
        sys.monitoring.set_events(3, sys.monitoring.events.CALL)
    return "argument"


def log_call(code, offset, callee, first_argument):
    if getattr(callee, "__name__", "") == "create":
        print(type(callee).__name__, callee.__name__, first_argument == "argument")


sys.monitoring.use_tool_id(3, "case")
sys.monitoring.register_callback(3, sys.monitoring.events.CALL, log_call)
factory = Factory()
for expression in "Factory.create", "factory.create":
    exec(f"for i in range(3000): {expression}(start_monitoring(i == 2999))")
    sys.monitoring.set_events(3, 0)
