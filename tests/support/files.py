"""Writes made-up samples as the programs that record EEG would."""

import struct

import edfio
import numpy as np

MUSE = ("TP9", "AF7", "AF8", "TP10")
UNIX = 1_700_000_000


def noise(samples, channels, seed=0):
    """Microvolts with two decimals, which every text format keeps exactly."""
    return np.random.default_rng(seed).normal(0, 40, (samples, channels)).round(2)


def lines(*columns, separator=","):
    """A line for each row of the columns, which are arrays or lists of cells or of rows of cells."""
    rows = zip(*(np.asarray(column, object).reshape(len(column), -1) for column in columns), strict=True)
    return "".join(separator.join(str(cell) for part in row for cell in part) + "\n" for row in rows)


def clock(seconds, date=""):
    return [f"{date}{12 + s // 3600:.0f}:{s // 60 % 60:02.0f}:{s % 60:06.3f}" for s in np.round(seconds, 3)]


def arrivals(samples, rate, burst):
    """Seconds at which samples arrive when they come `burst` at a time."""
    index = np.arange(samples)
    return (index // burst * burst / rate + index % burst * 1e-5).round(6)


def write_edf(path, samples, labels, rate, unit="uV"):
    signals = [
        edfio.EdfSignal(column, rate, label=label, physical_dimension=unit)
        for column, label in zip(samples.T, labels, strict=True)
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    edfio.Edf(signals).write(path)
    return path


def write_xdf(path, *streams):
    """Each stream is (name, type, declared rate, true rate, samples, [(label, unit), ...])."""

    def chunk(tag, content):
        return struct.pack("<BIH", 4, len(content) + 2, tag) + content

    heads, bodies = [b"XDF:", chunk(1, b"<info><version>1.0</version></info>")], []
    for number, (name, kind, declared, rate, samples, channels) in enumerate(streams):
        described = "".join(f"<channel><label>{c}</label><unit>{u}</unit></channel>" for c, u in channels)
        info = (
            f"<info><name>{name}</name><type>{kind}</type><channel_count>{samples.shape[1]}</channel_count>"
            f"<nominal_srate>{declared}</nominal_srate><channel_format>double64</channel_format>"
            f"<desc><channels>{described}</channels></desc></info>"
        )
        heads.append(chunk(2, struct.pack("<I", number) + info.encode()))
        rows = [struct.pack("<Bd", 8, index / rate) + row.tobytes() for index, row in enumerate(samples)]
        for start in range(0, len(rows), 100):
            part = rows[start : start + 100]
            bodies.append(chunk(3, struct.pack("<IBI", number, 4, len(part)) + b"".join(part)))
    path.write_bytes(b"".join(heads + bodies))
    return path
