"""The signal that a model asks for."""

import msgspec


class SignalSpec(msgspec.Struct, frozen=True):
    """Windows of `window` seconds at `rate` Hz, filtered to `band`.

    An upper edge that is not below Nyquist is left out. `notch` removes both 50 and 60 Hz.
    """

    rate: float
    window: float
    band: tuple[float, float]
    notch: bool = False

    @property
    def samples(self) -> int:
        return round(self.window * self.rate)
