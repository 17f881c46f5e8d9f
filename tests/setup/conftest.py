import os
import subprocess
import sys

import pytest

from tests.setup.packages import copy_project


@pytest.fixture(scope="session")
def wheels(tmp_path_factory):
    """A folder with deja's wheel, and those that building and running it take."""
    folder = tmp_path_factory.mktemp("wheels")
    command = [sys.executable, "-m", "pip", "wheel", "-q", "-w", folder, copy_project(folder / "source"), "hatchling"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode and os.environ.get("CI") != "true" and "No matching distribution" in done.stderr:
        pytest.skip("no package index can be reached")
    assert done.returncode == 0, done.stderr
    return folder
