"""Prints how many words a file has."""

import sys
from pathlib import Path

print(len(Path(sys.argv[1]).read_text(encoding="utf-8").split()))
