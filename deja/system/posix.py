"""Linux and macOS: permissions, locks, deadlines and processes. Use it through `host`. Fast zone."""

from __future__ import annotations

import posix
import sys

assert sys.platform != "win32"

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from collections.abc import Callable
else:
    try:
        import _signal as signal  # the C half, as in `native`
    except ImportError:
        import signal

os = posix  # the C half of `os`, for the calls that every system has

WINDOWS = False
IGNORES_CASE = sys.platform == "darwin"  # whether a file usually answers to other cases and Unicode forms of its name
TERMINAL = "/dev/tty"
LAUNCHERS = ("hook.sh", "deja")  # the installed files that record an installation's paths

_NICENESS = 10
_HANDED_LOCK = 9  # the descriptor at which a detached process finds its lock


def variable(name: str, errors: str = "replace") -> str:
    """An environment variable as it was when the process started, or nothing."""
    return posix.environ.get(name.encode(), b"").decode(errors=errors)


def home() -> str:
    return variable("HOME", "surrogateescape")


def root_of(path: str) -> str:
    """Where a path in the store's spelling begins, up to the slash; nothing unless it is absolute on this system."""
    return "/" if path.startswith("/") else ""


def has_screen() -> bool:
    return sys.platform == "darwin" or bool(variable("DISPLAY") or variable("WAYLAND_DISPLAY"))


def settings_folder() -> tuple[str, str]:
    """Where desktop programs keep their state: the variable that moves it, if any, and its path below the home."""
    return ("", "Library/Application Support") if sys.platform == "darwin" else ("XDG_CONFIG_HOME", ".config")


def usual_pythons() -> list[str]:
    """Without the system's own on macOS, where it may be a stub that opens a dialog."""
    installed = ["/usr/local/bin/python3", "/opt/homebrew/bin/python3"]
    return installed if sys.platform == "darwin" else [*installed, "/usr/bin/python3"]


def open_private(path: str, flags: int = 0) -> int:
    """A descriptor for writing to a file which, if it has to be created, gets mode 0600."""
    return posix.open(path, posix.O_WRONLY | posix.O_CREAT | flags, 0o600)


def open_promptly(path: str) -> int:
    """A descriptor for reading that never waits, even for a named pipe."""
    return posix.open(path, posix.O_RDONLY | posix.O_NONBLOCK)


def read_at(fd: int, start: int, length: int) -> bytes:
    """Read without moving the file's position."""
    return posix.pread(fd, length, start)


def patiently(change: Callable[[], object]) -> None:
    """Rename, replace or delete a file that another process may have open for a moment. Here that is no obstacle."""
    change()


def flush(path: str) -> None:
    """Wait until a file, or the names in a folder, are on the disk."""
    fd = posix.open(path, posix.O_RDONLY)
    try:
        posix.fsync(fd)
    except OSError:  # some file systems cannot do this for a folder
        pass
    finally:
        posix.close(fd)


def is_open_to_others(status: posix.stat_result) -> bool:
    return bool(status.st_mode & 0o077)


def changed_at(status: posix.stat_result) -> float:
    """When a file was last changed or put in place, whatever date it was given."""
    return status.st_ctime


def copy_owner(fd: int, model: posix.stat_result) -> None:
    """As far as this user may."""
    try:
        posix.fchown(fd, model.st_uid, model.st_gid)
    except PermissionError:
        pass


def free_bytes(folder: str) -> int | None:
    """None on a file system that does not say."""
    disk = posix.statvfs(folder)
    return disk.f_bavail * disk.f_frsize if disk.f_blocks else None


class locked:  # named as a function, like the standard library's context managers
    """Hold the lock of a file or folder for a `with` block, waiting for it if need be. A lock dies with its holder."""

    def __init__(self, path: str) -> None:
        self.path = path

    def __enter__(self) -> int:
        import fcntl  # a shared library, which most prompts never need

        try:
            self.fd = open_private(self.path)
        except IsADirectoryError:
            self.fd = open_promptly(self.path)
        fcntl.flock(self.fd, fcntl.LOCK_EX)
        return self.fd

    def __exit__(self, *_: object) -> None:
        posix.close(self.fd)


def try_lock(path: str, shared: bool = False) -> int | None:
    """A descriptor that holds a lock until it is closed, or None if it is taken. A shared lock creates no file."""
    import fcntl

    fd = open_promptly(path) if shared else open_private(path)
    try:
        fcntl.flock(fd, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        posix.close(fd)
        return None
    return fd


def at_deadline(action: Callable[[], object] | None) -> None:
    """Say what interrupts this process at its deadline. None kills it, even inside a library's C code."""
    signal.signal(signal.SIGALRM, (lambda *_: action()) if action else signal.SIG_DFL)


def set_deadline(seconds: float) -> None:
    """From now, in place of any earlier one. 0 sets none."""
    signal.setitimer(signal.ITIMER_REAL, seconds)


def start_detached(code: str, arguments: list[str], lock: int) -> None:
    """Run Python code at low priority, in a process that shares a held lock. The code has to call `detach`."""
    posix.set_inheritable(lock, True)
    actions: list[tuple[int, int, int] | tuple[int, int, str, int, int]] = [
        (posix.POSIX_SPAWN_DUP2, lock, _HANDED_LOCK),
        # An agent waits for the hook's pipes to close, so the process must hold none of them.
        *((posix.POSIX_SPAWN_OPEN, stream, "/dev/null", posix.O_RDWR, 0) for stream in (0, 1, 2)),
    ]
    # Neither PYTHONPATH nor the current folder may supply modules. -I would also hide a `pip install --user`.
    opening = f"import posix, sys; posix.nice({_NICENESS}); del sys.path[0]"
    # A framework build on macOS replaces argv[0], so -X shows an upgrade which environment is in use.
    command = [sys.executable, "-E", "-X", f"deja={sys.executable}", "-c", f"{opening}; {code}", *arguments]
    try:
        posix.posix_spawn(sys.executable, command, posix.environ, file_actions=actions, setsid=True)
    except NotImplementedError:  # built without POSIX_SPAWN_SETSID, which `detach` makes up for
        posix.posix_spawn(sys.executable, command, posix.environ, file_actions=actions)


def detach() -> int:
    """Let go of all that came from the process which started this one, but for the lock. Returns that."""
    try:
        posix.setsid()
    except OSError:
        pass
    posix.chdir("/")
    posix.closerange(3, _HANDED_LOCK)  # whatever the agent left open may be a pipe that it waits on
    posix.closerange(_HANDED_LOCK + 1, 4096)
    return _HANDED_LOCK


def give_way() -> None:
    posix.nice(_NICENESS)


def cores() -> int:
    return len(posix.sched_getaffinity(0)) if hasattr(posix, "sched_getaffinity") else posix.cpu_count() or 1


def parent() -> int:
    """Changes when the process that started this one ends, where the system tells."""
    return posix.getppid()


def has_input(fd: int, seconds: float) -> bool:
    """Wait until a read would not block. False if that takes longer than this."""
    import select

    return bool(select.select([fd], [], [], seconds)[0])


def has_lost_reader(fd: int) -> bool:
    import select

    poller = select.poll()
    poller.register(fd, select.POLLOUT)
    return any(events & (select.POLLERR | select.POLLHUP) for _, events in poller.poll(0))
