"""Runs in the Python under test: prints one line for each random call of base64 and binascii.

The arguments are a seed and the number of inputs. Equal codecs print equal lines.
"""

import array
import base64
import binascii
import random
import sys
import zlib
from collections.abc import Callable
from typing import Any

type Codec = Callable[..., bytes]
type Options = dict[str, list[object]]

# 1 is true but not a bool, which selects the Python implementation.
FLAG: list[object] = [False, True, False, True, 1]
ALTCHARS: list[object] = [None, b"-_", b"=A"]
ASCII85: Options = {"foldspaces": FLAG, "adobe": FLAG}
CODECS: list[tuple[Codec, Options, Codec, Options]] = [
    (binascii.b2a_base64, {"newline": FLAG}, binascii.a2b_base64, {"strict_mode": FLAG}),
    (
        base64.b64encode,
        {"altchars": ALTCHARS},
        base64.b64decode,
        {"altchars": ALTCHARS, "validate": FLAG},
    ),
    (base64.urlsafe_b64encode, {}, base64.urlsafe_b64decode, {}),
    (base64.encodebytes, {}, base64.decodebytes, {}),
    (base64.b32encode, {}, base64.b32decode, {"casefold": FLAG, "map01": [None, b"L", "I"]}),
    (base64.b32hexencode, {}, base64.b32hexdecode, {"casefold": FLAG}),
    (base64.b16encode, {}, base64.b16decode, {"casefold": FLAG}),
    (base64.b85encode, {"pad": FLAG}, base64.b85decode, {}),
    (base64.z85encode, {}, base64.z85decode, {}),
    (
        base64.a85encode,
        ASCII85 | {"pad": FLAG, "wrapcol": [0, 0, 1, 7, 76]},
        base64.a85decode,
        ASCII85 | {"ignorechars": [b" \t\n\r\v", b"", b"\nyz!", b"~=", bytearray(b"\n")]},
    ),
]
DATA_FRAGMENTS = [b"\0" * 4, b" " * 4, b"\xff" * 4, b"\0", b" ", b"a", b"\x80\x7f"]
TEXT_FRAGMENTS = [
    *b'= == === ====== z y A a 0 1 ! u ~ <~ ~> uuuuu ~~~~~ s8W-! s8W-" |NsC0 |NsC1'.split(),
    *[b"", b" ", b"\n", b"\r\n", b"\0", b"\x80", b"\xfc", b"\xfd", b"\xfe", b"\xff"],
]


class BytesSubclass(bytes):
    pass


# An array has no terminating NUL, so ASan detects a read of one byte past its end.
CONVERTERS: list[Callable[[bytes], object]] = [
    *[bytes] * 8,
    *[bytearray] * 2,
    lambda data: array.array("B", list(data)),
    lambda data: memoryview(b"-" + data + b"A")[1:-1],
    lambda data: memoryview(data * 2)[::2],
    lambda data: data.decode("latin-1"),
    BytesSubclass,
]


def generate_data(generator: random.Random) -> bytes:
    # Results of more than 512 bytes leave the stack buffer of _PyBytesWriter.
    sizes = [0, 40, 240, 300, 380, 400, 500, 4080, 32750, 65520]
    size = generator.choices(sizes, [400, 150, 30, 30, 30, 30, 30, 5, 1, 1])[0]
    size += generator.randrange(41)
    if generator.random() < 0.6:
        return generator.randbytes(size)
    fragments = generator.sample(DATA_FRAGMENTS, generator.randint(1, 4))
    return b"".join(generator.choices(fragments, k=size))[:size]


def mutate_text(generator: random.Random, text: bytes) -> bytes:
    index = generator.choice([generator.randint(0, len(text)), len(text) - generator.randrange(9)])
    fragment = generator.choice([generator.choice(TEXT_FRAGMENTS), generator.randbytes(1)])
    removed_count = generator.choice([0, 0, 1, len(fragment), len(fragment), len(text)])
    text = text[:index] + fragment + text[index + removed_count :]
    return text.swapcase() if generator.random() < 0.05 else text


def summarize_bytes(data: bytes) -> str:
    return repr(data) if len(data) < 100 else f"<{len(data)} bytes, CRC {zlib.crc32(data)}>"


def log_call(generator: random.Random, codec: Codec, options: Options, data: bytes) -> bytes:
    """Return the codec's result, or data if it raises an exception."""
    keywords: dict[str, Any] = {name: generator.choice(each) for name, each in options.items()}
    argument = generator.choice(CONVERTERS)(data)
    # The line is started first, so that the output of a crash ends with the call.
    print(codec.__name__, type(argument).__name__, summarize_bytes(data), keywords, end=" -> ")
    sys.stdout.flush()
    try:
        result = codec(argument, **keywords)
    except Exception as error:
        print(ascii(error))
        return data
    print(type(result).__name__, summarize_bytes(result))
    return bytes(result)


def log_calls(seed: int, input_count: int) -> None:
    generator = random.Random(seed)
    for _ in range(input_count):
        encode, encode_options, decode, decode_options = generator.choice(CODECS)
        text = log_call(generator, encode, encode_options, generate_data(generator))
        for _ in range(4):
            log_call(generator, decode, decode_options, text)
            text = mutate_text(generator, text)


if __name__ == "__main__":
    log_calls(*map(int, sys.argv[1:]))
