import numpy as np
import pytest

from radiofix.engine.listener import READ
from radiofix.tracking import phases
from radiofix.tracking.phases import Phases

NONE = np.zeros(0, int)


def second_of_reads(second, lengths_m):
    """Five of 50 channels a second. There and back, the phase turns by 720° × f × length / c."""
    channel = (np.arange(5 * second, 5 * second + 5) * 17) % 50
    reads = np.zeros((len(lengths_m), 5), READ)
    reads["slot"], reads["rssi_dbm"] = np.arange(len(lengths_m))[:, None], -55
    reads["frequency_mhz"] = 902.75 + channel / 2
    reads["phase_deg"] = np.outer(lengths_m, 720 * (902.75 + channel / 2) / 299.792458) % 360
    return reads.ravel()


def measured(kept, seconds, lengths_m):
    found = {}
    for second in range(seconds):
        kept.add(second_of_reads(second, lengths_m), NONE, NONE)
        keys, found_m = kept.lengths()
        found |= dict(zip((keys >> 32).tolist(), found_m.tolist(), strict=True))
    return found


def test_a_length_is_measured_once_and_again_after_a_move():
    kept = Phases(1.0)
    assert measured(kept, 30, [4.0, 9.0]) == pytest.approx({0: 4, 1: 9}, abs=0.1)
    assert measured(kept, 3, [4.0, 9.0]) == {}
    kept.add(second_of_reads(0, [5.0, 9.0]), NONE, moving=np.array([0]))
    assert measured(kept, 5, [6.0, 9.0]) == pytest.approx({0: 6}, abs=0.1)


def test_links_past_the_limit_get_their_turn(monkeypatch):
    monkeypatch.setattr(phases, "_MOST_LINKS", 2)
    assert measured(Phases(1.0), 70, [3.0, 4, 5, 6, 7]) == pytest.approx(
        dict(enumerate([3, 4, 5, 6, 7])), abs=0.1
    )
