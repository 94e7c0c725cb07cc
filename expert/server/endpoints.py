"""The HTTP API: each endpoint checks its JSON, calls down, and answers in JSON."""

import json
import os
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import fastjsonschema
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from expert import query
from expert.answers.search import search
from expert.consultation.questions import question_about
from expert.inference.settings import AUTO
from expert.jsonable import jsonable
from expert.present.json import Json, explanations_json, query_json, step_json
from expert.server import openapi
from expert.server.guard import body_of, refuse_other_sites
from expert.server.quick_steps import is_quick
from expert.server.site import Served, Site


def routes(site: Site) -> list[Route]:
    handlers: dict[str, Any] = {"models": _models, "model": _model, "outcomes": _outcomes, "openapi": _openapi}
    for name, work in {"step": _step, "explain": _explain, "query": _query, "search": _search}.items():
        handlers[name] = partial(_computed, name, work)
    return [
        Route(each.path, partial(handlers[name], site), methods=["POST" if each.body else "GET"])
        for name, each in openapi.OPERATIONS.items()
    ]


def json_response(data: Any) -> Response:
    return Response(_ENCODER.encode(data), media_type="application/json")


def read_json(text: bytes, check: Callable[[Any], Any]) -> Any:
    try:
        data = _DECODER.decode(text.decode("utf-8-sig") or "{}")
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"the body is not JSON: {error}") from None
    try:
        return check(data)
    except fastjsonschema.JsonSchemaValueException as error:
        raise HTTPException(422, error.message.replace("data", "body", 1)) from None


def _no_constant(name: str) -> None:
    raise ValueError(f"{name} is not a number; write null for don't know")


_ENCODER = json.JSONEncoder(check_circular=False, allow_nan=False, separators=(",", ":"))
# A whole number too long for a float becomes infinity, which answers already refuse.
_DECODER = json.JSONDecoder(parse_constant=_no_constant, parse_int=lambda n: float(n) if len(n) > 16 else int(n))


@cache
def _checker(operation: str) -> Any:
    return fastjsonschema.compile(openapi.OPERATIONS[operation].body)


async def _computed(operation: str, work: Callable[[Served, Json], Any], site: Site, request: Request) -> Response:
    served, body = await site.served(request), read_json(await body_of(request), _checker(operation))
    if work is _step and is_quick(served.model.engine, body.get("answers", ())):
        return json_response(work(served, body))
    return await site.workers.run(lambda: json_response(work(served, body)))


def _step(served: Served, body: Json) -> Json:
    replies, more = body.pop("answers", ()), body.pop("more", False)
    return step_json(served.visit(replies, **body), go_on=more)


def _explain(served: Served, body: Json) -> Any:
    visit = served.visit(body.pop("answers", ()))
    parts: dict[str, Callable[[Any], Any]] = {
        "why": visit.why,
        "how": visit.how,
        "compare": lambda names: visit.compare(*names),
        "whatif": visit.whatif,
        "steps": lambda _: visit.steps(),
    }
    results = {name: parts[name](asked) for name, asked in body.items() if asked is not False}
    return _without_folders(jsonable(explanations_json(results or {"explanation": visit.explain()})))


def _query(served: Served, body: Json) -> Any:
    visit = served.visit(body.get("answers", ()))
    engine, answers = visit.engine, visit.position.answers
    return jsonable(query_json(query.query(engine, answers, body.get("events", ()), AUTO), engine.network))


def _search(served: Served, body: Json) -> Any:
    return jsonable(search(served.model.network, body["text"]))


async def _outcomes(site: Site, request: Request) -> Response:
    site.recording()
    refuse_other_sites(request)
    served, body = await site.served(request), read_json(await body_of(request), _checker("outcomes"))
    await site.record(await site.workers.run(lambda: served.outcome(body["id"], body["answers"], body["outcome"])))
    return json_response({"recorded": body["id"]})


async def _models(site: Site, request: Request) -> Response:
    return json_response([{"name": each.name, "title": each.title} for each in site.models.values()])


async def _model(site: Site, request: Request) -> Response:
    served = await site.served(request)

    def described() -> Json:
        return {
            "name": served.name,
            "title": served.title,
            "hypotheses": [each.name for each in served.visit().ranking()],
            "questions": [
                question_about(each).as_json()
                for each in served.model.variables.values()
                if each.askable or each.kind == "repair"
            ],
            "records": site.store is not None,
        }

    return json_response(await site.workers.run(described))


async def _openapi(site: Site, request: Request) -> Response:
    return json_response(openapi.description(list(site.models), request.scope.get("root_path", ""), bool(site.secret)))


def _without_folders(data: Any) -> Any:
    """A cited rule keeps its file's name, but a client need not know where the server keeps it."""
    if isinstance(data, list):
        return [_without_folders(each) for each in data]
    if not isinstance(data, dict):
        return data
    return {
        key: os.path.basename(value) if key == "path" and isinstance(value, str) else _without_folders(value)
        for key, value in data.items()
    }
