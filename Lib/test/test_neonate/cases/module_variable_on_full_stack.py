"""A module's attribute that keeps changing is loaded where the frame's stack has no spare slot."""

import types

settings = types.ModuleType("settings")


def read():
    return settings.value


def main():
    total = 0
    for i in range(20_000):
        if i % 2000 == 0:
            settings.value = i
        total += read()
    return total


print(main())
