"""A Starlette application for uvicorn: routing, middleware, JSON and Jinja2 templates.

As a script, it prints the requests of the load.
"""

import asyncio
import json
import random
import sys
from dataclasses import asdict, dataclass

import jinja2
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route

PARCEL_COUNT = 500
CITIES = ["Accra", "Bergen", "Cusco", "Dalian", "Évora", "Fargo", "Graz", "Hobart"]
HEADERS = {"Host": "parcels.test", "Origin": "https://parcels.test", "Cookie": "currency=EUR"}
PAGE = jinja2.Template(
    """<h1>Parcels to {{ city }}</h1><table>{% for parcel in parcels %}
<tr class="{{ loop.cycle('odd', 'even') }}"><td>{{ parcel.id }}</td>
<td>{{ "%.1f kg"|format(parcel.grams / 1000) }}</td><td>{{ parcel.stops|join(" > ") }}</td></tr>
{% endfor %}</table>""",
    autoescape=True,
)


@dataclass
class Parcel:
    id: int
    grams: int
    stops: list[str]


def generate_parcels(rng: random.Random) -> dict[int, Parcel]:
    return {
        index: Parcel(index, rng.randint(50, 30_000), rng.sample(CITIES, rng.randint(2, 5)))
        for index in range(PARCEL_COUNT)
    }


PARCELS = generate_parcels(random.Random(0))


async def fetch_parcel(parcel_id: int) -> Parcel:
    # The event loop runs here, as it would during a query.
    await asyncio.sleep(0)
    if parcel_id not in PARCELS:
        raise HTTPException(404, f"no parcel has the id {parcel_id}")
    return PARCELS[parcel_id]


async def show_parcel(request: Request) -> Response:
    return JSONResponse(asdict(await fetch_parcel(request.path_params["parcel_id"])))


async def list_parcels(request: Request) -> Response:
    city, limit = request.query_params["city"], int(request.query_params["limit"])
    parcels = [parcel for parcel in PARCELS.values() if parcel.stops[-1] == city]
    return HTMLResponse(PAGE.render(city=city, parcels=parcels[:limit]))


async def quote_parcels(request: Request) -> Response:
    parcels = await asyncio.gather(*map(fetch_parcel, (await request.json())["ids"]))
    cents = [300 + parcel.grams // 20 * (len(parcel.stops) - 1) for parcel in parcels]
    return JSONResponse({"currency": request.cookies["currency"], "cents": cents})


application = Starlette(
    routes=[
        Route("/parcels", list_parcels),
        Mount(
            "/api",
            routes=[
                Route("/parcels/{parcel_id:int}", show_parcel),
                Route("/quotes", quote_parcels, methods=["POST"]),
            ],
        ),
    ],
    middleware=[
        Middleware(TrustedHostMiddleware, allowed_hosts=[HEADERS["Host"]]),
        Middleware(CORSMiddleware, allow_origins=[HEADERS["Origin"]]),
    ],
)


def generate_request(rng: random.Random) -> tuple[str, str, str]:
    """Return the method, target and body of one request."""
    match rng.choices(["show", "list", "quote"], [2, 1, 1])[0]:
        case "show":
            return "GET", f"/api/parcels/{rng.randrange(PARCEL_COUNT + 20)}", ""
        case "list":
            city = rng.choice(CITIES).replace("É", "%C3%89")
            return "GET", f"/parcels?city={city}&limit={rng.randint(5, 25)}", ""
    identifiers = rng.sample(range(PARCEL_COUNT), rng.randint(1, 6))
    return "POST", "/api/quotes", json.dumps({"ids": identifiers})


if __name__ == "__main__":
    load_rng = random.Random(1)
    for _ in range(int(sys.argv[1])):
        method, target, body = generate_request(load_rng)
        print(json.dumps([method, target, HEADERS, body]))
