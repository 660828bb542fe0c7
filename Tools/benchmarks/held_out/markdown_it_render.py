"""markdown-it-py: parse generated Markdown with tables, build the syntax tree, and render HTML."""

import random
import re
import zlib

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

DOCUMENT_COUNT = 32
PHRASES = [
    "WORD WORD WORD",
    'WORD, WORD -- "WORD"',
    "*WORD **WORD** WORD*",
    "`WORD()`",
    "~~WORD~~ &amp; WORD\\*",
    "[WORD](https://WORD.test/WORD?page=2 'WORD')",
    "![WORD][logo]",
    "<kbd>WORD</kbd>",
]
BLOCKS = [
    "## PHRASE",
    "PHRASE PHRASE\nPHRASE PHRASE.",
    "- PHRASE\n- PHRASE\n  1. PHRASE\n  2. PHRASE",
    "> PHRASE\n> > PHRASE",
    "```python\nWORD = WORD < 3\n```",
    "| WORD | WORD |\n|:--|--:|\n| PHRASE | PHRASE |\n| PHRASE | WORD |",
    "PHRASE\n======\n\n---",
]
PARSER = MarkdownIt("commonmark", {"typographer": True}).enable(
    ["table", "strikethrough", "replacements", "smartquotes"]
)


def generate_document(rng: random.Random) -> str:
    text = "\n\n".join(["[logo]: /logo.png", *rng.choices(BLOCKS, k=rng.randint(20, 50))])
    text = re.sub("PHRASE", lambda _: rng.choice(PHRASES), text)
    return re.sub("WORD", lambda _: "".join(rng.choices("aeiklnorst", k=rng.randint(2, 9))), text)


def generate_inputs(seed: int) -> list[str]:
    rng = random.Random(seed)
    return [generate_document(rng) for _ in range(DOCUMENT_COUNT)]


def run(documents: list[str]) -> int:
    checksum = 0
    for document in documents:
        tokens = PARSER.parse(document)
        links = [
            node.attrs["href"] for node in SyntaxTreeNode(tokens).walk() if node.type == "link"
        ]
        html = PARSER.renderer.render(tokens, PARSER.options, {})
        checksum = zlib.crc32((html + repr(links)).encode(), checksum)
    return checksum
