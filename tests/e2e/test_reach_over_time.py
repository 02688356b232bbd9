"""Random histories: all that ibtenant says of a period must agree with what the devices held.

IBTENANT_SEEDS=100-149 runs those seeds instead. A failure prints the steps and the questions.
"""

import os
import random

import pytest

from harness.histories.compare import cross_examine
from harness.histories.history import History

FIRST, _, LAST = os.environ.get("IBTENANT_SEEDS", "1-2").partition("-")


@pytest.mark.parametrize("seed", range(int(FIRST), int(LAST or FIRST) + 1))
def test_every_answer_agrees_with_the_devices(make_lab, seed):
    history = History(make_lab, random.Random(seed), timer=seed % 2 == 0)
    history.run()
    cross_examine(history, periods=20 if "IBTENANT_SEEDS" in os.environ else 6)
