"""An AttributeError from a hot __getattr__ or __get__ says what was asked of which object."""


def answer(owner):
    if owner.is_broken:
        raise AttributeError
    return abs


class Field:
    def __get__(self, owner, kind):
        return answer(owner)


class Described:
    field = Field()


class Proxy:
    def __getattr__(self, name):
        return answer(self)


def load(owner):
    return owner.field


def call(owner):
    return owner.field(1)


def main(owner, use):
    try:
        for owner.is_broken in [False] * 5000 + [True]:
            use(owner)
    except AttributeError as error:
        print(type(owner).__name__, use.__name__, error.name, error.obj is owner)


for kind in Described, Proxy:
    for use in load, call:
        main(kind(), use)
