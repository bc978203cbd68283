"""Spin boxes for the settings that are numbers, with the ranges in `specviz/options.py`."""

from PySide6.QtWidgets import QDoubleSpinBox, QSpinBox

from specviz.options import OPTIONS, Range

_DECIMALS = 2
_SMALLEST_DECIMAL = 0.01
# A spin box needs an upper limit, even where the setting has none.
_LARGEST_WHOLE = 1_000_000
_LARGEST_DECIMAL = 100


def whole_box(name: str) -> QSpinBox:
    allowed = _range_of(name)
    box = QSpinBox(minimum=int(allowed.low), maximum=int(allowed.high or _LARGEST_WHOLE))
    box.setSpecialValueText(OPTIONS[name].at_lowest)
    return box


def decimal_box(name: str) -> QDoubleSpinBox:
    allowed = _range_of(name)
    box = QDoubleSpinBox(
        minimum=allowed.low if allowed.includes_low else allowed.low + _SMALLEST_DECIMAL,
        maximum=allowed.high or _LARGEST_DECIMAL,
        singleStep=OPTIONS[name].step,
        decimals=_DECIMALS,
    )
    box.setSpecialValueText(OPTIONS[name].at_lowest)
    return box


def number_box(name: str) -> QSpinBox | QDoubleSpinBox:
    return whole_box(name) if isinstance(OPTIONS[name].default, int) else decimal_box(name)


def show_number(box: QSpinBox | QDoubleSpinBox, value: float) -> None:
    """Show the nearest value in range. A stored whole number may be too large to pass to Qt at all."""
    if isinstance(box, QSpinBox):
        box.setValue(max(box.minimum(), min(int(value), box.maximum())))
    else:
        box.setValue(value)


def _range_of(name: str) -> Range:
    allowed = OPTIONS[name].allowed
    assert isinstance(allowed, Range)
    return allowed
