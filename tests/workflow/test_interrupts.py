import signal

import pytest

from recause.workflow.interrupts import sigterm_interrupts, uninterrupted


@pytest.mark.parametrize(("signals", "finishes"), [(1, True), (2, False)])
def test_one_signal_waits_for_the_end_and_a_second_does_not(signals, finishes):
    finished = False
    with sigterm_interrupts(), pytest.raises(KeyboardInterrupt), uninterrupted():
        for _ in range(signals):
            signal.raise_signal(signal.SIGTERM)
        finished = True
    assert finished == finishes
