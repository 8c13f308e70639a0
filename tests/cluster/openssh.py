"""OpenSSH 10 from conda-forge, in place of the system's."""
from .launchers import PACKAGES

PREFIX = f"{PACKAGES}/openssh10"
# This build looks for them in its own prefix.
FILES = ["ssh_config", "ssh_known_hosts", "ssh_host_ed25519_key", "ssh_host_ecdsa_key", "ssh_host_rsa_key"]


def use_openssh10(cluster):
    """Switches every host's client and sshd. A running sshd is restarted with the default settings."""
    links = "".join(f"ln -sf /etc/ssh/{name} {PREFIX}/etc/{name}; " for name in FILES)
    for host in cluster.hosts:
        host.root(f"{links}ln -sf {PREFIX}/bin/ssh /usr/bin/ssh; mkdir -p /var/empty")
        host.sshd_program = f"{PREFIX}/bin/sshd"
        if host.sshd:
            host.start_sshd(port=host.sshd)
