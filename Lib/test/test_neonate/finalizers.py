"""An object that logs its finalization, for tests of release order."""


class FinalizerLogger:
    """Appends `name` to `log` when it is finalized."""

    def __init__(self, log, name):
        self.log, self.name = log, name

    def __del__(self):
        self.log.append(self.name)
