"""The shared test harness. See tests/README.md."""

from .build import BUILD, IBTENANT, ROOT, SHARED
from .command import run, run_ibtenant, write_files

__all__ = ["BUILD", "IBTENANT", "ROOT", "SHARED", "run", "run_ibtenant", "write_files"]
