"""The dashboard: static files that use only the public API. Its charts come from the script in plotly's wheel."""

from importlib.util import find_spec
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

_STATIC = Path(__file__).parent / "static"
#: No script but ours runs, whatever the data holds. plotly sets its styles inline.
_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' blob: data:; frame-ancestors 'none'"


class _Revalidated(StaticFiles):
    """A browser asks each time whether a file has changed, so that an upgrade never mixes old and new modules."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"
        return response


def install(app: FastAPI) -> None:
    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(
            _STATIC / "index.html", headers={"Content-Security-Policy": _POLICY, "Cache-Control": "no-cache"}
        )

    plotly = Path(str(getattr(find_spec("plotly"), "origin", ""))).parent  # found, but not imported
    app.mount("/dashboard/plotly", _Revalidated(directory=plotly / "package_data"))
    app.mount("/dashboard", _Revalidated(directory=_STATIC))
