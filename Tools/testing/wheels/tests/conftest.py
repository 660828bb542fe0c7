import pytest
from test.test_neonate import hot


@pytest.fixture
def run_hot():
    """Call a function whose loop must end up as machine code, if this build has the JIT."""

    def run(function):
        result = function()
        assert hot.is_compiled(function) == hot.JIT_IS_ON
        return result

    return run
