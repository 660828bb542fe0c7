"""Jinja2: compile templates in a new environment, and render templates from a warm environment."""

import random
import zlib
from dataclasses import dataclass

from jinja2 import DictLoader, Environment

TEMPLATE_COUNT = 14
RENDER_COUNT = 150
FRAGMENTS = [
    "<p>{{ NAME|default('missing')|title }} {{ title|truncate(LIMIT + 5) }}</p>",
    "<table>{% for user in users %}<tr class='{{ loop.cycle('a', 'b') }}'><td>{{ loop.index }}</td>"
    "<td>{{ user.name }}</td><td>{{ '%.2f'|format(user.balance) }}</td></tr>{% endfor %}</table>",
    "{% for user in users if user.age > LIMIT %}{{ widgets.badge(user.name, level=user.age // 10) }}"
    "{% else %}none{% endfor %}",
    "{% for team, members in users|groupby('team') %}<h2>{{ team|upper }}</h2>"
    "{{ members|map(attribute='name')|join(', ') }}{% endfor %}",
    "{% set NAME = users|selectattr('age', 'gt', LIMIT)|list %}{% if NAME|length > 5 %}many"
    "{% elif NAME %}{{ NAME[0].name }}{% else %}zero{% endif %}",
    "<dl>{% for key, value in options|dictsort %}<dt>{{ key }}</dt><dd>{{ value|e }}</dd>{% endfor %}</dl>",
    "{% for user in (users|sort(attribute='age'))[:5] %}{% include 'card.html' %}{% endfor %}",
    "{% call widgets.panel('NAME') %}{{ users|sum(attribute='age') + LIMIT }}{% endcall %}",
]
SHARED_TEMPLATES = {
    "base.html": "<html><title>{% block title %}{{ title }}{% endblock %}</title>{% block body %}{% endblock %}</html>",
    "card.html": "<div>{{ user.name|capitalize }} ({{ user.age }}) {{ user.tags|join('/') }}</div>",
    "widgets.html": "{% macro badge(text, level=0) %}<b class='l{{ level }}'>{{ text }}</b>{% endmacro %}"
    "{% macro panel(name) %}<section id='{{ name }}'>{{ caller() }}</section>{% endmacro %}",
}


@dataclass
class User:
    name: str
    age: int
    balance: float
    team: str
    tags: list[str]


def generate_word(rng: random.Random) -> str:
    return "".join(rng.choice("bdklmnrst") + rng.choice("aeiou") for _ in range(rng.randint(2, 4)))


def generate_template(rng: random.Random) -> str:
    body = "\n".join(
        fragment.replace("NAME", generate_word(rng)).replace("LIMIT", str(rng.randint(10, 60)))
        for fragment in rng.choices(FRAGMENTS, k=rng.randint(5, 10))
    )
    return (
        "{% extends 'base.html' %}{% import 'widgets.html' as widgets %}"
        "{% block title %}{{ super() }}!{% endblock %}{% block body %}" + body + "{% endblock %}"
    )


def generate_context(rng: random.Random) -> dict[str, object]:
    users = [
        User(
            generate_word(rng) + rng.choice(["", " & co", " <x>"]),
            rng.randint(18, 80),
            rng.random() * 1000,
            rng.choice(["red", "green", "blue"]),
            [generate_word(rng) for _ in range(rng.randrange(4))],
        )
        for _ in range(rng.randint(5, 40))
    ]
    options = {generate_word(rng): rng.choice([1, 2.5, None, "<on>"]) for _ in range(8)}
    return {
        "title": " ".join(generate_word(rng) for _ in range(9)),
        "users": users,
        "options": options,
    }


def generate_pages(rng: random.Random) -> dict[str, str]:
    return {f"page{index}.html": generate_template(rng) for index in range(TEMPLATE_COUNT)}


def create_environment(pages: dict[str, str]) -> Environment:
    return Environment(loader=DictLoader(SHARED_TEMPLATES | pages), autoescape=True)


Inputs = tuple[dict[str, str], list[tuple[str, dict[str, object]]]]
WARM_ENVIRONMENT = create_environment(generate_pages(random.Random(1)))


def generate_inputs(seed: int) -> Inputs:
    rng = random.Random(seed)
    pages = generate_pages(rng)
    return pages, [(rng.choice(list(pages)), generate_context(rng)) for _ in range(RENDER_COUNT)]


def run(inputs: Inputs) -> int:
    pages, renders = inputs
    checksum = 0
    environment = create_environment(pages)
    for name in pages:
        checksum = zlib.crc32(
            environment.get_template(name).render(renders[0][1]).encode(), checksum
        )
    for name, context in renders:
        checksum = zlib.crc32(
            WARM_ENVIRONMENT.get_template(name).render(context).encode(), checksum
        )
    return checksum
