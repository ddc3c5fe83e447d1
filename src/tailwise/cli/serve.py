"""`tailwise serve`: answer HTTP requests for labels."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from datetime import UTC, datetime
from ipaddress import ip_address
from pathlib import Path

from tailwise.base.suggestions import has_probabilities
from tailwise.cli import _flags, _models, _shared
from tailwise.errors import TailwiseError, file_error
from tailwise.server.project import Project


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        required=True,
        action="append",
        type=Path,
        metavar="PATH",
        help="A saved model. Its id in URLs is the file's name without the suffix. Repeat the flag "
        "to serve several models.",
    )
    parser.add_argument(
        "--port", type=int, default=5000, metavar="N", help="The port; 0 picks one (default: 5000)."
    )
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="The address to listen on. 0.0.0.0 lets other machines connect (default: 127.0.0.1).",
    )
    _flags.add_k(parser, default=10)
    _flags.add_label_set(parser)
    _flags.add_rule_and_threshold(parser)
    parser.add_argument(
        "--neighbours", action="store_true", help="Show training rows' ids in explanations."
    )
    parser.add_argument(
        "--max-body",
        type=int,
        default=2_000_000,
        metavar="BYTES",
        help="Refuse a request with a larger body (default: 2000000).",
    )
    parser.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="A name by which clients reach the server, such as a proxy's. Repeat for more.",
    )
    parser.add_argument(
        "--allow-origin",
        action="append",
        default=[],
        metavar="ORIGIN",
        help="Let web pages from this origin, such as https://example.org, read the answers. "
        "Repeat for more.",
    )


def execute(arguments: Namespace) -> None:
    try:
        from tailwise.server import app, listening
    except ModuleNotFoundError as error:
        raise TailwiseError(
            f"The server needs {error.name}. Run `pip install 'tailwise[serve]'`, or "
            "`./run setup serve` in a checkout."
        ) from None
    if arguments.max_body < 1:
        raise TailwiseError(f"--max-body must be at least 1, not {arguments.max_body}.")
    if any("*" in name for name in arguments.allow_host):
        raise TailwiseError("--allow-host takes a whole name, with no *.")
    with listening.listen(arguments.host, arguments.port) as listener:
        projects: dict[str, Project] = {}
        for path in arguments.model:
            if path.stem in projects:
                raise file_error(path, f"another model has the id {path.stem!r}. Rename one.")
            projects[path.stem] = _project(path, arguments)
        address, port = listener.getsockname()[:2]
        host = f"[{address}]" if ":" in address else address
        # A request to loopback under any other name may come from a web page, by DNS rebinding.
        hosts = ["localhost", "127.0.0.1", host, arguments.host, *arguments.allow_host]
        if not (ip_address(address).is_loopback or arguments.allow_host):
            hosts = ["*"]
        served = app.create_app(projects, arguments.max_body, hosts, arguments.allow_origin)
        _shared.note(f"Serving {', '.join(projects)} at http://{host}:{port}/ until Ctrl-C.")
        listening.run(served, listener)


def _project(path: Path, arguments: Namespace) -> Project:
    model = _models.open_with_threads(str(path), 1)
    if not model.schema_.text:
        raise file_error(path, "this model was not trained on raw text, and requests hold texts.")
    try:
        defaults = _models.request_for(model, arguments)
        model.warm_up().suggest("", *defaults)
    except TailwiseError as error:
        raise file_error(path, str(error)) from None
    if not has_probabilities(model):
        _shared.note(
            f"{path}: its scores are not probabilities, but Annif's clients expect 0 to 1. "
            "To get probabilities, fit it with --calibrate."
        )
    modified = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    return Project(path.stem, model, modified, defaults, arguments.neighbours)
