"""The server's routes."""

import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError

import sketchexplain as sx
from sketchexplain_cli.web.assets import MEDIA_TYPES, static_files
from sketchexplain_cli.web.downloads import Results
from sketchexplain_cli.web.guard import Guard
from sketchexplain_cli.web.patience import while_wanted
from sketchexplain_cli.web.questions import DownloadRequest, ExplainRequest, PlanRequest, PredictRequest
from sketchexplain_cli.web.studio import Studio
from sketchexplain_cli.web.uploads import page_of_file
from sketchexplain_cli.web.wording import error_reply


def create_app(extra_models: Sequence[str] = (), host: str = "127.0.0.1") -> FastAPI:
    """The page and its API, for a server that listens on `host`."""
    studio, files = Studio(extra_models), static_files()
    results = Results(studio)
    app = FastAPI(openapi_url=None)
    app.add_middleware(Guard, bound_host=host)

    @app.exception_handler(sx.SketchExplainError)
    def mistake(request: Request, error: sx.SketchExplainError) -> Response:
        return _json(error_reply(error), 400)

    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> Response:
        field = ".".join(map(str, error.errors()[0]["loc"]))
        return _json({"error": f"the server cannot use this request ({field}); reload the page"}, 400)

    @app.get("/api/setup")
    def setup() -> Response:
        return _json(studio.setup())

    @app.post("/api/plan")
    def plan(asked: PlanRequest) -> Response:
        return _json(studio.plan(asked))

    @app.post("/api/predict")
    async def predict(asked: PredictRequest, request: Request) -> Response:
        return _json(await while_wanted(request, lambda: studio.predict(asked)))

    @app.post("/api/explain")
    async def explain(asked: ExplainRequest, request: Request) -> Response:
        return _json(await while_wanted(request, lambda: results.explain(asked)))

    @app.post("/api/download")
    async def download(asked: DownloadRequest, request: Request) -> Response:
        name, data = await while_wanted(request, lambda: results.file(asked))
        disposition = {"Content-Disposition": f"attachment; filename*=utf-8''{quote(name)}"}
        return Response(data, headers=disposition, media_type="application/octet-stream")

    @app.post("/api/read")
    async def read(request: Request, name: str, first: int = 1, model: str = "") -> Response:
        data = await request.body()
        return _json(await while_wanted(request, lambda: page_of_file(name, data, first, studio.shelf, model or None)))

    @app.get("/{address:path}")
    def static(address: str) -> Response:
        path = files.get(address or "index.html")
        if path is None:
            return _json({"error": "there is no such page"}, 404)
        return Response(path.read_bytes(), media_type=MEDIA_TYPES[path.suffix])

    return app


def _json(value: Any, status: int = 200) -> Response:
    # FastAPI's own conversion visits every number, which takes longer than a prediction.
    return Response(json.dumps(value, separators=(",", ":")), status, media_type="application/json")
