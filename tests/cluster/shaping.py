"""Links with a set rate, loss or delay. Without a limit on every link, a test would measure the processors."""
from pathlib import Path

from .host import wait_until
from .launchers import compile_c


def set_rate(cluster, host, megabits, device="eth0"):
    shaping = f"root tbf rate {megabits}mbit burst 64kb limit 2mb"
    host.root(f"tc qdisc replace dev {device} {shaping}")
    cluster.switch.root(f"tc qdisc replace dev {host.ports[device]} {shaping}")


def shape_evenly(cluster, megabits=200):
    for host in cluster.hosts:
        set_rate(cluster, host, megabits)


def lose_packets(cluster, host, percent):
    port = host.ports["eth0"]
    host.root("ip link set eth0 gso_max_segs 1")
    chain = f"type filter hook ingress device {port} priority 0; numgen random mod 100 < {percent} drop;"
    cluster.switch.root(["nft", "-f", "-"], f"table netdev {port} {{ chain in {{ {chain} }}\n}}\n")


def delay(cluster, host, milliseconds):
    """Puts a delay line between the host's switch port and the switch, since not every kernel has netem."""
    switch, port = cluster.switch, host.ports["eth0"]
    switch.root(f"ip link add {port}side up type bridge; ip link set {port} master {port}side")
    for end, bridge in (("a", "lan"), ("b", f"{port}side")):
        switch.root(f"ip tuntap add {port}{end} mode tap; ip link set {port}{end} txqueuelen 5000 master {bridge} up")
    switch.write("/tmp/delay-line", compile_c(Path(__file__).with_name("delay_line.c").read_text(), "cc", "-O2"), 0o755)
    switch.start(["/tmp/delay-line", f"{port}a", f"{port}b", str(milliseconds)], user="root", cwd="/")
    wait_until(lambda: all("LOWER_UP" in switch.root(f"ip link show {port}{end}") for end in "ab"), "the delay line to start")
