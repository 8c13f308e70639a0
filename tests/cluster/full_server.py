"""A FUSE server for one empty folder, which acts as NFS does for a user at their quota. /dev/fuse is its descriptor 3.

It has no files without a name, shows plenty of room, and refuses all data. It logs each name that comes and goes.
"""
import errno
import os
import struct
import sys

LOOKUP, GETATTR, UNLINK, WRITE, STATFS, RELEASE, FLUSH, INIT, CREATE = 1, 3, 10, 16, 17, 18, 25, 26, 35
UNANSWERED = (2, 42)


def attributes(node):
    return struct.pack("6Q10I", node, 0, 0, 0, 0, 0, 0, 0, 0, 0o40777 if node == 1 else 0o100666, 1, 4242, 4242, 0, 4096, 0)


def entry():
    return struct.pack("4Q2I", 2, 0, 0, 0, 0, 0) + attributes(2)


def answer(operation, node, body, names):
    """The reply's content, or an errno."""
    name = body[16 * (operation == CREATE):].split(b"\0")[0].decode(errors="replace")
    if operation in (CREATE, UNLINK):
        names ^= {name}
        print("+" if operation == CREATE else "-", name, file=sys.stderr, flush=True)
    return {INIT: struct.pack("4I2H2I2H8I", 7, 31, 0, 0, 0, 0, 65536, 1, *[0] * 10),
            LOOKUP: entry() if name in names else errno.ENOENT,
            GETATTR: struct.pack("Q2I", 0, 0, 0) + attributes(node),
            STATFS: struct.pack("5Q10I", *[1 << 30] * 5, 4096, 255, 4096, *[0] * 7),
            CREATE: entry() + bytes(16), WRITE: errno.EDQUOT, UNLINK: b"", FLUSH: b"", RELEASE: b""}.get(operation, errno.ENOSYS)


def serve():
    names = set()
    while True:
        request = os.read(3, 1 << 20)
        _, operation, unique, node = struct.unpack_from("2I2Q", request)
        if operation not in UNANSWERED:
            reply = answer(operation, node, request[40:], names)
            error, content = (reply, b"") if isinstance(reply, int) else (0, reply)
            os.write(3, struct.pack("IiQ", 16 + len(content), -error, unique) + content)


if __name__ == "__main__":
    serve()
