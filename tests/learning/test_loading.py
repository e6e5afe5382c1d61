import subprocess
import sys


def test_native_libraries_still_load_in_a_process_that_has_trained():
    libraries = "XRootD.client, fastjet, h5py, numba, pyarrow.parquet, pythia8mc"
    done = subprocess.run([sys.executable, "-c", f"import jqexp.learning.networks, {libraries}"], check=False)
    assert done.returncode == 0
