#!/usr/bin/python3
"""Stands in for NVIDIA's container runtime in its default mode, and then runs runc.

A request by mounts of /dev/null comes first, if the settings accept those. Then comes
NVIDIA_VISIBLE_DEVICES, if they accept that or the container has SYS_ADMIN. The nodes go into the
spec, and the variable is set again, to "void".
"""

import glob
import json
import os
import re
import sys

BY_MOUNT = "/var/run/nvidia-container-devices/"
VISIBLE = "NVIDIA_VISIBLE_DEVICES="


def setting(name, default):
    text = "".join(open(file).read() for file in glob.glob("/etc/nvidia-container-runtime/config.toml"))
    found = re.search(f"^accept-nvidia-visible-devices-{name} *= *(\\w+)", text, re.M)
    return found[1] == "true" if found else default


def requested(spec):
    mounts = [m["destination"] for m in spec["mounts"] if m.get("source") == "/dev/null"]
    names = [path.removeprefix(BY_MOUNT) for path in mounts if path.startswith(BY_MOUNT)]
    if names and setting("as-volume-mounts", False):
        return names
    values = [entry.removeprefix(VISIBLE) for entry in spec["process"].get("env", []) if entry.startswith(VISIBLE)]
    admin = "CAP_SYS_ADMIN" in spec["process"]["capabilities"].get("bounding", [])
    return values[-1].split(",") if values and (admin or setting("envvar-when-unprivileged", True)) else []


def minors(names):
    for index, file in enumerate(sorted(glob.glob("/proc/driver/nvidia/gpus/*/information"))):
        facts = dict(re.findall(r"(.+?):\s+(.*)", open(file).read()))
        if {"all", str(index), facts["GPU UUID"]} & set(names):
            yield int(facts["Device Minor"])


if "--bundle" in sys.argv:
    config = sys.argv[sys.argv.index("--bundle") + 1] + "/config.json"
    spec = json.load(open(config))
    given = list(minors(requested(spec)))
    for minor in given and [*given, 255]:
        numbers = {"type": "c", "major": 195, "minor": minor}
        path = "/dev/nvidia" + ("ctl" if minor == 255 else str(minor))
        devices = [node for node in spec["linux"].get("devices", []) if node["path"] != path]
        spec["linux"]["devices"] = [*devices, {"path": path, "fileMode": 0o666, **numbers}]
        spec["linux"]["resources"]["devices"].append({"allow": True, "access": "rwm", **numbers})
    if given:
        spec["process"].setdefault("env", []).append(VISIBLE + "void")
    with open(config, "w") as file:
        json.dump(spec, file)
os.execv("/lab/runc", ["runc", *sys.argv[1:]])
