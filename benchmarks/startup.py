"""`jqexp check` and a cached run of a trivial analysis, in turns with another jqexp, such as an earlier release.

    python benchmarks/startup.py [OTHER_JQEXP_COMMAND]

Without one, the peer is the import of the libraries that a run may need.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import common

OWN = Path(sys.executable).with_name("jqexp")
IMPORTS = "import awkward, fastjet, hist, mplhep, numba, pandas, scipy.stats, sklearn.ensemble, uproot"


def main():
    from support import runs, toys

    with tempfile.TemporaryDirectory() as name:
        toys.write_tree(Path(name) / "a.root", toys.branches(toys.sprays(500)))
        config = runs.write_config(Path(name))
        call = partial(subprocess.run, cwd=name, check=True, capture_output=True)
        for command in ("check", "run"):
            own = partial(call, [OWN, command, config, "--out=own"])
            peer = partial(call, [sys.executable, "-c", IMPORTS])
            if len(sys.argv) > 1:
                peer = partial(call, [sys.argv[1], command, config, "--out=peer"])
            # The best of several rounds, of which the first fills the cache.
            common.report(f"jqexp {command}", *common.best_times(own, peer, rounds=4), "peer")


if __name__ == "__main__":
    main()
