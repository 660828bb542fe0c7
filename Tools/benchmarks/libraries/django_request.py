"""Django's request cycle through the WSGI handler: routing, middleware, a form and templates.

The URL resolver and the cached template loader stay warm between runs, as in a server.
"""

import io
import random
import zlib
from dataclasses import dataclass
from decimal import Decimal
from urllib.parse import urlencode

import django
from django import forms
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views import View

REQUEST_COUNT = 190
CSRF_TOKEN = "a" * 32
TEMPLATES = {
    "base.html": """<html><head><title>{% block title %}Shop{% endblock %}</title></head><body>
<nav><a href="{% url 'products' %}">Products</a> <a href="{% url 'order' %}">Order</a></nav>
{% block content %}{% endblock %}<footer>{{ request.path }}</footer></body></html>""",
    "row.html": """<td><a href="{% url 'product' product.id %}">{{ product.name|title }}</a></td>
<td>{{ product.price|floatformat:2 }}</td><td>{{ product.tags|join:", " }}</td>
<td>{% if product.stock > 20 %}available{% elif product.stock %}{{ product.stock }} unit{{ product.stock|pluralize }}{% else %}none{% endif %}</td>""",
    "list.html": """{% extends "base.html" %}{% block title %}Page {{ page.number }}{% endblock %}
{% block content %}<table>{% for product in page %}<tr class="{% cycle 'odd' 'even' %}">
{% include "row.html" %}</tr>{% endfor %}</table>
{% if page.has_next %}<a href="?page={{ page.next_page_number }}">next</a>{% endif %}{% endblock %}""",
    "detail.html": """{% extends "base.html" %}{% block content %}<h1>{{ product.name|upper }}</h1>
{{ product.description|truncatewords:25|linebreaks }}<ul>{% for tag in product.tags %}
<li>{{ forloop.counter }}. {{ tag|slugify }}</li>{% empty %}<li>none</li>{% endfor %}</ul>{% endblock %}""",
    "order.html": """{% extends "base.html" %}{% block content %}<form method="post">{{ form }}</form>{% endblock %}""",
    "404.html": """{% extends "base.html" %}{% block content %}Not found{% endblock %}""",
}

settings.configure(
    SECRET_KEY="benchmark",
    ALLOWED_HOSTS=["shop.test"],
    ROOT_URLCONF=type("UrlConfiguration", (), {"urlpatterns": (URL_PATTERNS := [])}),
    LOGGING={"version": 1, "loggers": {"django": {"level": "CRITICAL"}}},
    SESSION_ENGINE="django.contrib.sessions.backends.signed_cookies",
    MIDDLEWARE=[
        "django.middleware.security.SecurityMiddleware",
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.locale.LocaleMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
        "django.middleware.clickjacking.XFrameOptionsMiddleware",
    ],
    TEMPLATES=[
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "OPTIONS": {
                "context_processors": ["django.template.context_processors.request"],
                "loaders": [
                    (
                        "django.template.loaders.cached.Loader",
                        [("django.template.loaders.locmem.Loader", TEMPLATES)],
                    )
                ],
            },
        }
    ],
)
django.setup()


@dataclass
class Product:
    id: int
    name: str
    description: str
    price: Decimal
    stock: int
    tags: list[str]


class OrderForm(forms.Form):
    name = forms.CharField(max_length=30)
    email = forms.EmailField()
    quantity = forms.IntegerField(min_value=1, max_value=50)
    budget = forms.DecimalField(max_digits=7, decimal_places=2)
    delivery = forms.DateField()
    shipping = forms.ChoiceField(choices=[(name, name) for name in ("air", "rail", "sea")])
    gift = forms.BooleanField(required=False)


class OrderView(View):
    def get(self, request: HttpRequest) -> HttpResponse:
        return render(request, "order.html", {"form": OrderForm()})

    def post(self, request: HttpRequest) -> HttpResponse:
        form = OrderForm(request.POST)
        if form.is_valid():
            return redirect("product", product_id=form.cleaned_data["quantity"])
        return render(request, "order.html", {"form": form}, status=422)


def list_products(request: HttpRequest) -> HttpResponse:
    page = Paginator(PRODUCTS, 10).get_page(request.GET.get("page"))
    return render(request, "list.html", {"page": page})


def show_product(request: HttpRequest, product_id: int) -> HttpResponse:
    if product_id >= len(PRODUCTS):
        raise Http404
    return render(request, "detail.html", {"product": PRODUCTS[product_id]})


def search_products(request: HttpRequest, term: str) -> HttpResponse:
    matches = [vars(product) for product in PRODUCTS if term in product.name]
    return JsonResponse({"count": len(matches), "results": matches[:10]})


URL_PATTERNS += [
    *(path(f"admin/section{index}/<int:product_id>/", show_product) for index in range(20)),
    path("products/", list_products, name="products"),
    path("products/<int:product_id>/", show_product, name="product"),
    path("api/search/<slug:term>/", search_products),
    path("order/", OrderView.as_view(), name="order"),
]


def generate_words(rng: random.Random, word_count: int) -> list[str]:
    return [
        "".join(rng.choice("bdklmnrst") + rng.choice("aeiou") for _ in range(rng.randint(1, 4)))
        for _ in range(word_count)
    ]


def generate_product(rng: random.Random, product_id: int) -> Product:
    return Product(
        id=product_id,
        name=" ".join(generate_words(rng, 2)),
        description=" ".join(generate_words(rng, rng.randint(5, 60))) + " <b> & more",
        price=Decimal(rng.randrange(100, 99999)) / 100,
        stock=rng.randrange(40),
        tags=generate_words(rng, rng.randrange(5)),
    )


def generate_request(rng: random.Random) -> tuple[str, str, str, bytes]:
    """Return the method, path, query string and body of one request."""
    match rng.choices(["list", "detail", "search", "form", "post"], [3, 4, 2, 1, 2])[0]:
        case "list":
            return "GET", "/products/", f"page={rng.randint(1, 22)}", b""
        case "detail":
            return "GET", f"/products/{rng.randrange(220)}/", "", b""
        case "search":
            return "GET", f"/api/search/{generate_words(rng, 1)[0][:2]}/", "", b""
        case "form":
            return "GET", "/order/", "", b""
    user, domain = generate_words(rng, 2)
    fields = {
        "csrfmiddlewaretoken": CSRF_TOKEN,
        "name": user,
        "email": f"{user}@{domain}.test" if rng.random() < 0.85 else user,
        "quantity": rng.randint(0, 56),
        "budget": rng.randrange(100000) / 100,
        "delivery": f"2024-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
        "shipping": rng.choice(["air", "rail", "sea"]),
    }
    return "POST", "/order/", "", urlencode(fields).encode()


Inputs = tuple[list[Product], list[tuple[str, str, str, bytes]]]
PRODUCTS: list[Product] = []
APPLICATION = WSGIHandler()


def generate_inputs(seed: int) -> Inputs:
    rng = random.Random(seed)
    products = [generate_product(rng, product_id) for product_id in range(200)]
    return products, [generate_request(rng) for _ in range(REQUEST_COUNT)]


def run(inputs: Inputs) -> int:
    PRODUCTS[:], requests = inputs
    checksum = 0
    for method, request_path, query, body in requests:
        environ = {
            "REQUEST_METHOD": method,
            "PATH_INFO": request_path,
            "QUERY_STRING": query,
            "SERVER_NAME": "shop.test",
            "SERVER_PORT": "80",
            "CONTENT_TYPE": "application/x-www-form-urlencoded",
            "CONTENT_LENGTH": str(len(body)),
            "HTTP_COOKIE": f"csrftoken={CSRF_TOKEN}; theme=dark",
            "HTTP_ACCEPT_LANGUAGE": "en-US,en;q=0.8",
            "wsgi.input": io.BytesIO(body),
            "wsgi.url_scheme": "http",
        }
        response = APPLICATION(environ, lambda status, headers: None)
        checksum = zlib.crc32(b"%d" % response.status_code + b"".join(response), checksum)
        response.close()
    return checksum
