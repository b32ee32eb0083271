"""Speed and memory, each as a ratio to a yardstick that is measured in the same run."""

import sys
from pathlib import Path

# For the tests' scene builders and measures.
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))
