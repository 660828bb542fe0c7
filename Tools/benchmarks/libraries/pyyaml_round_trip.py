"""PyYAML: dump generated deployment manifests and load them, with the pure-Python dumper and loader."""

import datetime
import random
import zlib

import yaml

DOCUMENT_COUNT = 42


def generate_word(rng: random.Random) -> str:
    return "".join(rng.choice("bdklmnrst") + rng.choice("aeiou") for _ in range(rng.randint(2, 5)))


def generate_scalar(rng: random.Random) -> object:
    return rng.choice(
        [
            generate_word(rng),
            rng.randrange(10000),
            rng.randrange(1000) / 8,
            rng.random() < 0.5,
            None,
            f"{generate_word(rng)}: #{rng.randrange(99)}",
            datetime.date(2024, rng.randint(1, 12), rng.randint(1, 28)),
            "\n".join(generate_word(rng) for _ in range(3)),
        ]
    )


def generate_manifest(rng: random.Random) -> dict[str, object]:
    labels = {generate_word(rng): generate_word(rng) for _ in range(rng.randint(1, 4))}
    containers = [
        {
            "name": generate_word(rng),
            "image": f"registry.test/{generate_word(rng)}:{rng.randrange(9)}.{rng.randrange(30)}",
            "ports": [rng.randint(1024, 9999) for _ in range(rng.randrange(4))],
            "env": [
                {"name": generate_word(rng).upper(), "value": generate_scalar(rng)}
                for _ in range(rng.randrange(8))
            ],
            "limits": {"cpu": rng.randint(1, 16) / 4, "memory": f"{rng.randint(1, 32) * 64}Mi"},
        }
        for _ in range(rng.randint(1, 4))
    ]
    description = " ".join(generate_word(rng) for _ in range(rng.randint(3, 30)))
    return {
        "metadata": {"name": generate_word(rng), "labels": labels, "description": description},
        "spec": {"replicas": rng.randint(1, 20), "selector": labels, "containers": containers},
    }


def generate_inputs(seed: int) -> list[dict[str, object]]:
    rng = random.Random(seed)
    return [generate_manifest(rng) for _ in range(DOCUMENT_COUNT)]


def run(manifests: list[dict[str, object]]) -> int:
    checksum = 0
    for index, manifest in enumerate(manifests):
        text = yaml.dump(
            manifest, Dumper=yaml.SafeDumper, default_flow_style=False if index % 3 else None
        )
        loaded = yaml.load(text, Loader=yaml.SafeLoader)
        checksum = zlib.crc32((text + repr(loaded)).encode(), checksum)
    return checksum
