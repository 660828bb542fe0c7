# A class with a custom mro() has no version tag, and may inherit from a class that is not a base.
class Unrelated:
    limit = 1

    def get_name(self):
        return "unrelated"


class Base:
    def get_kind(self):
        return "base"


class OtherBase:
    def get_kind(self):
        return "other base"


class Meta(type):
    def mro(cls):
        return [*super().mro()[:-1], Unrelated, object]


class Custom(Base, metaclass=Meta):
    def __init__(self, value):
        self.value = value


class Derived(Custom):
    pass


def read_attributes(cls):
    for index in range(20000):
        instance = cls(index)
        result = (instance.get_name(), instance.get_kind(), instance.limit, instance.value)
    return result


def print_attributes():
    print(read_attributes(Custom), read_attributes(Derived))


print_attributes()
Unrelated.limit = 2
print_attributes()
Unrelated.get_name = lambda self: "replaced"
print_attributes()
Custom.__bases__ = (OtherBase,)
print_attributes()
Custom.limit = 3
print_attributes()
Unrelated.value = property(lambda self: "property", lambda self, value: None)
print_attributes()
