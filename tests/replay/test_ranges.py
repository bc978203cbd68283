import pytest

from specviz.replay.noise import pace
from specviz.replay.speed import range_text


@pytest.mark.parametrize(
    ("low", "high", "text"),
    [
        (1.26, 1.74, "1.2–1.8×"),
        (0.0072, 1.1871, "0.0–1.2×"),
        (1.024, 1.371, "1.02–1.38×"),
        (0.612, 0.985, "0.61–0.99×"),
        (0.031, 0.078, "0.03–0.08×"),
    ],
)
def test_a_range_has_more_than_one_decimal_only_where_one_would_mislead(low, high, text):
    assert range_text(pace((low + high) / 2, (low, high))) == text
