"""A class whose counter attribute has used up its version tags still invalidates on a change."""


class Root:
    def kind(self):
        return "root"


class Other:
    def kind(self):
        return "other"


class Base(Root):
    made = 0


class Item(Base):
    def __init__(self):
        self.number = Base.made
        Base.made += 1


CHANGES = {
    2000: lambda: setattr(Base, "made", 2**62 - 100),
    2500: lambda: setattr(Base, "made", 0.5),
    3000: lambda: setattr(Root, "kind", lambda self: "changed"),
    3500: lambda: setattr(Base, "__bases__", (Other,)),
    4000: lambda: setattr(Item, "made", -1),
    4500: lambda: delattr(Base, "made"),
}

try:
    for i in range(5000):
        item = Item()
        seen = item.number, item.made, item.kind()
        if i % 500 in (0, 1):
            print(i, seen)
        if i in CHANGES:
            CHANGES[i]()
except AttributeError as error:
    print(i, error)
