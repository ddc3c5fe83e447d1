#!/usr/bin/env bash
# Make `import tailwise` give the package that launched the workflow, so that jobs run the very code
# that was digested. It is looked up at each import, since several checkouts may share an environment.
set -euo pipefail
site=$("$CONDA_PREFIX/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
cat > "$site/tailwise.py" <<'PYTHON'
import importlib.util
import os
import sys

path = os.path.join(os.environ["TAILWISE_PACKAGE"], "__init__.py")
spec = importlib.util.spec_from_file_location("tailwise", path)
sys.modules["tailwise"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["tailwise"])
PYTHON
