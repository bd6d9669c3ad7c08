"""Mounts a FUSE file over PATH whose read() is never answered, so that its reader outlives SIGKILL
as under a sick driver's lock. Readers are let go when this process ends.

Usage: stuck-file.py PATH
"""
import os
import struct
import subprocess
import sys

GETATTR, OPEN, READ, INIT = 3, 14, 15, 26
UNANSWERED = {READ, 2, 36, 42}  # also FORGET, INTERRUPT and BATCH_FORGET
ENOSYS, DIRECT_IO, REGULAR_FILE = 38, 1, 0o100444

ANSWERS = {
    INIT: struct.pack("<IIIIHHI", 7, 22, 0, 0, 1, 1, 4096),
    GETATTR: struct.pack("<16xQ52xII20x", 1, REGULAR_FILE, 1),
    OPEN: struct.pack("<QI4x", 0, DIRECT_IO),
}

fuse = os.open("/dev/fuse", os.O_RDWR)
options = f"fd={fuse},rootmode=100000,user_id=0,group_id=0,allow_other"
subprocess.run(["mount", "-i", "-t", "fuse", "-o", options, "stuck", sys.argv[1]], pass_fds=[fuse], check=True)
while True:
    opcode, request = struct.unpack_from("<4xIQ", os.read(fuse, 1 << 17))
    if opcode not in UNANSWERED:
        body = ANSWERS.get(opcode, b"")
        os.write(fuse, struct.pack("<IiQ", 16 + len(body), 0 if body else -ENOSYS, request) + body)
