"""A device plugin that serves its arguments as nvidia.com/gpu.

An id is a lab GPU's UUID, perhaps with ::REPLICA; its eighth digit is the minor. The few protobuf
messages are encoded by hand, so that only grpcio is needed.
"""

import os
import re
import sys
import threading
from concurrent import futures

import grpc

DIRECTORY = "/var/lib/kubelet/device-plugins"
VISIBLE = "NVIDIA_VISIBLE_DEVICES"
BY_MOUNT = "/var/run/nvidia-container-devices"


def field(number, value):
    value = value.encode() if isinstance(value, str) else value
    size = len(value)
    length = bytes([size]) if size < 128 else bytes([size & 127 | 128, size >> 7])
    return bytes([number << 3 | 2]) + length + value


def list_and_watch(request, context):
    yield b"".join(field(1, field(1, name) + field(2, "Healthy")) for name in sys.argv[1:])
    threading.Event().wait()


def allocate(request, context):
    """Passes the nodes, unless STRATEGY leaves that to NVIDIA's runtime."""
    uuids = re.findall(r"GPU-[-0-9a-f]{36}", request.decode("latin-1"))
    if os.environ.get("STRATEGY") == "envvar":
        return field(1, field(1, field(1, VISIBLE) + field(2, ",".join(uuids))))
    if os.environ.get("STRATEGY") == "volume-mounts":
        mounts = b"".join(field(2, field(1, f"{BY_MOUNT}/{uuid}") + field(2, "/dev/null")) for uuid in uuids)
        return field(1, field(1, field(1, VISIBLE) + field(2, BY_MOUNT)) + mounts)
    minors = re.findall(r"GPU-abc0000(\d)", request.decode("latin-1"))
    nodes = [f"/dev/nvidia{name}" for name in [*minors, "ctl"]]
    return field(1, b"".join(field(3, field(1, n) + field(2, n) + field(3, "rw")) for n in nodes))


methods = {
    "GetDevicePluginOptions": grpc.unary_unary_rpc_method_handler(lambda request, context: b""),
    "ListAndWatch": grpc.unary_stream_rpc_method_handler(list_and_watch),
    "Allocate": grpc.unary_unary_rpc_method_handler(allocate),
}
server = grpc.server(futures.ThreadPoolExecutor(4))
server.add_generic_rpc_handlers(
    [grpc.method_handlers_generic_handler("v1beta1.DevicePlugin", methods)]
)
server.add_insecure_port(f"unix://{DIRECTORY}/lab.sock")
server.start()
kubelet = grpc.insecure_channel(f"unix://{DIRECTORY}/kubelet.sock")
register = kubelet.unary_unary("/v1beta1.Registration/Register")
register(field(1, "v1beta1") + field(2, "lab.sock") + field(3, "nvidia.com/gpu"))
server.wait_for_termination()
