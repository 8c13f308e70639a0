"""patient_waits.py MODE: the ranks wait, each time for what a slow server or a timer brings in the end."""
import fcntl
import signal
import socket
import sys
import threading
from pathlib import Path


def fetch_into(path):
    with socket.create_connection(("head", 5432)) as server:
        server.sendall(b"12")
        answer = server.recv(100)
    Path(path).write_bytes(answer)


def fill_cache_once(rank):
    with open("cache.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not Path("cache").exists():
            fetch_into("cache")
    return Path("cache").read_text()


def pass_through_fifo(rank):
    return fetch_into("fifo") if rank == 1 else Path("fifo").read_text()


def await_alarm(rank):
    is_due = threading.Event()
    signal.signal(signal.SIGALRM, lambda *_: is_due.set())
    signal.alarm(20)
    is_due.wait()
    return 144


if sys.argv[1] == "fetch":
    fetch_into("input.txt")
else:
    from mpi4py import MPI
    value = {"lock": fill_cache_once, "fifo": pass_through_fifo, "alarm": await_alarm}[sys.argv[1]](MPI.COMM_WORLD.rank)
    MPI.COMM_WORLD.Barrier()
    if MPI.COMM_WORLD.rank == 0:
        print("the value is", int(value))
