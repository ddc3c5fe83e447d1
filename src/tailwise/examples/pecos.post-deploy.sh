#!/usr/bin/env bash
# PECOS's own requirements would bring PyTorch, which XR-Linear does not use.
set -euo pipefail
"$CONDA_PREFIX/bin/python" -m pip install --no-deps libpecos==1.2.8
