"""A real SSH server on loopback, whose logins land in a home folder of their own."""

import getpass
import os
import shlex
import subprocess
from contextlib import contextmanager

from lab.setup import conda
from lab.supervisor.ports import LOOPBACK, reserve_port

from .servers import running


@contextmanager
def bastion(folder, home):
    """Yields the inventory variables that lead there. Logins find Helm on their path."""
    programs, port = conda.openssh(), reserve_port()
    for key in ("host", "user"):
        subprocess.run([programs / "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    (folder / "known_hosts").write_text(f"[{LOOPBACK}]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "sshd_config").write_text(f"""
        ListenAddress {LOOPBACK}:{port}
        HostKey "{folder / "host"}"
        AuthorizedKeysFile "{folder / "user.pub"}"
        AuthenticationMethods publickey
        DisableForwarding yes
        PermitUserRC no
        PidFile none
        # The keys lie below the temporary folder, to which anyone can write.
        StrictModes no
        SetEnv "HOME={home}" "PATH={conda.helm()}{os.pathsep}{os.defpath}"
        ForceCommand cd && eval "$SSH_ORIGINAL_COMMAND"
    """)
    (folder / "ssh_config").write_text(f"""
        IdentityFile "{folder / "user"}"
        IdentitiesOnly yes
        IdentityAgent none
        UserKnownHostsFile "{folder / "known_hosts"}"
    """)
    with running([programs / "sshd", "-D", "-f", folder / "sshd_config", "-E", folder / "sshd.log"], port):
        yield {
            "ansible_connection": "ssh",
            "ansible_host": LOOPBACK,
            "ansible_port": port,
            "ansible_user": getpass.getuser(),
            "ansible_ssh_executable": str(programs / "ssh"),
            # In place of Ansible's defaults, which would leave a connection open after the test.
            "ansible_ssh_args": shlex.join(["-F", str(folder / "ssh_config")]),
        }
