import pytest

from specviz.replay.noise import pace


@pytest.mark.parametrize(
    ("ratio", "interval", "verdict"),
    [
        (1.27, (1.1, 1.4), "faster"),
        (1.27, (0.6, 1.9), "too close"),
        (0.9, (0.7, 1.1), "too close"),
        (0.9, (0.85, 0.95), "slower"),
        (1.27, None, "too close"),
        (0.6, None, "too close"),
        (2.5, None, "faster"),
        (0.4, None, "slower"),
    ],
)
def test_a_verdict_needs_the_whole_interval_on_one_side(ratio, interval, verdict):
    assert pace(ratio, interval).verdict == verdict


def test_a_gain_can_be_held_against_a_higher_bar():
    assert pace(1.03, (1.02, 1.04), bar=1.05).slower


def test_halving_the_interval_takes_four_times_the_samples():
    assert pace(1.1, (0.9, 1.3)).samples_to_settle(1000) == pytest.approx(4000, rel=0.01)


def test_no_number_of_samples_settles_a_dead_heat():
    assert pace(1.0, (0.9, 1.1)).samples_to_settle(10) is None
