"""Synthetic hardware, mounted over a host's sysfs and procfs."""
import re
from pathlib import Path

from .host import wait_until


def mount_tree(host, target, files):
    """Replaces a folder by one that holds just these files."""
    host.root(["mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", target])
    for name, content in files.items():
        host.write(f"{target}/{name}", f"{content}\n")


def mount_file(host, target, content):
    source = "/run/fake" + target.replace("/", "-")
    host.write(source, content)
    host.root(["mount", "--bind", source, target])


def mask(cpus):
    bits = sum(1 << cpu for cpu in cpus)
    return ",".join(f"{bits >> shift & 0xffffffff:08x}" for shift in range(96, -1, -32))


def set_cpu(host, cores, threads=1, packages=1, numa_nodes=1, model="Test CPU 9000", flags="avx avx2", offline=(),
            governor="performance"):
    def listing(cpus):
        return ",".join(map(str, cpus))

    online = [cpu for cpu in range(cores * threads) if cpu not in offline]
    files = {"online": listing(online), "possible": f"0-{cores * threads - 1}", "present": f"0-{cores * threads - 1}"}
    files |= {f"cpu{cpu}/online": 0 for cpu in offline}
    info = ""
    for cpu in online:
        package = cpu % cores * packages // cores
        siblings = [other for other in online if other % cores == cpu % cores]
        mates = [other for other in online if other % cores * packages // cores == package]
        own = {"online": 1, "cpufreq/scaling_governor": governor, "topology/physical_package_id": package,
               "topology/core_id": cpu % cores, "topology/thread_siblings": mask(siblings),
               "topology/core_cpus": mask(siblings), "topology/core_siblings": mask(mates),
               "topology/package_cpus": mask(mates)}
        for index, (level, kind, sharers) in enumerate([(1, "Data", siblings), (2, "Unified", siblings),
                                                        (3, "Unified", mates)]):
            own |= {f"cache/index{index}/{name}": value for name, value in
                    {"level": level, "type": kind, "size": "512K", "shared_cpu_map": mask(sharers)}.items()}
        files |= {f"cpu{cpu}/{name}": value for name, value in own.items()}
        info += f"processor\t: {cpu}\nvendor_id\t: GenuineIntel\nmodel name\t: {model}\nflags\t\t: {flags}\n\n"
    mount_tree(host, "/sys/devices/system/cpu", files)
    nodes = {"online": f"0-{numa_nodes - 1}"}
    for node in range(numa_nodes):
        nodes[f"node{node}/cpumap"] = mask(cpu for cpu in online if cpu % cores * numa_nodes // cores == node)
        nodes[f"node{node}/meminfo"] = f"Node {node} MemTotal: 8000000 kB"
    mount_tree(host, "/sys/devices/system/node", nodes)
    if host.path("/sys/bus/pci/devices").exists():
        mount_tree(host, "/sys/bus/pci/devices", {})
    mount_file(host, "/proc/cpuinfo", info)


def add_infiniband(host, state="4: ACTIVE", rate="200 Gb/sec (4X HDR)", firmware="20.39.1002", name="mlx5_0", driver=None,
                   link_layer="InfiniBand", verbs_file=False):
    # sysfs takes no new folders, so /sys/class becomes a copy that keeps its links to the interfaces.
    if not host.path("/run/class").exists():
        host.root("mkdir /run/class; cp -a /sys/class/net /run/class; mount --bind /run/class /sys/class")
    adapter = f"/sys/class/infiniband/{name}"
    for file, value in {"fw_ver": firmware, "ports/1/state": state, "ports/1/rate": rate,
                        "ports/1/link_layer": link_layer}.items():
        host.write(f"{adapter}/{file}", value + "\n")
    if driver:
        host.root(f"mkdir {adapter}/device; ln -s ../../../bus/pci/drivers/{driver} {adapter}/device/driver")
    if verbs_file:
        host.write("/sys/class/infiniband_verbs/uverbs0/ibdev", name + "\n")
        host.write("/dev/infiniband/uverbs0", "", 0o666)


def add_gpus(host, count, model="NVIDIA A100", driver="550.54.15"):
    files = {f"nvidia/gpus/0000:{number:02x}:00.0/information": f"Model: \t\t {model}\nIRQ: 1" for number in range(count)}
    mount_tree(host, "/proc/driver", files | {"nvidia/version": f"NVRM version: NVIDIA UNIX x86_64 Kernel Module  {driver}"})


def set_memory(host, share):
    mount_file(host, "/proc/meminfo", re.sub(r"\d+", lambda total: str(int(int(total[0]) * share)),
                                             host.read("/proc/meminfo"), count=1))


def hang_mount(host, path, server="sleep infinity"):
    """Mounts a FUSE file system whose server never answers, which blocks like a dead NFS server."""
    host.start(f"mkdir -p {path}; exec 3<>/dev/fuse; "
               f"mount -i -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0,allow_other dead {path}; "
               f"exec {server}", user="root", cwd="/")
    wait_until(lambda: f" {path} " in host.read("/proc/1/mounts"), "the mount")


def mount_silent_files(host, path):
    """Its files open, and then no read returns."""
    host.write("/run/silent_files.py", Path(__file__).with_name("silent_files.py").read_text())
    hang_mount(host, path, "python3 /run/silent_files.py")
