"""Run a program in a real pseudo-terminal, type into it, and read its screen as a terminal draws it."""

import fcntl
import os
import select
import signal
import struct
import subprocess
import termios
import time
from contextlib import suppress

import pyte

UP, DOWN, PAGE_DOWN, END, ENTER, ESCAPE = "\x1b[A", "\x1b[B", "\x1b[6~", "\x1b[F", "\r", "\x1b"


def control(letter):
    return chr(ord(letter) & 31)


class Screen(pyte.Screen):
    def report_device_status(self, mode, private=False):
        if not private:
            super().report_device_status(mode)

    def select_graphic_rendition(self, *attributes, private=False):
        if not private:
            super().select_graphic_rendition(*attributes)


class Terminal:
    def __init__(self, command, env, cwd, columns=80, lines=24):
        self.screen, self.raw = Screen(columns, lines), b""
        self.screen.write_process_input = self.type  # a terminal answers when it is asked for the cursor's place
        self._stream = pyte.ByteStream(self.screen)
        self.fd, theirs = os.openpty()
        self.resize(columns, lines)
        self.process = subprocess.Popen(
            list(map(str, command)),
            cwd=cwd,
            env={"TERM": "xterm-256color"} | env,
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self.fd)

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display)

    def resize(self, columns, lines):
        self.screen.resize(lines, columns)
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))

    def type(self, keys):
        os.write(self.fd, keys.encode())
        return self

    def until(self, *shown, gone=(), timeout=90):
        """Wait for a screen that has some texts, or of which some functions hold, and lacks others."""
        deadline = time.monotonic() + timeout
        while True:
            text = self.text
            met = all(each() if callable(each) else each in text for each in shown)
            met = met and not any(each in text for each in gone)
            if not self.read(0.03) and met:
                return text
            assert time.monotonic() < deadline, f"waited for {shown}, without {gone}:\n{text}"

    def read(self, wait):
        """Whether anything came."""
        data = b""
        if select.select([self.fd], [], [], wait)[0]:
            try:
                data = os.read(self.fd, 1 << 16)
            except OSError:  # the program has ended
                time.sleep(wait)
        self.raw += data
        self._stream.feed(data)
        return bool(data)

    def finish(self):
        """The exit status."""
        self.until(lambda: self.process.poll() is not None)
        assert b"Traceback" not in self.raw, self.raw.decode()
        return self.process.returncode

    def cells(self):
        return [[self.screen.buffer[y][x] for x in range(self.screen.columns)] for y in range(self.screen.lines)]
