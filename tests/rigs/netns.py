"""Call a function in a network namespace that has only loopback, so that a real client can reach nothing else."""

import functools
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def isolated(function, *args, **kwargs):
    """The function's result. All has to pickle. Where namespaces are not to be had, as on macOS, it is a plain call."""
    if not _prefix():
        return function(*args, **kwargs)
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(pickle.dumps((function, args, kwargs)))
        command = [*_prefix(), sys.executable, "-m", __name__, file.name]
        done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return pickle.loads(Path(file.name).read_bytes())


@functools.cache
def _prefix():
    ip = shutil.which("ip") or shutil.which("ip", path="/usr/sbin:/sbin")
    if not ip or not shutil.which("unshare"):
        return []
    prefix = ["unshare", "-n" if os.geteuid() == 0 else "-rn", "sh", "-c", '"$0" link set lo up && exec "$@"', ip]
    return prefix if subprocess.run([*prefix, "true"], capture_output=True, check=False).returncode == 0 else []


if __name__ == "__main__":
    exchange = Path(sys.argv[1])
    function, args, kwargs = pickle.loads(exchange.read_bytes())
    exchange.write_bytes(pickle.dumps(function(*args, **kwargs)))
