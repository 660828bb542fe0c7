"""A global's new value lives until the store ends, even if the old one's finalizer rebinds it."""

events = []
armed = False
held = None


class New:
    def __del__(self):
        if armed:
            events.append("the new value is finalized")


class Old:
    def __del__(self):
        global held
        if armed:
            held = None
            events.append("the old value's finalizer ends")


def main():
    global held, armed
    for i in range(5000):
        held = Old()
        armed = i == 4000
        held = New()
        armed = False


main()
print(*events, sep="\n")
