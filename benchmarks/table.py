"""Figures beside their targets, printed as Markdown."""

from dataclasses import dataclass

HEADER = "| Work | Figure | Measured | Target | Met |\n|---|---|---|---|---|"


@dataclass(frozen=True)
class Figure:
    work: str
    name: str
    value: float
    unit: str = ""
    at_most: float | None = None
    at_least: float | None = None

    def __str__(self) -> str:
        target = met = ""
        if self.at_most is not None:
            target, met = f"at most {self._show(self.at_most)}", self.value <= self.at_most
        elif self.at_least is not None:
            target, met = f"at least {self._show(self.at_least)}", self.value >= self.at_least
        verdict = {True: "yes", False: "**no**", "": ""}[met]
        return f"| {self.work} | {self.name} | {self._show(self.value)} | {target} | {verdict} |"

    def _show(self, value: float) -> str:
        return (f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}") + self.unit
