"""Times every door into unsmear, with its peak memory, and the peers that are installed.

    python tests/benchmarks/everything.py [SECTION ...] [--quick]

Everything but the parallel study uses one thread. Run nothing else meanwhile.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from peers import ONE_THREAD

HERE = Path(__file__).parent
SECTIONS = {
    "peers": "against_r.py",
    "small": "small_data.py",
    "vectors": "vectors_against_r.py",
    "estimators": "each_estimator.py",
    "errors": "each_error_model.py",
    "unbinnable": "unbinnable_rows.py",
    "features": "each_feature.py",
    "analyses": "each_analysis.py",
    "large": "large_files.py",
    "studies": "study_scaling.py",
    "linear": "linear_estimators.py",
    "xdgmm": "auto_against_xdgmm.py",
    "nuts": "dirichlet_against_nuts.py",
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it all runs")
    arguments = parser.parse_args()
    for section in arguments.sections or SECTIONS:
        print(f"\n## {section}\n", flush=True)
        command = [sys.executable, HERE / SECTIONS[section], *["--quick"] * arguments.quick]
        subprocess.run(command, env=os.environ | ONE_THREAD, check=True)
