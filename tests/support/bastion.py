"""An SSH server on loopback, whose logins land in a home folder of their own.

It is AsyncSSH's, because OpenSSH's needs a system account when the tests run as root.
"""

import asyncio
import os
import shlex
import threading
from asyncio.subprocess import PIPE
from contextlib import contextmanager
from functools import partial

import asyncssh

from lab.setup import conda
from lab.supervisor.ports import LOOPBACK


@contextmanager
def bastion(folder, home):
    """Yields the inventory variables that lead there. Logins find Helm on their path."""
    host_key, user_key = (asyncssh.generate_private_key("ssh-ed25519") for _ in range(2))
    (folder / "key").touch(mode=0o600)
    user_key.write_private_key(folder / "key")
    env = {"HOME": str(home), "PATH": os.pathsep.join([str(conda.helm()), os.defpath])}
    with _serving(host_key, user_key, partial(_run_command, env)) as port:
        (folder / "known_hosts").write_text(f"[{LOOPBACK}]:{port} {host_key.export_public_key().decode()}")
        (folder / "ssh_config").write_text(f"""
            IdentityFile "{folder / "key"}"
            IdentitiesOnly yes
            IdentityAgent none
            UserKnownHostsFile "{folder / "known_hosts"}"
        """)
        yield {
            "ansible_connection": "ssh",
            "ansible_host": LOOPBACK,
            "ansible_port": port,
            "ansible_pipelining": True,
            "ansible_ssh_executable": str(conda.openssh() / "ssh"),
            # In place of Ansible's defaults, which would leave a connection open after the test.
            "ansible_ssh_args": shlex.join(["-F", str(folder / "ssh_config")]),
        }


@contextmanager
def _serving(host_key, user_key, run_command):
    async def listen():
        users = asyncssh.import_authorized_keys(user_key.export_public_key().decode())
        keys = {"server_host_keys": [host_key], "authorized_client_keys": users}
        return await asyncssh.listen(LOOPBACK, 0, process_factory=run_command, encoding=None, **keys)

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(listen())
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield server.get_port()
    finally:
        loop.call_soon_threadsafe(server.close)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


async def _run_command(env, session):
    pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE}
    process = await asyncio.create_subprocess_shell(session.command, env=env, cwd=env["HOME"], **pipes)
    await session.redirect(stdin=process.stdin)
    output, errors, _ = await asyncio.gather(process.stdout.read(), process.stderr.read(), process.wait())
    session.stdout.write(output)
    session.stderr.write(errors)
    session.exit(process.returncode)
    await session.wait_closed()  # This is what awaits the clean-up of the redirection.
