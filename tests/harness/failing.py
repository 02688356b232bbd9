"""A lab whose plugin can have its Nth allocation or file operation fail: tests/tools/failing.h."""

import contextlib
import ctypes
import mmap

from . import build
from .lab import Lab

PRELOAD = build.BUILD / "tests/tools/.libs/failing.so"
KINDS = {"memory": 1, "json": 2, "crypto": 4, "files": 8}
FOREVER = 2 ** 62


class Settings(ctypes.Structure):
    _fields_ = [(name, ctypes.c_long)
                for name in ("kinds", "first", "count", "calls", "skip_syncs")]


class FailingLab(Lab):
    def __init__(self, folder, **options):
        super().__init__(folder, **options)
        with open(folder / "failing", "w+b") as file:
            file.truncate(ctypes.sizeof(Settings))
            self.failing = Settings.from_buffer(mmap.mmap(file.fileno(), 0))
        self.failing.skip_syncs = 1

    def environment(self, sanitizers=True):
        """The preload comes first, or it could not tell who calls it."""
        env = super().environment(sanitizers)
        return {**env, "IBTENANT_FAILING": self.root / "failing",
                "IBTENANT_LAB_PRELOAD": f"{PRELOAD}:{env['IBTENANT_LAB_PRELOAD']}"}

    @contextlib.contextmanager
    def failure(self, kind, first, count):
        """Of the calls of that kind, `count` fail from the `first` on. failing.calls counts all."""
        self.failing.calls, self.failing.first, self.failing.count = 0, first, count
        self.failing.kinds = KINDS[kind]
        try:
            yield
        finally:
            self.failing.kinds = 0
