"""Windows: what `posix` offers, under the same names and with the contracts stated there. Fast zone."""

from __future__ import annotations

import _thread
import _winapi
import msvcrt
import sys
import time

assert sys.platform == "win32"

TYPE_CHECKING = False
if TYPE_CHECKING:
    import os as nt
    from collections.abc import Callable
    from typing import Any
else:
    import nt

os = nt

WINDOWS = True
IGNORES_CASE = True
TERMINAL = "CONIN$"
LAUNCHERS = ("launcher.py",)

_POLL_SECONDS = 0.01
_BUSY_TRIES = 50  # for a file that a reader or a virus scanner has open
_APPEND_LOCK = 1 << 30  # the byte that appenders lock. No reader gets that far, so none is held up

_SHARE_READ, _SHARE_DELETE, _OPEN_ALWAYS, _SHARING_VIOLATION = 1, 4, 4, 32
_NO_WINDOW = 0x08000000  # a hidden console, which children share. With none at all, each would flash its own
_DETACHED = _NO_WINDOW | _winapi.CREATE_NEW_PROCESS_GROUP | _winapi.BELOW_NORMAL_PRIORITY_CLASS


def variable(name: str, errors: str = "replace") -> str:
    return next((value for key, value in nt.environ.items() if key.upper() == name), "")


def home() -> str:
    """Not HOME, which only some shells set."""
    return variable("USERPROFILE").replace("\\", "/")


def root_of(path: str) -> str:
    if path[1:3] in (":", ":/"):
        return f"{path[0].upper()}:/"
    return "/".join(path.split("/")[:4]) + "/" if path.startswith("//") else ""


def has_screen() -> bool:
    return not variable("SSH_CONNECTION")


def settings_folder() -> tuple[str, str]:
    return "APPDATA", "AppData/Roaming"


def usual_pythons() -> list[str]:
    return []


def open_private(path: str, flags: int = 0) -> int:
    """A file takes its folder's access list, and the profile's admits no other user.

    The C library appends by seeking and then writing, so appenders take turns until the descriptor is closed.
    """
    fd = nt.open(path, nt.O_WRONLY | nt.O_CREAT | nt.O_BINARY | flags, 0o600)
    if flags & nt.O_APPEND:
        nt.lseek(fd, _APPEND_LOCK, 0)
        for _ in range(_BUSY_TRIES):  # and then go ahead: an appender that is stuck must not silence the others
            try:
                msvcrt.locking(fd, msvcrt.LK_NBLCK, 1)
                break
            except OSError:
                time.sleep(_POLL_SECONDS)
        nt.lseek(fd, 0, 2)
    return fd


def open_promptly(path: str) -> int:
    return nt.open(path, nt.O_RDONLY | nt.O_BINARY)


def read_at(fd: int, start: int, length: int) -> bytes:
    position = nt.lseek(fd, 0, 1)
    try:
        nt.lseek(fd, start, 0)
        return nt.read(fd, length)
    finally:
        nt.lseek(fd, position, 0)


def patiently(change: Callable[[], object]) -> None:
    for _ in range(_BUSY_TRIES):
        try:
            change()
            return
        except PermissionError:
            time.sleep(_POLL_SECONDS)
    change()


def flush(path: str) -> None:
    """A folder cannot be opened, and NTFS journals its names."""
    try:
        fd = nt.open(path, nt.O_RDWR)
    except PermissionError:
        return
    try:
        nt.fsync(fd)
    finally:
        nt.close(fd)


def is_open_to_others(status: nt.stat_result) -> bool:
    """A mode says nothing here."""
    return False


def changed_at(status: nt.stat_result) -> float:
    return status.st_mtime  # the ctime is when it was created


def copy_owner(fd: int, model: nt.stat_result) -> None:
    pass


def free_bytes(folder: str) -> int | None:
    free: int = nt._getdiskusage(folder)[1]  # type: ignore[attr-defined]
    return free


class locked:
    def __init__(self, path: str) -> None:
        is_folder = nt.access(path, nt.F_OK) and nt.stat(path).st_mode >> 12 == 4
        self.path = f"{path}/lock" if is_folder else path

    def __enter__(self) -> int:
        while (fd := try_lock(self.path)) is None:
            time.sleep(5 * _POLL_SECONDS)
        self.fd = fd
        return fd

    def __exit__(self, *_: object) -> None:
        nt.close(self.fd)


def try_lock(path: str, shared: bool = False) -> int | None:
    """The lock is a handle that admits no writer. Unlike a lock on bytes, it can be handed to another process."""
    import ctypes  # `_winapi.CreateFile` garbles names that are not ASCII in older Pythons

    create = _kernel().CreateFileW
    create.restype = ctypes.c_ssize_t
    access, how = (_winapi.GENERIC_READ, _winapi.OPEN_EXISTING) if shared else (_winapi.GENERIC_WRITE, _OPEN_ALWAYS)
    handle = create(path, access | 0x80, _SHARE_READ | _SHARE_DELETE, None, how, 0, None)  # 0x80 allows `fstat`
    if handle != -1:
        return msvcrt.open_osfhandle(handle, nt.O_NOINHERIT)
    if (error := ctypes.get_last_error()) == _SHARING_VIOLATION:
        return None
    raise OSError(0, ctypes.FormatError(error), path, error)


def _kernel() -> Any:
    import ctypes

    return ctypes.WinDLL("kernel32", use_last_error=True)


class _Deadline:
    """There is no alarm signal, so a thread keeps the time."""

    action: Callable[[], object] | None = None
    latest: object = None
    sink = -1


def at_deadline(action: Callable[[], object] | None) -> None:
    _Deadline.action = action


def set_deadline(seconds: float) -> None:
    action = _Deadline.action
    _Deadline.latest = this = object()

    def wait() -> None:
        time.sleep(seconds)
        if action and _Deadline.latest is this:
            action()

    if action and seconds:
        _thread.start_new_thread(wait, ())
    elif not action:
        import faulthandler  # its thread needs no interpreter lock, which C code that is stuck would hold

        faulthandler.cancel_dump_traceback_later()
        if _Deadline.sink < 0:
            _Deadline.sink = nt.open("NUL", nt.O_WRONLY)
        if seconds:
            faulthandler.dump_traceback_later(seconds, file=_Deadline.sink, exit=True)


class _Streams:
    """The STARTUPINFO of a process that inherits two handles and no other, since an agent waits on the hook's pipes."""

    dwFlags, wShowWindow = _winapi.STARTF_USESTDHANDLES, 0

    def __init__(self, reading: int, writing: int) -> None:
        self.hStdInput, self.hStdOutput, self.hStdError = reading, writing, writing
        self.lpAttributeList = {"handle_list": [reading, writing]}


def start_detached(code: str, arguments: list[str], lock: int) -> None:
    """The lock travels as standard input. Neither the code nor an argument may hold `"` or end in a backslash."""
    # An environment's python.exe only starts the real one, and would keep the lock for as long as that runs.
    python = getattr(sys, "_base_executable", sys.executable)
    variables = {**nt.environ, "__PYVENV_LAUNCHER__": sys.executable} if python != sys.executable else None
    line = " ".join(f'"{word}"' for word in (python, "-E", "-c", f"import sys; del sys.path[0]; {code}", *arguments))
    nowhere = nt.open("NUL", nt.O_WRONLY)
    for fd in (lock, nowhere):
        nt.set_inheritable(fd, True)
    streams = _Streams(msvcrt.get_osfhandle(lock), msvcrt.get_osfhandle(nowhere))

    def start(flags: int) -> None:
        for handle in _winapi.CreateProcess(python, line, None, None, True, flags, variables, None, streams)[:2]:  # type: ignore[arg-type]
            _winapi.CloseHandle(handle)

    try:
        start(_DETACHED | _winapi.CREATE_BREAKAWAY_FROM_JOB)  # or it ends with the agent
    except PermissionError:  # the job allows no leaving
        start(_DETACHED)
    finally:
        nt.close(nowhere)


def detach() -> int:
    lock, nowhere = nt.dup(0), nt.open("NUL", nt.O_RDONLY)
    nt.dup2(nowhere, 0)
    nt.close(nowhere)
    nt.chdir(sys.base_prefix)  # nobody can delete the folder that a process is in
    return lock


def give_way() -> None:
    import ctypes

    _kernel().SetPriorityClass(ctypes.c_void_p(-1), _winapi.BELOW_NORMAL_PRIORITY_CLASS)  # -1 is this process


def cores() -> int:
    return nt.cpu_count() or 1


def parent() -> int:
    """A process keeps its parent's id for life, so asking would tell nothing."""
    return 0


def has_input(fd: int, seconds: float) -> bool:
    """Only sockets can be waited on, so the read itself waits."""
    return True


def has_lost_reader(fd: int) -> bool:
    return False
