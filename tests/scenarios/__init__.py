"""Clusters with a known state, what the real launchers do on them, and what clustercheck must say."""
from . import (healthy, host_faults, launch_faults, network_faults, program_faults, several_faults, unknown_faults, job_faults,
               ipv6)
from .scenario import SCENARIOS

__all__ = ["SCENARIOS", "healthy", "host_faults", "ipv6", "job_faults", "launch_faults", "network_faults", "program_faults",
           "several_faults", "unknown_faults"]
