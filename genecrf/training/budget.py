"""The length of a training run, and its progress."""

import time
from dataclasses import dataclass, field


@dataclass
class Budget:
    """A step count, which makes a run reproducible, or else a wall-clock limit in minutes."""

    minutes: float
    step_count: int | None = None
    start_time: float = field(default_factory=time.monotonic)

    @property
    def elapsed_seconds(self) -> float:
        return time.monotonic() - self.start_time

    @property
    def remaining_seconds(self) -> float:
        return 60 * self.minutes - self.elapsed_seconds

    def compute_progress(self, step_count: int, reserved_seconds: float = 0.0) -> float:
        """Return the fraction used after `step_count` steps, with `reserved_seconds` kept for later stages."""
        if self.step_count is not None:
            return step_count / self.step_count
        return self.elapsed_seconds / max(60 * self.minutes - reserved_seconds, 30 * self.minutes)
