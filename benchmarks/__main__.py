"""Run benchmarks, and write each one's report to benchmarks/results/<name>.md."""

from __future__ import annotations

import argparse
import importlib
import pkgutil
import sys
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.harness import Unavailable
from tailwise.utils.files import write_text

HERE = Path(__file__).parent


def benchmark_names() -> list[str]:
    """The modules here that define `run`, found without importing the peers that they need."""
    names = (module.name for module in pkgutil.iter_modules([str(HERE)]) if not module.ispkg)
    sources = {name: (HERE / f"{name}.py").read_text(encoding="utf-8") for name in names}
    return sorted(name for name in sources if name[0] != "_" and "\ndef run(" in sources[name])


def main(arguments: list[str] | None = None) -> int:
    known = benchmark_names()
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"by default all: {', '.join(known)}")
    parser.add_argument("--out", type=Path, default=HERE / "results", help="the reports' folder")
    options = parser.parse_args(arguments)
    if unknown := sorted(set(options.names) - set(known)):
        parser.error(f"no benchmark {', '.join(unknown)}; there are {', '.join(known)}")
    status = 0
    for name in options.names or known:
        print(f"Running {name} ...", file=sys.stderr, flush=True)
        try:
            module = importlib.import_module(f"benchmarks.{name}")
            with threadpool_limits(1):
                text = module.run().markdown(f"python -m benchmarks {name}")
        except (Unavailable, ModuleNotFoundError) as error:
            print(f"{name} was not run: {error}", file=sys.stderr)
            status = 1
            continue
        write_text(options.out / f"{name}.md", text)
        print(text)
    return status


if __name__ == "__main__":
    sys.exit(main())
