"""The explorer's addresses, and what keeps its pages to this computer's own browser."""

import re
import shlex
import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from functools import partial
from importlib.resources import files
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from tweetstock_dagster import report
from tweetstock_dagster.desk.period import NoSession, NothingScored
from tweetstock_dagster.desk.views import Views
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.explorer import posts, record, screen, ticker
from tweetstock_dagster.explorer.visit import Visit, address, ticker_address
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.report import wording

# A site that points its own name at this computer would otherwise be allowed to read the pages.
HOSTS = ["127.0.0.1", "localhost"]
# Plotly adds an empty style sheet, and then fills it by script. This is the hash of no text.
_EMPTY_STYLE = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
# It also adds styles for its maps, which the policy refuses, unless the page has their id already.
_MAP_STYLE_ID = r'getElementById\("([0-9a-f]{64})"\)'
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    f"style-src 'self' {_EMPTY_STYLE}; img-src data:; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}
# Each template's address, and the function that gives it its values.
_PAGES = {
    "screen": ("/", screen.page),
    "ticker": ("/ticker/{ticker:path}", ticker.page),
    "posts": ("/posts", posts.page),
    "record": ("/record", record.page),
}


def create_app(lake: Lake, dagster: str | None = None) -> Starlette:
    """`dagster` is the address of the Dagster UI, if that is running too."""
    plotly = get_plotlyjs()
    views, assets, templates = Views(lake), _assets(plotly), _templates()
    templates.globals |= {
        "assets": {name: route.path for name, route in assets.items()},
        "unused_styles": re.findall(_MAP_STYLE_ID, plotly),
        "synthetic": lake.synthetic,
        "dagster": dagster,
        "lake_option": f"--lake {shlex.quote(str(lake.results))}",
    }

    def render(name: str, status: int = 200, **context: Any) -> Response:
        html = templates.get_template(f"{name}.html").render(page=name, **context)
        return HTMLResponse(html, status, HEADERS)

    def respond(name: str, request: Request) -> Response:
        _, page = _PAGES[name]
        with views.snapshot() as snapshot:
            visit = Visit(request, snapshot)
            return render(name, visit=visit, settings=snapshot.lake.settings, **page(visit))

    def refuse(request: Request, error: Exception) -> Response:
        if isinstance(error, NothingScored):
            return render("empty")
        if isinstance(error, HTTPException):
            return render("problem", error.status_code, message=error.detail)
        return render("problem", 404 if isinstance(error, NoSession) else 503, message=str(error))

    @asynccontextmanager
    async def warm_up(app: Starlette) -> AsyncIterator[None]:
        """Loads the libraries and the lexicon, so that the first visit is as quick as any."""
        for name in ("screen", "record"):
            with suppress(UserError):
                respond(name, Request({"type": "http", "path": "/", "query_string": b""}))
        yield

    pages = (Route(path, partial(respond, name)) for name, (path, _) in _PAGES.items())
    return Starlette(
        routes=[*pages, *assets.values()],
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=HOSTS, www_redirect=False)],
        lifespan=warm_up,
        exception_handlers={HTTPException: refuse, UserError: refuse},
    )


def _templates() -> Environment:
    templates = Environment(
        loader=ChoiceLoader([PackageLoader(__package__), PackageLoader(report.__name__)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= wording.FILTERS | {"instant": _local_time}
    templates.globals.update(address=address, ticker_address=ticker_address)
    return templates


def _local_time(time: datetime | None) -> str:
    """The server is on the reader's own computer, so its zone is theirs."""
    local = time and time.astimezone()
    return f"{wording.day(local)}, {local:%H:%M %Z}" if local else wording.MISSING


def _assets(plotly: str) -> dict[str, Route]:
    static = files(__package__) / "static"
    shared = (files(report) / "templates" / "style.css").read_text("utf-8")
    texts = {
        "style.css": shared + (static / "explorer.css").read_text("utf-8"),
        "keys.js": (static / "keys.js").read_text("utf-8"),
        "chart.js": (static / "chart.js").read_text("utf-8"),
        "plotly.js": plotly,
    }
    return {name: _asset(name, text.encode()) for name, text in texts.items()}


def _asset(name: str, content: bytes) -> Route:
    """Its address has a hash of it, so a browser may keep it for good."""
    kind = "text/css" if name.endswith(".css") else "text/javascript"
    headers = HEADERS | {"Cache-Control": "max-age=31536000, immutable"}
    return Route(
        f"/static/{zlib.crc32(content):08x}/{name}",
        lambda request: Response(content, headers=headers, media_type=kind),
    )
