"""Flask and Werkzeug: a JSON API with a blueprint, hooks and sessions, through the test client."""

import random
import zlib
from typing import Any

from flask import Blueprint, Flask, Response, abort, g, redirect, request, session, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

REQUEST_COUNT = 400
LABELS = ["bug", "feature", "question", "security"]
TICKETS: list[dict[str, Any]] = []
API = Blueprint("api", __name__, url_prefix="/api")
# The method, the path and the other arguments of the test client's open().
Request = tuple[str, str, dict[str, Any]]


@API.before_request
def select_language() -> None:
    g.language = request.accept_languages.best_match(["en", "de", "fr"], "en")


@API.after_request
def add_headers(response: Response) -> Response:
    response.content_language = g.language
    response.cache_control.max_age = 60
    return response


@API.get("/tickets")
def list_tickets() -> ResponseReturnValue:
    matches = [ticket for ticket in TICKETS if ticket["label"] == request.args["label"]]
    indexes = range(len(matches))[-request.args.get("limit", 5, type=int) :]
    return [matches[index] | {"url": url_for(".show_ticket", index=index)} for index in indexes]


@API.get("/tickets/<int:index>")
def show_ticket(index: int) -> ResponseReturnValue:
    if index >= len(TICKETS):
        abort(404)
    return TICKETS[index]


@API.post("/tickets")
def create_ticket() -> ResponseReturnValue:
    TICKETS.append(request.get_json() | {"author": session.get("user")})
    return redirect(url_for(".show_ticket", index=len(TICKETS) - 1), 303)


@API.post("/login")
def start_session() -> ResponseReturnValue:
    session["user"] = request.form["user"]
    return "", 204


@API.errorhandler(HTTPException)
def format_error(error: HTTPException) -> ResponseReturnValue:
    return {"error": error.name}, error.code


APPLICATION = Flask(__name__)
APPLICATION.secret_key = "benchmark"
APPLICATION.register_blueprint(API)


def generate_request(rng: random.Random) -> Request:
    label, number = rng.choice(LABELS), rng.randrange(150)
    return rng.choices(
        [
            ("GET", "/api/tickets", {"query_string": {"label": label, "limit": 1 + number % 9}}),
            ("GET", f"/api/tickets/{number}", {"headers": {"Accept-Language": "de,en;q=0.7"}}),
            ("POST", "/api/tickets", {"json": {"label": label, "title": f"Ticket {number}"}}),
            ("POST", "/api/login", {"data": {"user": f"user{number}"}}),
        ],
        [3, 4, 2, 1],
    )[0]


def generate_inputs(seed: int) -> list[Request]:
    rng = random.Random(seed)
    return [generate_request(rng) for _ in range(REQUEST_COUNT)]


def run(requests: list[Request]) -> int:
    TICKETS.clear()
    client = APPLICATION.test_client()
    checksum = 0
    for method, path, arguments in requests:
        with client.open(path, method=method, **arguments) as response:
            checksum = zlib.crc32(response.status.encode() + response.data, checksum)
    return checksum
