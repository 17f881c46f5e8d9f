"""Install every client that needs no account, and drive each one.

    python -m tests.rigs.fleet [--newest] [NAME...]

It needs Node.js 24 and, for Crush, micromamba. A client that cannot be installed is a failure.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.machine import REPOSITORY
from tests.rigs.launches import CLIENTS

NPM = ["npm", "install", "--save-exact", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel", "error"]
UV = Path(sys.executable).with_name("uv")


def commands(client, prefix, newest):
    version = "" if newest and not client.is_old else client.version
    if client.registry == "npm":
        return [[*NPM, "--prefix", prefix, f"{client.package}@{version or 'latest'}", *client.extras]]
    wanted = f"{client.package}=={version}" if version else client.package
    if client.registry == "conda":
        return [["micromamba", "create", "-qy", "-r", f"{prefix}.cache", "-p", prefix, "-c", "conda-forge", wanted]]
    environment = [UV, "venv", "-q", "--allow-existing", "--python", "3.12", prefix]
    return [environment, [UV, "pip", "install", "-q", "--python", prefix, *["--upgrade"] * newest, wanted]]


def install(name, folder, newest):
    for command in commands(CLIENTS[name], folder / name, newest):
        if not shutil.which(command[0]):
            return f"{command[0]} is missing"
        if subprocess.run(command, check=False).returncode:
            return "its installer failed"
    return "" if any((folder / name).glob(CLIENTS[name].program)) else "its program is not where it used to be"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--newest", action="store_true", help="instead of the pinned versions")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(CLIENTS))
    given = parser.parse_args()
    if unknown := set(given.names) - set(CLIENTS):
        parser.error(f"unknown client: {', '.join(sorted(unknown))}")
    folder = REPOSITORY / ".clients" / ("newest" if given.newest else "pinned")
    folder.mkdir(parents=True, exist_ok=True)
    faults = {name: install(name, folder, given.newest) for name in given.names or CLIENTS}
    status, installed = 0, [name for name, fault in faults.items() if not fault]
    if installed:
        env = os.environ | {"TEST_CLIENTS": str(folder), "TEST_FLEET": " ".join(installed)}
        pytest = [sys.executable, "-m", "pytest", "-q", "tests/setup/test_fleet.py"]
        status = subprocess.run(pytest, cwd=REPOSITORY, env=env, check=False).returncode
    for name in filter(faults.get, faults):
        print(f"{name} was not installed: {faults[name]}", file=sys.stderr)
    return status or any(faults.values())


if __name__ == "__main__":
    sys.exit(main())
