import shutil
import subprocess

import pytest

from cluster.cluster import PROGRAM
from support import result_of

MPIRUN = '#!/bin/sh\ntest "$*" = --version && echo "mpirun (Open MPI) 4.1.4"\n'


class Desk:
    """An empty home to run clustercheck in. Its PATH has no ssh, getent or Slurm, and an mpirun that only tells its version.

    Nothing here cuts off the network, so a test passes --lint, --from, or --local with --only.
    """

    def __init__(self, home):
        self.home = home
        self.write(".config/clustercheck/config.toml", "")  # hides the one in /etc
        self.write("bin/mpirun", MPIRUN, 0o755)
        (home / "bin/clustercheck").symlink_to(PROGRAM.resolve())
        for tool in ("bash", "cat", "env", "flock", "grep", "sh", "sleep", "sort", "true"):
            (home / "bin" / tool).symlink_to(shutil.which(tool))

    def write(self, name, content, mode=0o644):
        file = self.home / name
        file.parent.mkdir(0o755, parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        file.chmod(mode)

    def read(self, name):
        return (self.home / name).read_text()

    def type(self, words, stdin="", env=None):
        variables = {"PATH": f"{self.home}/bin", "HOME": str(self.home), "USER": "mpi"} | (env or {})
        ended = subprocess.run(words, input=stdin.encode(), capture_output=True, cwd=self.home, env=variables, timeout=120)
        return result_of(ended)

    def run(self, *arguments, **options):
        return self.type(["clustercheck", *arguments], **options)

    def check(self, *arguments, **options):
        return self.run("--format", "json", *arguments, **options)


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)
