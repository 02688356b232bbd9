"""The shared test harness. See tests/README.md."""

from .build import BUILD, IBTENANT, ROOT, SHARED
from .command import run, run_ibtenant, write_files
from .lab import Lab, broadcast_mgid
from .manager import wait_for
from .tables import FULL, keys_reach
from .topology import Topology, base_policy, section, star, tenant, two_leaves, two_tenants

__all__ = ["BUILD", "FULL", "IBTENANT", "Lab", "ROOT", "SHARED", "Topology", "base_policy",
           "broadcast_mgid", "keys_reach", "run", "run_ibtenant", "section", "star", "tenant",
           "two_leaves", "two_tenants", "wait_for", "write_files"]
