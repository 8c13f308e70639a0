"""A FUSE server, on the descriptor 3, whose every name is a file that opens, and whose data never comes."""
import errno
import os
import struct

LOOKUP, FORGET, GETATTR, OPEN, READ, INIT, INTERRUPT = 1, 2, 3, 14, 15, 26, 36
ASYNC_READ = 1  # the reader then waits for the page, as on NFS or Lustre, and not for the server


def attributes(node):
    mode = 0o40755 if node == 1 else 0o100644
    return struct.pack("6Q10I", node, 1 << 20, 0, 0, 0, 0, 0, 0, 0, mode, 1, 0, 0, 0, 4096, 0)


def answer_to(operation, node):
    return {INIT: struct.pack("4I2HI", 7, 22, 1 << 17, ASYNC_READ, 12, 9, 1 << 17),
            LOOKUP: struct.pack("4Q2I", 2, 0, 3600, 3600, 0, 0) + attributes(2),
            GETATTR: struct.pack("Q2I", 3600, 0, 0) + attributes(node),
            OPEN: struct.pack("Q2I", 0, 0, 0)}.get(operation)


while True:
    _, operation, request, node = struct.unpack_from("2I2Q", os.read(3, 1 << 20))
    if operation not in (READ, FORGET, INTERRUPT):
        answer = answer_to(operation, node)
        body = answer or b""
        os.write(3, struct.pack("IiQ", 16 + len(body), 0 if answer else -errno.ENOSYS, request) + body)
