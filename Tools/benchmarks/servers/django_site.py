"""The shop of libraries/django_request.py, with reviews in a database, for gunicorn --preload.

As a script, it prints the requests of the load. They differ from those of the warm-up.
"""

import gc
import io
import json
import os
import random
import sys

import django_request as shop
from django.conf import settings
from django.db import connection, models
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import path

PRODUCT_COUNT = 200
HEADERS = {
    "Host": "shop.test",
    "Accept-Language": "en-US,en;q=0.8",
    "Cookie": f"csrftoken={shop.CSRF_TOKEN}; theme=dark",
    "Content-Type": "application/x-www-form-urlencoded",
}

# The requests only read, so each worker can use the copy that it inherits.
settings.DATABASES["default"] = {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}
shop.TEMPLATES["reviews.html"] = """{% extends "base.html" %}{% block content %}
{% for review in reviews %}<article><h2>{{ review.author.name|capfirst }}: {{ review.rating }}</h2>
<p>{{ review.text|truncatechars:80 }}</p></article>{% endfor %}{% endblock %}"""


class Author(models.Model):
    name = models.CharField(max_length=30)

    class Meta:
        app_label = "shop"


class Review(models.Model):
    product_id = models.IntegerField(db_index=True)
    author = models.ForeignKey(Author, on_delete=models.CASCADE)
    rating = models.IntegerField()
    text = models.TextField()

    class Meta:
        app_label = "shop"


def list_reviews(request: HttpRequest, product_id: int) -> HttpResponse:
    reviews = Review.objects.filter(product_id=product_id).select_related("author")
    return render(request, "reviews.html", {"reviews": reviews.order_by("-rating", "id")[:10]})


def show_author(request: HttpRequest, author_id: int) -> HttpResponse:
    author = Author.objects.get(id=author_id)
    reviews = Review.objects.filter(author=author, rating__gte=2)
    totals = reviews.aggregate(count=models.Count("id"), best=models.Max("rating"))
    return JsonResponse({"name": author.name, **totals})


shop.URL_PATTERNS += [
    path("products/<int:product_id>/reviews/", list_reviews),
    path("api/authors/<int:author_id>/", show_author),
]


def create_data() -> None:
    rng = random.Random(0)
    shop.PRODUCTS[:] = (shop.generate_product(rng, index) for index in range(PRODUCT_COUNT))
    with connection.schema_editor() as editor:
        editor.create_model(Author)
        editor.create_model(Review)
    authors = Author.objects.bulk_create(Author(name=name) for name in shop.generate_words(rng, 50))
    Review.objects.bulk_create(
        Review(
            product_id=rng.randrange(PRODUCT_COUNT),
            author=rng.choice(authors),
            rating=rng.randint(1, 5),
            text=" ".join(shop.generate_words(rng, rng.randint(3, 30))),
        )
        for _ in range(5 * PRODUCT_COUNT)
    )


def generate_request(rng: random.Random) -> tuple[str, str, str, bytes]:
    """Return the method, path, query string and body of one request."""
    match rng.choices(["reviews", "author", "shop"], [3, 1, 8])[0]:
        case "reviews":
            return "GET", f"/products/{rng.randrange(PRODUCT_COUNT)}/reviews/", "", b""
        case "author":
            return "GET", f"/api/authors/{rng.randint(1, 50)}/", "", b""
    return shop.generate_request(rng)


def warm_up(rng: random.Random, request_count: int) -> None:
    for _ in range(request_count):
        method, request_path, query, body = generate_request(rng)
        environ = {
            **{f"HTTP_{name.upper().replace('-', '_')}": text for name, text in HEADERS.items()},
            "REQUEST_METHOD": method,
            "PATH_INFO": request_path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": HEADERS["Content-Type"],
            "CONTENT_LENGTH": str(len(body)),
            "wsgi.input": io.BytesIO(body),
            "wsgi.url_scheme": "http",
        }
        shop.APPLICATION(environ, lambda status, headers: None).close()


def create_application() -> object:
    """Prepare the parent of the workers as docs/deploying.rst recommends, on any interpreter."""
    create_data()
    rng = random.Random(1)
    timeout = float(os.environ["PRECOMPILE_SECONDS"])
    warm_up(rng, 100)
    if timeout and "neonate" in sys.stdlib_module_names:
        import neonate

        neonate.precompile(lambda: warm_up(rng, 10), timeout=timeout)
    gc.collect()
    gc.freeze()
    return shop.APPLICATION


if __name__ == "__main__":
    load_rng = random.Random(2)
    for _ in range(int(sys.argv[1])):
        method, request_path, query, body = generate_request(load_rng)
        target = f"{request_path}?{query}" if query else request_path
        print(json.dumps([method, target, HEADERS, body.decode()]))
