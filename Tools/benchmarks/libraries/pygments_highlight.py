"""Pygments: highlight generated Python, JavaScript, C, SQL, HTML and CSS as HTML and ANSI text.

Lexers and formatters are created per document; their compiled regular expressions stay cached.
"""

import random
import re
import zlib

from pygments import highlight
from pygments.formatters import HtmlFormatter, Terminal256Formatter
from pygments.lexers import get_lexer_by_name

DOCUMENT_COUNT = 42
FRAGMENTS = {
    "python": [
        'def NAME(NAME, NAME=NUMBER):\n    """TEXT."""\n    return [NAME * NUMBER for NAME in range(NUMBER) if NAME]',
        "@NAME.NAME\nclass NAME(NAME):\n    NAME: int = NUMBER  # TEXT",
        "try:\n    NAME = {'NAME': NUMBER, 'NAME': f'TEXT {NAME!r}'}\nexcept KeyError as NAME:\n    raise",
        "from NAME.NAME import NAME",
    ],
    "javascript": [
        "const NAME = async (NAME) => { await NAME.NAME(`TEXT ${NAME}`); return NUMBER; };",
        "// TEXT\nfor (let NAME = 0; NAME < NUMBER; NAME++) { NAME.push({NAME: 'TEXT', NAME: null}); }",
        "class NAME extends NAME { constructor() { super(); this.NAME = /NAME+/g; } }",
    ],
    "c": [
        "#define NAME NUMBER",
        'static int NAME(const char *NAME, size_t NAME)\n{\n    /* TEXT */\n    return NAME("TEXT\\n", NUMBER);\n}',
        "struct NAME { unsigned long NAME; double NAME[NUMBER]; };",
    ],
    "sql": [
        "SELECT NAME, COUNT(*) FROM NAME JOIN NAME ON NAME.id = NAME.id WHERE NAME > NUMBER GROUP BY 1;",
        "-- TEXT\nINSERT INTO NAME (NAME, NAME) VALUES (NUMBER, 'TEXT');",
    ],
    "html": [
        '<div class="NAME"><a href="/NAME/NUMBER">TEXT</a> &amp; <em>TEXT</em></div>',
        "<!-- TEXT --><script>var NAME = NUMBER;</script>",
    ],
    "css": [
        ".NAME > a:hover { margin: NUMBERpx auto; color: #fa0; font-family: 'NAME', serif; }",
        "/* TEXT */ @media (min-width: NUMBERpx) { #NAME { display: none; } }",
    ],
}


def generate_token(rng: random.Random, placeholder: str) -> str:
    if placeholder == "NUMBER":
        return str(rng.randrange(1000))
    if placeholder == "TEXT":
        return " ".join(generate_token(rng, "NAME") for _ in range(rng.randint(2, 7)))
    return "".join(rng.choice("bdklmnrst") + rng.choice("aeiou") for _ in range(rng.randint(2, 4)))


def generate_source(rng: random.Random, language: str) -> str:
    source = "\n".join(rng.choices(FRAGMENTS[language], k=rng.randint(20, 60)))
    return re.sub("NAME|NUMBER|TEXT", lambda match: generate_token(rng, match[0]), source)


def generate_inputs(seed: int) -> list[tuple[str, str]]:
    rng = random.Random(seed)
    return [
        (language, generate_source(rng, language))
        for _ in range(DOCUMENT_COUNT // len(FRAGMENTS))
        for language in FRAGMENTS
    ]


def run(documents: list[tuple[str, str]]) -> int:
    checksum = 0
    for index, (language, source) in enumerate(documents):
        formatter = HtmlFormatter(linenos="table") if index % 5 else Terminal256Formatter()
        checksum = zlib.crc32(
            highlight(source, get_lexer_by_name(language), formatter).encode(), checksum
        )
    return checksum
