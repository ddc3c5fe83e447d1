"""`tailwise serve` beside Annif's server, on loopback. It needs Linux, two cores and wrk."""

from __future__ import annotations

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

import numpy as np
import psutil
import requests
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

import tailwise
from benchmarks import _server_annif as annif
from benchmarks._server_annif import LIMIT, PROJECT
from benchmarks.harness import CACHE, Report, Table, Unavailable, dataset, even_sample, title
from tailwise.data.dataset import Dataset
from tailwise.pipeline.digest import code_of, short_digest
from tailwise.utils.blocks import slices
from tailwise.utils.files import remove

DATA_SETS = ("gutenberg", "eurlex-titles")
ROWS, BATCH, TURNS, SECONDS = 2048, 32, 3, 3
#: Memory is read after each of so many steps of so many requests.
STEPS, STEP = 5, 20_000
OURS, PEER = "tailwise, BR", "Annif, omikuji"
_FORM, _JSON = "application/x-www-form-urlencoded", "application/json"

METHOD = f"""
Both servers were trained on the same rows, and get the same requests for {LIMIT} labels, made of
{ROWS:,} test rows. Each is one process on one core, with no access log. wrk sends the requests from
another core, over connections that stay open. The servers take {TURNS} turns of {SECONDS} seconds,
and the figures are the medians, in wall time. Every answer had the status 200.

- tailwise serves a calibrated BR, so that its scores are from 0 to 1 as Annif's are.
- Annif {annif.VERSION} has its production config, under uvicorn with uvloop and httptools. Its
  omikuji backend has the default three trees. To make it fast, it has the `simple` analyzer, and a
  `limit` of {LIMIT} in place of 100. NLTK's sentence splitter is an untrained one, which needs no
  download.
- Precision is in percent, and comes from the servers' answers for those test rows.
"""

#: wrk's script. It sends a file's lines in turn as bodies, and stops after `most` answers, or else
#: prints the rate and two latencies in ms. Any failure ends it with status 1.
_SCRIPT = """
local requests, sent, answered, most = {}, 0, 0, nil
function init(args)
  for body in io.lines(args[1]) do
    table.insert(requests, wrk.format("POST", nil, {["Content-Type"] = args[2]}, body))
  end
  most = tonumber(args[3])
end
function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end
function response(status)
  answered = answered + 1
  if status ~= 200 then os.exit(1) elseif answered == most then os.exit(0) end
end
function done(run, latency)
  local failed = run.errors.connect + run.errors.read + run.errors.write + run.errors.timeout
  if failed > 0 then os.exit(1) end
  local rate = 1e6 * run.requests / run.duration
  print(rate, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3)
end
"""


class Load(NamedTuple):
    title: str
    path: str
    media_type: str
    bodies: list[str]
    connections: int


class Server(NamedTuple):
    url: str
    process: psutil.Process


def run() -> Report:
    if not shutil.which("wrk") or len(os.sched_getaffinity(0)) < 2:
        raise Unavailable("It needs the program wrk, and two cores.")
    if not find_spec("fastapi"):
        raise Unavailable("It needs the server's packages. Run `./run setup peers serve`.")
    speed, precision, memory = [], [], []
    for name in DATA_SETS:
        data, start = dataset(name), {"Data set": title(name)}
        rows = even_sample(np.arange(len(data.test)), ROWS)
        single, *others = loads = _loads([data.test.texts[row] for row in rows])
        with _servers(name, data) as servers:
            for key, server in servers.items():  # This also warms them up.
                found = _precision(server, others[-1], data.test.Y[rows].tolil().rows)
                precision.append(start | {"Server": key} | found | {"Memory (MiB)": _mib(server)})
            memory.append(start | _memory(servers[OURS], single._replace(connections=16)))
            speed += [start | _race(servers, load) for load in loads]
    tables = [
        Table("Speed. Latencies are the median / the 99th percentile.", speed),
        Table("Precision, and resident memory after those rows.", precision),
        Table("tailwise's resident memory in MiB, after so many requests for one text.", memory),
    ]
    return Report("The server", METHOD, tables)


def _loads(texts: list[str]) -> list[Load]:
    forms = [urlencode({"text": text, "limit": LIMIT}) for text in texts]
    documents = [{"text": text} for text in texts]
    batches = [json.dumps({"documents": documents[each]}) for each in slices(len(texts), BATCH)]
    return [
        Load("One text, 1 client", "suggest", _FORM, forms, 1),
        Load("One text, 16 clients", "suggest", _FORM, forms, 16),
        Load(f"{BATCH} texts, 4 clients", f"suggest-batch?limit={LIMIT}", _JSON, batches, 4),
    ]


def fitted(name: str, data: Dataset) -> tuple[Path, Path]:
    """Our model's file and Annif's folder. Annif needs URIs as ids, so both get them."""
    uris = [f"urn:label:{at}" for at in range(data.train.Y.shape[1])]
    code = code_of("tailwise.methods.br", "tailwise.base.estimator").digest
    folder = CACHE / "server" / name / "br" / short_digest([code, data.train.X.nnz])
    if not (path := folder / f"{PROJECT}.model").exists():
        print(f"Fitting BR on {name} ...", file=sys.stderr, flush=True)
        remove(folder.parent)
        folder.mkdir(parents=True)
        named = replace(data, schema=replace(data.schema, label_names=uris))
        tailwise.BR().fit(named, calibrate=True).save(path)
    return path, annif.trained(name, data, uris)


@contextmanager
def _servers(name: str, data: Dataset) -> Iterator[dict[str, Server]]:
    model, project = fitted(name, data)
    ours = [sys.executable, "-m", "tailwise", "serve", "--model", str(model), "--port"]
    with ExitStack() as stack:
        servers = {}
        for key, command in ((OURS, lambda x: [*ours, str(x)]), (PEER, annif.server_command)):
            with socket.create_server(("127.0.0.1", 0)) as free:
                port = free.getsockname()[1]
            process = psutil.Popen(
                _on_core(-1, command(port)), cwd=project, env=annif.environment()
            )
            stack.callback(process.wait)
            stack.callback(process.terminate)
            servers[key] = Server(f"http://127.0.0.1:{port}/v1/projects/{PROJECT}", process)
            _wait_for(servers[key])
        yield servers


def _on_core(core: int, command: Sequence[Any]) -> list[str]:
    return ["taskset", "-c", str(sorted(os.sched_getaffinity(0))[core]), *map(str, command)]


@retry(
    retry=retry_if_exception_type(requests.ConnectionError),
    wait=wait_fixed(0.5),
    stop=stop_after_delay(120),
)
def _wait_for(server: Server) -> None:
    requests.get(server.url).raise_for_status()


def _precision(server: Server, batches: Load, truth: Sequence[list[int]]) -> dict[str, float]:
    url, headers = f"{server.url}/{batches.path}", {"Content-Type": batches.media_type}
    answers = [
        x for body in batches.bodies for x in requests.post(url, body, headers=headers).json()
    ]
    hits = [
        [int(each["uri"].rpartition(":")[2]) in labels for each in answer["results"]]
        for answer, labels in zip(answers, truth, strict=True)
    ]
    precision = {f"P@{k}": 100 * np.mean([sum(row[:k]) / k for row in hits]) for k in (1, 5)}
    return precision | {"Labels an answer": np.mean(list(map(len, hits)))}


def _race(servers: dict[str, Server], load: Load) -> dict[str, Any]:
    turns = [[_send(servers[key], load).split()[-3:] for key in (OURS, PEER)] for _ in range(TURNS)]
    ours, peer = np.median(np.array(turns, float), axis=0)
    return {
        "Requests": load.title,
        "tailwise (requests/s)": ours[0],
        "Annif (requests/s)": peer[0],
        "Ratio": ours[0] / peer[0],
        "tailwise (ms)": f"{ours[1]:.2f} / {ours[2]:.2f}",
        "Annif (ms)": f"{peer[1]:.2f} / {peer[2]:.2f}",
    }


def _memory(server: Server, load: Load) -> dict[str, str]:
    found = {"0": f"{_mib(server):.1f}"}
    for step in range(1, STEPS + 1):
        _send(server, load, STEP)
        found[f"{step * STEP:,}"] = f"{_mib(server):.1f}"
    return found


def _mib(server: Server) -> float:
    return server.process.memory_info().rss / 2**20


def _send(server: Server, load: Load, count: int = 0) -> str:
    """Send `count` requests, or as many as fit in `SECONDS`. Returns what wrk printed."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "script.lua").write_text(_SCRIPT)
        Path(folder, "bodies").write_text("\n".join(load.bodies))
        command = ["wrk", "-t1", f"-c{load.connections}", f"-d{120 if count else SECONDS}"]
        command += ["--timeout", "30", "-s", "script.lua", f"{server.url}/{load.path}"]
        command += ["--", "bodies", load.media_type, count]
        printed = subprocess.check_output(_on_core(0, command), cwd=folder, text=True)
    if count and "Requests/sec" in printed:
        raise RuntimeError(f"wrk's time ran out before {count:,} answers:\n{printed}")
    _wait_for(server)  # The next turn must not share the core with this one's last requests.
    return printed
