"""Turn a config into jobs, and run them. The Snakemake rules in workflow/ call this package.

- Reading the config: `config` and `schema` read and type it, and `study` checks it.
- Planning: `outline` lists the results that a run will have. `plan` and the `*_jobs` modules turn
  them into a `graph` of jobs, and `run` answers the rules' questions about those jobs.
- Sizing: `sizes`, `resources` and `forecast` estimate shards, memory and time.
- Keeping results current: `digest`, `manifests` and `run_folder`.
- Running: `runner` calls one function of `jobs/` in a `child_process`.
"""

from typing import Any

#: Settings, or any other record of plain values.
Config = dict[str, Any]
