"""Hold measurements against their targets, as rows of a Markdown table."""

from typing import NamedTuple

HEADER = "| Work | Workloads | Measured | Beside | Ratio | Target | Result |\n|---|--:|--:|---|--:|---|---|"
# Names and counts have more digits in a larger backlog.
BYTES_TOLERANCE = 1.05


class Row(NamedTuple):
    work: str
    measured: str
    beside: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None

    def markdown(self, workloads):
        result = {True: "met", False: "**missed**", None: ""}[self.met]
        cells = (
            self.work,
            f"{workloads:,}" if workloads else "",
            self.measured,
            self.beside,
            self.ratio,
            self.target,
            result,
        )
        return f"| {' | '.join(cells)} |"


def faster(work, ours, peer_name, peer, factor=1):
    target = "faster" if factor == 1 else f"{factor:g} times faster"
    met = peer > ours and peer >= ours * factor
    return Row(work, _seconds(ours), f"{peer_name}: {_seconds(peer)}", f"{peer / ours:.2f}", target, met)


def within(work, ours, base_name, base, factor=1):
    target = "no longer" if factor == 1 else f"at most {factor:g} times"
    met = ours <= base * factor
    return Row(work, _seconds(ours), f"{base_name}: {_seconds(base)}", f"{ours / base:.2f}", target, met)


def under(work, mebibytes, peers, most):
    beside = ", ".join(f"{name}: {size:,.0f} MiB" for name, size in peers.items())
    return Row(work, f"{mebibytes:,.0f} MiB", beside, "", f"under {most} MiB", mebibytes < most)


def round_trips(work, times, most=None):
    """`times` are those of `race_near_and_far`."""
    measured, beside = f"{times.round_trips} round trips", f"near: {_seconds(times.near)}, far: {_seconds(times.far)}"
    if most is None:
        return Row(work, measured, beside)
    return Row(work, measured, beside, "", f"at most {most}", times.round_trips <= most)


def round_trips_within(work, times, base_name, base, factor):
    ratio, row = times.round_trips / base.round_trips, round_trips(work, times)
    beside = f"{base_name}: {base.round_trips}; {row.beside}"
    return Row(work, row.measured, beside, f"{ratio:.2f}", f"at most {factor:g} times", ratio <= factor)


class Traffic(NamedTuple):
    workloads: int
    requests: int
    size: int

    def __str__(self):
        return f"{self.requests} requests, {self.size:,} bytes"


def no_growth(work, traffic, smaller):
    """`smaller` is the same under a smaller backlog, if one was measured."""
    if smaller is None:
        return Row(work, str(traffic))
    met = traffic.requests <= smaller.requests and traffic.size <= smaller.size * BYTES_TOLERANCE
    beside = f"with {smaller.workloads:,}: {smaller}"
    return Row(work, str(traffic), beside, f"{traffic.size / smaller.size:.2f}", "no growth", met)


def _seconds(seconds):
    return f"{seconds:.2f} s"
