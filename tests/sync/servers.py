"""A real OpenSSH server and real Syncthings, on loopback, with keys and settings of their own."""

import getpass
import os
import re
import shlex
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress

import pytest


def program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or pytest.skip(f"{name} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@contextmanager
def running(command, log, env=None):
    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output, env=env) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def openssh(machine, folder):
    """Serves a machine's home, with the bare PATH of a shell that is no login shell. Yields a folder with an `ssh`
    that knows it as `far`: ssh takes its config from the account's home, whatever HOME says.
    """
    sshd, ssh, port = program("sshd"), program("ssh"), free_port()
    if os.getuid() == 0 and not os.path.isdir("/run/sshd"):
        pytest.skip("sshd needs /run/sshd when it runs as root")
    folder.mkdir()
    for name in ("host", "user"):
        subprocess.run([program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    environment = f"HOME={shlex.quote(str(machine.root))} PATH=/usr/bin:/bin SHELL=/bin/sh"
    (folder / "sshd_config").write_text(
        f"""ListenAddress 127.0.0.1:{port}
        HostKey {folder}/host
        AuthorizedKeysFile {folder}/user.pub
        AuthenticationMethods publickey
        PidFile none
        StrictModes no
        PermitUserRC no
        DisableForwarding yes
        SetEnv HOME={machine.root}
        ForceCommand cd && echo Welcome && exec env -i {environment} sh -c "$SSH_ORIGINAL_COMMAND"
        """
    )
    (folder / "config").write_text(
        f"""Host *
        HostName 127.0.0.1
        Port {port}
        User {getpass.getuser()}
        IdentityFile {folder}/user
        IdentitiesOnly yes
        IdentityAgent none
        UserKnownHostsFile {folder}/known
        KexAlgorithms curve25519-sha256
        """
    )
    (folder / "ssh").write_text(f'#!/bin/sh\nexec {ssh} -F {folder}/config "$@"\n')
    (folder / "ssh").chmod(0o755)

    def is_listening():
        assert server.poll() is None, (folder / "log").read_text()
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with running([sshd, "-D", "-e", "-f", folder / "sshd_config"], folder / "log") as server:
        eventually(is_listening)
        yield folder


_SYNCTHING = """<configuration version="35">
<folder id="memory" path="{folder}" type="sendreceive" rescanIntervalS="1" fsWatcherEnabled="false">
    {members}<minDiskFree unit="%">0</minDiskFree>
</folder>
{devices}
<gui enabled="false"/>
<options>
    <listenAddress>tcp://127.0.0.1:{port}</listenAddress>
    <globalAnnounceEnabled>false</globalAnnounceEnabled>
    <localAnnounceEnabled>false</localAnnounceEnabled>
    <relaysEnabled>false</relaysEnabled>
    <natEnabled>false</natEnabled>
    <stunKeepaliveStartS>0</stunKeepaliveStartS>
    <urAccepted>-1</urAccepted>
    <crashReportingEnabled>false</crashReportingEnabled>
    <autoUpgradeIntervalH>0</autoUpgradeIntervalH>
    <startBrowser>false</startBrowser>
    <reconnectionIntervalS>5</reconnectionIntervalS>
    <minHomeDiskFree unit="%">0</minHomeDiskFree>
</options>
</configuration>"""


@contextmanager
def syncthing(*machines):
    """Carries ~/Sync between some homes."""
    binary, ports, ids = program("syncthing"), [free_port() for _ in machines], []
    environments = [each.env | {"STNOUPGRADE": "1", "STNODEFAULTFOLDER": "1"} for each in machines]
    for machine, env in zip(machines, environments, strict=True):
        home = f"--home={machine.root}/syncthing"
        made = subprocess.run([binary, "generate", home], env=env, capture_output=True, text=True, check=True)
        ids.append(re.search(r"(?:[A-Z2-7]{7}-){7}[A-Z2-7]{7}", made.stdout + made.stderr)[0])
    members = "".join(f'<device id="{id}"/>' for id in ids)
    devices = "".join(
        f'<device id="{id}"><address>tcp://127.0.0.1:{port}</address></device>'
        for id, port in zip(ids, ports, strict=True)
    )
    with ExitStack() as stack:
        for machine, env, port in zip(machines, environments, ports, strict=True):
            (folder := machine.root / "Sync").mkdir()
            home = machine.root / "syncthing"
            settings = _SYNCTHING.format(folder=folder, members=members, devices=devices, port=port)
            (home / "config.xml").write_text(settings)
            command = [binary, "serve", f"--home={home}", "--no-browser", "--no-restart"]
            stack.enter_context(running(command, home / "log", env))
        yield
