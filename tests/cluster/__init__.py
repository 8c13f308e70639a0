"""A cluster of namespaces with real sshd, dnsmasq and nftables, and no link to the outside."""
from .cluster import Cluster, unavailable
from .host import HOME, USER

__all__ = ["Cluster", "HOME", "USER", "unavailable"]
