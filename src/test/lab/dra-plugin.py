"""A DRA driver's kubelet plugin, gpu.nvidia.com, whose device gpu-N is the lab's GPU of minor N.

Like NVIDIA's, it writes a CDI spec for each claim, and keeps the claims' statuses in a checkpoint.
The few protobuf messages are encoded by hand, so that only grpcio is needed.
"""

import json
import os
import subprocess
from concurrent import futures

import grpc

DRIVER = "gpu.nvidia.com"
KIND = "k8s.gpu.nvidia.com/claim"
SOCKET = f"/var/lib/kubelet/plugins_registry/{DRIVER}.sock"
CHECKPOINT = f"/var/lib/kubelet/plugins/{DRIVER}/checkpoint.json"
statuses = {}


def field(number, value):
    value = value.encode() if isinstance(value, str) else value
    size = len(value)
    length = bytes([size]) if size < 128 else bytes([size & 127 | 128, size >> 7])
    return bytes([number << 3 | 2]) + length + value


def values(message):
    """The fields of a message that holds only strings and messages."""
    while message:
        size, start = (message[1], 2) if message[1] < 128 else (message[1] & 127 | message[2] << 7, 3)
        yield message[start : start + size]
        message = message[start + size :]


def claims(request):
    return [[text.decode() for text in values(claim)] for claim in values(request)]


def spec_file(uid):
    return f"/var/run/cdi/k8s.gpu.nvidia.com-claim_{uid}.json"


def checkpoint(uid, status):
    statuses[uid] = {"status": status}
    os.makedirs(os.path.dirname(CHECKPOINT), exist_ok=True)
    with open(f"{CHECKPOINT}.{uid}", "w") as file:
        json.dump({"v1": {"preparedClaims": dict(statuses)}}, file)
    os.rename(file.name, CHECKPOINT)


def prepare(request, context):
    answer = b""
    for namespace, uid, name in claims(request):
        claim = json.loads(subprocess.check_output(["kubectl", "-n", namespace, "get", "resourceclaim", name, "-o", "json"]))
        checkpoint(uid, claim["status"])
        devices, prepared = [], b""
        for result in claim["status"]["allocation"]["devices"]["results"]:
            device = result["device"]
            nodes = [{"path": "/dev/nvidia" + suffix} for suffix in (device.removeprefix("gpu-"), "ctl")]
            devices.append({"name": f"{uid}-{device}", "containerEdits": {"deviceNodes": nodes}})
            parts = result["request"], result["pool"], device, f"{KIND}={uid}-{device}"
            prepared += field(1, b"".join(field(number, part) for number, part in enumerate(parts, 1)))
        with open(spec_file(uid) + ".tmp", "w") as file:
            json.dump({"cdiVersion": "0.6.0", "kind": KIND, "devices": devices}, file)
        os.rename(file.name, spec_file(uid))
        answer += field(1, field(1, uid) + field(2, prepared))
    return answer


def unprepare(request, context):
    answer = b""
    for _, uid, _ in claims(request):
        if os.path.exists(spec_file(uid)):
            os.remove(spec_file(uid))
        answer += field(1, field(1, uid) + field(2, b""))
    return answer


def service(name, **methods):
    handlers = {method: grpc.unary_unary_rpc_method_handler(answer) for method, answer in methods.items()}
    return grpc.method_handlers_generic_handler(name, handlers)


info = field(1, "DRAPlugin") + field(2, DRIVER) + field(3, SOCKET) + field(4, "v1.DRAPlugin")
server = grpc.server(futures.ThreadPoolExecutor(4))
server.add_generic_rpc_handlers(
    [
        service(
            "pluginregistration.Registration",
            GetInfo=lambda request, context: info,
            NotifyRegistrationStatus=lambda request, context: b"",
        ),
        service(
            "k8s.io.kubelet.pkg.apis.dra.v1.DRAPlugin",
            NodePrepareResources=prepare,
            NodeUnprepareResources=unprepare,
        ),
    ]
)
server.add_insecure_port("unix://" + SOCKET)
server.start()
server.wait_for_termination()
