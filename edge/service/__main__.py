"""What `edge serve` turns into: `python -m edge.service CONFIG.toml`."""

import sys
from pathlib import Path

from edge.errors import EdgeError
from edge.service.config import read_config
from edge.service.loop import serve

path = Path(sys.argv[1])
try:
    serve(read_config(path), path)
except EdgeError as error:
    print(f"edge: {error}", file=sys.stderr)
    sys.exit(2)
