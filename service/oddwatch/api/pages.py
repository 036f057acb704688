"""The dashboard's own files, which hold no data and are open to all."""

from pathlib import Path

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import RedirectResponse

router = APIRouter(include_in_schema=False)

_FOLDER = Path(__file__).with_name("dashboard")
# Not left to the system's table, which on Windows may call a script plain text.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILES = {"/": _FOLDER / "index.html"} | {
    f"/dashboard/{path.relative_to(_FOLDER).as_posix()}": path
    for path in _FOLDER.rglob("*")
    if path.suffix in _TYPES
}
PAGES = {*_FILES, "/docs"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'; "
        "media-src 'self' blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


@router.api_route("/", methods=["GET", "HEAD"])
def front_page() -> Response:
    return _reply(_FILES["/"])


@router.get("/dashboard/{name:path}")
def dashboard_file(name: str) -> Response:
    if path := _FILES.get(f"/dashboard/{name}"):
        return _reply(path)
    raise HTTPException(404)


@router.get("/docs")
async def api_reference() -> RedirectResponse:
    return RedirectResponse("/#/api")


def _reply(path: Path) -> Response:
    return Response(path.read_bytes(), media_type=_TYPES[path.suffix], headers=_HEADERS)
