"""Both ranks begin with a receive. After 20 seconds, a second thread of rank 0 sends the first message."""
import threading

from mpi4py import MPI

world = MPI.COMM_WORLD
if world.rank == 0:
    timer = threading.Timer(20, lambda: world.send(21, dest=1))
    timer.start()
    print("the reply is", world.recv(source=1))
    timer.join()
else:
    world.send(2 * world.recv(source=0), dest=0)
