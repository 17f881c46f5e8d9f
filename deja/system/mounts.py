"""Whether a folder is on a network file system, where SQLite's write-ahead log is not safe."""

from __future__ import annotations

import os
import re
import sys

NETWORK = frozenset(
    """nfs nfs4 cifs smb3 smbfs afpfs webdav davfs 9p afs ceph lustre gpfs beegfs glusterfs vboxsf
    sshfs rclone s3fs gcsfuse""".split()
)


def is_networked(folder: str) -> bool:
    return file_system(os.path.realpath(folder), _mount_table(folder)) in NETWORK


def file_system(path: str, table: str) -> str:
    """The type of the file system that holds a path, from the text of /proc/mounts or of BSD's `mount`."""
    found, longest = "", -1
    for line in table.splitlines():
        if " on /" in line:
            point, _, options = line.partition(" on ")[2].rpartition(" (")
            kind = options.partition(",")[0].rstrip(")")
        elif len(fields := line.split()) > 2:
            point, kind = fields[1], fields[2].removeprefix("fuse.")
            if "\\" in point:
                point = re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), point)
        else:
            continue
        if len(point) >= longest and f"{path}/".startswith(f"{point.rstrip('/')}/"):  # a later mount covers an earlier
            found, longest = kind, len(point)
    return found


def _mount_table(folder: str) -> str:
    try:
        if sys.platform == "darwin":
            if os.stat(folder).st_dev == os.stat("/Users").st_dev:  # the start-up disk, so spare the process
                return ""
            import subprocess

            return os.fsdecode(subprocess.run(["/sbin/mount"], capture_output=True, check=False).stdout)
        with open("/proc/self/mounts", "rb") as table:
            return os.fsdecode(table.read())
    except OSError:
        return ""
