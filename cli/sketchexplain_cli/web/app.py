"""The server's routes."""

from collections.abc import Sequence
from typing import Any, Literal
from urllib.parse import quote

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from sketchexplain.common.errors import SketchExplainError
from sketchexplain_cli.web.guard import guard
from sketchexplain_cli.web.report import STATIC
from sketchexplain_cli.web.studio import ExplainRequest, SketchRequest, Studio


def create_app(extra_models: Sequence[str] = (), host: str = "127.0.0.1") -> FastAPI:
    studio = Studio(extra_models)
    app = FastAPI(openapi_url=None)
    app.middleware("http")(guard(host))

    @app.exception_handler(SketchExplainError)
    def mistake(request: Request, error: SketchExplainError) -> Response:
        return JSONResponse({"error": str(error)}, 400)

    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return JSONResponse({"error": f"{'.'.join(map(str, first['loc'][1:]))}: {first['msg']}"}, 400)

    @app.get("/api/setup")
    def setup() -> Response:
        return JSONResponse(studio.setup())

    @app.post("/api/predict")
    def predict(request: SketchRequest) -> Response:
        return JSONResponse(studio.predict(request))

    @app.post("/api/explain")
    def explain(request: ExplainRequest) -> Response:
        return JSONResponse(studio.explain(request))

    @app.post("/api/read")
    async def read(name: str, request: Request) -> Any:
        return JSONResponse(await run_in_threadpool(studio.read, name, await request.body()))

    @app.get("/api/results/{key}/{what}")
    def download(key: str, what: Literal["result", "picture", "animation"]) -> Response:
        name, data = studio.download(key, what)
        disposition = {"Content-Disposition": f"attachment; filename*=utf-8''{quote(name)}"}
        return Response(data, headers=disposition, media_type="application/octet-stream")

    app.mount("/", StaticFiles(directory=STATIC, html=True))
    return app
