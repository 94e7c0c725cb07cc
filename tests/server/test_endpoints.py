"""The HTTP API, against Python and against arithmetic."""

import io
import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from hypothesis import settings
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

import expert
from expert import limits
from expert.consultation.questions import Agenda
from expert.server import app

FLU = """
HYPOTHESES illness: cold <0.8>, flu <0.2>
EVIDENCE fever "Is it hot?"
EVIDENCE rash
IF cold THEN fever <0.1>
IF flu THEN fever <0.9>
IF flu THEN rash <0.5> ELSE <0>
"""
FEVER = {"answers": [{"name": "fever", "value": True}]}


@pytest.fixture(scope="module")
def client():
    return TestClient(app({"flu": expert.parse(FLU), "car": "car", "triage": "triage"}))


def test_a_step_follows_bayes_rule(client):
    step = client.post("/api/models/flu/step", json=FEVER).json()
    [ranking] = step["rankings"]
    assert ranking["hypotheses"][0] == {"name": "flu", "probability": pytest.approx(0.18 / 0.26)}
    assert (step["question"]["name"], step["stopped"], step["exact"]) == ("rash", None, True)


@pytest.mark.parametrize("name", ["car", "triage", "airport", "damp", "animals"])
def test_the_api_and_python_hold_the_same_consultations(name):
    model, client, chance = expert.load(name), TestClient(app(name)), random.Random(1)
    for _ in range(4):
        visit, answers = model.consult(), []
        while True:
            step = client.post(f"/api/models/{name}/step", json={"answers": answers}).json()
            found = {
                each["name"]: each["probability"] for ranking in step["rankings"] for each in ranking["hypotheses"]
            }
            assert found == pytest.approx({each.name: each.probability for each in visit.ranking()}, abs=1e-12)
            if not (question := visit.next_question()):
                break
            assert step["question"]["name"] == question.name
            readings = {"age": [30, 80], "temperature": [37, 39.5], "oxygen": [90, 98]}.get(question.name, [])
            possible = [
                state for state, p in model.posteriors(visit.answers, question.name)[question.name].items() if p
            ]
            answers.append({"name": question.name, "value": chance.choice([*(readings or possible), None])})
            visit.tell(question.name, answers[-1]["value"])
        assert (step["question"], step["stopped"]) == (None, visit.stop().reason)
        again = client.post(f"/api/models/{name}/step", json={"answers": step["replies"]}).json()
        assert again["rankings"] == step["rankings"]


def test_consult_prints_the_same_shape(client, run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO())
    printed = json.loads(run("consult", "car", "--given", "NOT cranks", "--json").out)
    body = {"answers": [{"name": "cranks", "value": False, "volunteered": True}]}
    assert client.post("/api/models/car/step", json=body).json() == printed | {"stopped": None}


def test_a_step_takes_settings_and_can_go_on(client):
    def step(**body):
        return client.post("/api/models/flu/step", json=FEVER | body).json()

    assert step(max_questions=1)["stopped"] == "max_questions"
    assert step(max_questions=1, more=True)["question"]["name"] == "rash"
    assert step(max_questions=1, more=True)["stopped"] is None


def test_explanation_query_and_search(client):
    def post(operation, model="flu", **body):
        return client.post(f"/api/models/{model}/{operation}", json=body)

    assert 2 ** post("explain", **FEVER, how="flu").json()["evidence"][0]["weight"] == pytest.approx(9)
    assert post("explain", **FEVER, why="rash", steps=True).json().keys() == {"why", "steps"}
    assert post("query", **FEVER, events=["rash OR cold"]).json()["events"] == {"rash OR cold": pytest.approx(17 / 26)}
    assert post("search", text="hot").json()[0]["name"] == "fever"
    assert '"path":"car.rules"' in post("explain", "car", answers=[{"name": "cranks", "value": False}]).text
    assert [each["name"] for each in client.get("/api/models").json()] == ["flu", "car", "triage"]
    assert client.get("/api/models/flu").json()["hypotheses"] == ["cold", "flu"]


def test_an_implausible_reading_needs_confirming(client):
    reading = {"name": "temperature", "value": 101}
    assert "check the number" in client.post("/api/models/triage/step", json={"answers": [reading]}).json()["error"]
    assert client.post("/api/models/triage/step", json={"answers": [reading | {"confirmed": True}]}).is_success


@pytest.mark.parametrize(
    ("body", "status", "says"),
    [
        ("{", 400, "not JSON"),
        (b"\xff\xfe\xfd", 400, "not JSON"),
        ("[" * 100_000, 400, "not JSON"),
        ('{"answers": [{"name": "fever", "value": NaN}]}', 400, "null"),
        ("[]", 422, "object"),
        ('{"answer": []}', 422, "answer"),
        ('{"answers": [{"name": "fever"}]}', 422, "value"),
        ('{"answers": [{"name": "fevr", "value": true}]}', 422, "did you mean `fever`"),
        ('{"answers": [{"name": "\\ud800", "value": 1}]}', 422, ""),
        ('{"answers": [{"name": "fever", "value": {"yes": 1%s, "no": 1}}]}' % ("0" * 400), 422, "likelihood"),
        ('{"answers": [{"name": "rash", "value": true}, {"name": "cold", "value": true}]}', 422, "cannot all be true"),
        ('{"answers": [{"name": "INCLUDE \\"car\\"", "value": true}]}', 422, ""),
        (json.dumps({"answers": FEVER["answers"] * (limits.REQUEST_ANSWERS + 1)}), 422, "1000"),
        (" " * (limits.REQUEST_BYTES + 1), 413, "limit"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_body_gets_a_message(client, body, status, says):
    response = client.post("/api/models/flu/step", content=body)
    assert (response.status_code, says in response.json()["error"]) == (status, True)


def test_unknown_places_and_methods_get_a_message(client):
    assert "`flu`" in client.post("/api/models/nothing/step").json()["error"]
    assert client.get("/api/models/flu/step").status_code == 405
    assert "--record" in client.post("/api/models/flu/outcomes", json={}).json()["error"]
    assert client.get("/flu/author").status_code == 404


def test_it_mounts_in_another_application():
    client = TestClient(Starlette(routes=[Mount("/help", app(["car", "damp"]))]))
    assert client.post("/help/api/models/car/step").json()["rankings"]
    assert client.get("/help/api/openapi.json").json()["servers"] == [{"url": "/help"}]
    assert 'href="/help/car"' in client.get("/help/").text
    assert client.get("/help/static/page.css").is_success


def test_models_that_cannot_be_served_are_refused_at_once(conformance):
    with pytest.raises(expert.ExpertError, match="two models would be named `car`"):
        app(["car", "car"])
    with pytest.raises(expert.ExpertError, match="nothing to diagnose"):
        app(conformance / "formats" / "order.bif")


def test_a_heavy_request_is_stopped_and_stalls_no_other(serve, monkeypatch):
    turns = []

    def agenda(engine, answers, *others):
        while answers:
            turns[:] = [time.monotonic()]
        return Agenda(engine, answers, *others)

    monkeypatch.setattr("expert.consultation.position.Agenda", agenda)
    with httpx.Client(base_url=f"{serve('car', time_limit=2)}/api/models/car") as client, ThreadPoolExecutor() as pool:
        client.post("/step")
        heavy = pool.submit(client.post, "/step", json={"answers": [{"name": "cranks OR clicks", "value": True}]})
        while not turns:
            time.sleep(0.01)
        assert client.post("/step").is_success
        assert not heavy.done()
        assert "limit of 2 s" in heavy.result().json()["error"]
        last = turns[0]
        assert client.post("/step").is_success
        assert turns == [last]


def gates(count, words="s{0}"):
    signs = "".join(f"IF flu THEN s{i} <0.9> ELSE <0.1>\n" for i in range(2 * count))
    return FLU + signs + "".join(f"ASK s{count + i} IF {words.format(i)}\n" for i in range(count))


@pytest.mark.parametrize(
    ("model", "answers", "on_a_thread"),
    [
        ("car", [("cranks", False), ("lights", "dim"), ("left on", None)], False),
        ("car", [("cranks OR clicks", True)], True),
        ("car", [("lights", {"bright": 1, "dim": 4, "off": 2})], True),
        ("car", [("cranks", False)] * 51, True),
        ("triage", [], True),
        ("airport", [], True),
        (gates(3), [], False),
        (gates(3, "s{0} OR fever"), [], True),
        (gates(30) + 'ADVICE flu <0.1> "Rest."', [], True),
        (gates(60), [], True),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_only_a_step_that_is_sure_to_be_quick_runs_without_a_time_limit(monkeypatch, model, answers, on_a_thread):
    threads = set()

    def agenda(*arguments):
        threads.add(threading.current_thread().name.startswith("expert"))
        return Agenda(*arguments)

    monkeypatch.setattr("expert.consultation.position.Agenda", agenda)
    client = TestClient(app({"m": expert.parse(model) if "\n" in model else model}))
    body = {"answers": [{"name": name, "value": value} for name, value in answers]}
    assert client.post("/api/models/m/step", json=body).is_success
    assert threads == {on_a_thread}


def test_schemathesis_finds_no_fault(serve, tmp_path, monkeypatch):
    schemathesis = pytest.importorskip("schemathesis")
    from hypothesis import given
    from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

    monkeypatch.chdir(tmp_path)
    address = serve(["car", "triage", "airport"], record=tmp_path / "outcomes.db")
    checks = [schemathesis.checks.not_a_server_error, status_code_conformance, response_schema_conformance]
    for operation in schemathesis.openapi.from_url(f"{address}/api/openapi.json").get_all_operations():
        for mode in schemathesis.GenerationMode if operation.ok().body else [schemathesis.GenerationMode.POSITIVE]:

            @settings(max_examples=15)
            @given(operation.ok().as_strategy(generation_mode=mode))
            def holds(case):
                case.call_and_validate(base_url=address, checks=checks)

            holds()
