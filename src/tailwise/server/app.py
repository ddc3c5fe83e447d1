"""The routes: Annif's REST API, `explain`, and the page."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from http import HTTPStatus
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from tailwise import __version__
from tailwise.errors import DamagedFile, TailwiseError
from tailwise.server.project import Project
from tailwise.server.queries import first_fault, read_batch, read_form
from tailwise.server.workers import Workers

_FORM, _JSON = "application/x-www-form-urlencoded", "application/json"
_Operation = Callable[[Project, bytes, bytes], Any]
_PAGE = Path(__file__).with_name("page")
_POLICY = "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'"


def create_app(
    projects: Mapping[str, Project], max_body: int, hosts: Sequence[str], origins: Sequence[str]
) -> FastAPI:
    """Make an app that answers requests for `hosts`, and lets pages from `origins` read them."""
    # Without a schema, FastAPI has no pages of its own, which would load scripts from elsewhere.
    app, workers = FastAPI(openapi_url=None), Workers(max_body)
    for kind in (HTTPException, TailwiseError, ValidationError, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _problem)
    app.add_middleware(CORSMiddleware, allow_origins=origins, allow_methods=["GET", "POST"])
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts, www_redirect=False)

    def find(project_id: str) -> Project:
        if project_id not in projects:
            raise HTTPException(404, f"Project '{project_id}' not found")
        return projects[project_id]

    def add_operation(name: str, media_type: str, answer: _Operation) -> None:
        async def endpoint(request: Request) -> Response:
            project, query = find(request.path_params["project_id"]), request.scope["query_string"]
            return await workers.run(
                request, media_type, lambda body: _json(answer(project, body, query))
            )

        app.add_route(f"/v1/projects/{{project_id}}/{name}", endpoint, ["POST"])

    add_operation("suggest", _FORM, _suggest)
    add_operation("suggest-batch", _JSON, _suggest_batch)
    add_operation("explain", _FORM, _explain)

    @app.post("/v1/projects/{project_id}/learn")
    async def learn(project_id: str) -> Response:
        raise HTTPException(403, f"Project '{find(project_id).id}' does not learn from requests.")

    @app.get("/v1/projects/{project_id}")
    async def show_project(project_id: str) -> Response:
        return _json(find(project_id).description())

    @app.get("/v1/projects")
    async def list_projects() -> Response:
        return _json({"projects": [each.description() for each in projects.values()]})

    @app.get("/v1/vocabs")
    async def list_vocabs() -> Response:
        return _json({"vocabs": [each.description()["vocab"] for each in projects.values()]})

    @app.get("/v1/")
    async def show_info() -> Response:
        return _json({"title": "tailwise REST API", "version": __version__})

    @app.get("/")
    async def show_page() -> Response:
        return FileResponse(_PAGE / "index.html", headers={"Content-Security-Policy": _POLICY})

    app.mount("/page", StaticFiles(directory=_PAGE))
    return app


def _suggest(project: Project, body: bytes, query_string: bytes) -> Any:
    return {"results": project.suggest(read_form(body))[0]}


def _suggest_batch(project: Project, body: bytes, query_string: bytes) -> Any:
    query = read_batch(body, query_string)
    pairs = zip(project.suggest(query), query.documents, strict=True)
    return [{"results": found, "document_id": document.document_id} for found, document in pairs]


def _explain(project: Project, body: bytes, query_string: bytes) -> Any:
    return {"results": project.explain(read_form(body))}


def _json(content: Any) -> Response:
    """Encode as ASCII, since a name may hold a lone surrogate, which UTF-8 cannot encode."""
    return Response(json.dumps(content, separators=(",", ":")), media_type=_JSON)


async def _problem(request: Request, error: Exception) -> Response:
    """Report an error in the "problem details" format of RFC 9457."""
    status, detail, headers = 400, str(error), None
    if isinstance(error, HTTPException):
        status, detail, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, ValidationError):
        detail = first_fault(error)
    elif isinstance(error, DamagedFile):  # A large model is read again for each request.
        status, detail = 503, "The model's file has been damaged."
    elif not isinstance(error, TailwiseError | ClientDisconnect):
        status, detail = 500, "The server failed. Its log says where."
    title = HTTPStatus(status).phrase
    problem = {"type": "about:blank", "title": title, "detail": detail, "status": status}
    return Response(json.dumps(problem), status, headers, "application/problem+json")
