"""Memory: stock returns the dividend itself when the modulus is 2**30 or more."""

VALUES = [1000 + index * 7919 % 100003 for index in range(500000)]


def run() -> int:
    kept = [[value % (2**31 - 1) for value in VALUES] for _ in range(4)]
    return sum(map(len, kept))
