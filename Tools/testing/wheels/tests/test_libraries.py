"""Hot programs on libraries that make objects, switch stacks or read frames from C."""

import importlib
import subprocess
import sys

import attrs
import greenlet
import pydantic
import pytest
import sqlalchemy
from distributed import Client, LocalCluster
from sqlalchemy import orm
from test.test_neonate import hot

ITERATIONS = 5000
NUMBERS = list(range(ITERATIONS))

CYTHON_MODULE = """
import sys

cdef class Counter:
    cdef public long total

    def add(self, factory, long number):
        point = factory(number, 1)
        self.total += point.x + point.y
        return sys._getframe().f_locals["i"]
"""


def test_pydantic_validates_and_rejects(run_hot):
    class Order(pydantic.BaseModel):
        number: int
        tags: list[str] = []

        @pydantic.field_validator("number")
        @classmethod
        def is_not_round(cls, number):
            if number % 1000 == 0:
                raise ValueError("round")
            return number

    def program():
        dumped, rejected = [], []
        for i in NUMBERS:
            try:
                dumped.append(Order(number=str(i)).model_dump())
            except pydantic.ValidationError:
                rejected.append(i)
        return dumped, rejected

    accepted = [{"number": i, "tags": []} for i in NUMBERS if i % 1000]
    assert run_hot(program) == (accepted, NUMBERS[::1000])


@pytest.mark.parametrize("slots", [False, True])
@pytest.mark.parametrize("frozen", [False, True])
def test_attrs_converts_and_fills_defaults(run_hot, slots, frozen):
    @attrs.define(slots=slots, frozen=frozen)
    class Item:
        number: int = attrs.field(converter=int, validator=attrs.validators.ge(0))
        parts: list = attrs.Factory(lambda self: [self.number], takes_self=True)

    def program():
        items = []
        for i in NUMBERS:
            items.append(Item(str(i)))
        return items

    assert [*map(attrs.astuple, run_hot(program))] == [(i, [i]) for i in NUMBERS]
    with pytest.raises(ValueError, match="must be >= 0"):
        Item(-1)


@pytest.mark.skipif(not hot.JIT_IS_ON, reason="needs the JIT")
@pytest.mark.parametrize("slots, frozen", [(True, False), (False, False), (True, True)])
def test_attrs_gets_null_stores(slots, frozen):
    from test.test_neonate import traces

    @attrs.define(slots=slots, frozen=frozen)
    class Item:
        number: int
        parts: list = attrs.Factory(list)

    trace, last = traces.TraceTestCase().run_constructor(Item)
    assert last == Item(traces.LAST_INDEX, [])
    assert trace.stores == [traces.SLOT_NULL if slots else traces.VALUE_NULL] * 2


def test_sqlalchemy_sees_every_store(run_hot):
    class Base(orm.DeclarativeBase):
        pass

    class Row(Base):
        __tablename__ = "rows"
        key: orm.Mapped[int] = orm.mapped_column(primary_key=True)
        value: orm.Mapped[int]

        def __init__(self, key):
            self.key = key
            self.value = key

    def program():
        for i in NUMBERS:
            session.add(Row(i))
        session.commit()
        for row in session.scalars(sqlalchemy.select(Row)):
            row.value *= 2
        return session.scalar(sqlalchemy.func.sum(Row.value))

    engine = sqlalchemy.create_engine("sqlite://")
    Base.metadata.create_all(engine)
    with orm.Session(engine) as session:
        assert run_hot(program) == 2 * sum(NUMBERS)
    engine.dispose()


def test_greenlets_switch_inside_a_constructor(run_hot):
    main = greenlet.getcurrent()

    class Paused:
        def __init__(self, number):
            self.before = number
            self.after = main.switch(self)

    def produce():
        for i in NUMBERS:
            paused = Paused(i)
            assert (paused.before, paused.after) == (i, -i)

    def program():
        producer = greenlet.greenlet(produce)
        paused, seen = producer.switch(), []
        while producer:
            seen.append((producer.gr_frame.f_back.f_locals["i"], [*vars(paused)]))
            paused = producer.switch(-paused.before)
        return seen

    assert run_hot(program) == [(i, ["before"]) for i in NUMBERS]


def test_cython_module_calls_back_and_reads_its_callers_frame(run_hot, tmp_path, monkeypatch):
    (tmp_path / "counting.pyx").write_text(CYTHON_MODULE)
    command = [sys.executable, "-m", "Cython.Build.Cythonize", "--inplace", "counting.pyx"]
    subprocess.check_call(command, cwd=tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    counter = importlib.import_module("counting").Counter()

    def program():
        seen = []
        for i in NUMBERS:
            seen.append(counter.add(hot.Point, i))
        return seen

    assert run_hot(program) == NUMBERS
    assert counter.total == sum(NUMBERS) + ITERATIONS


def test_dask_workers_compile():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        assert client.gather(client.map(hot.run_worker, range(4))) == [hot.WORKER_RESULT] * 4
