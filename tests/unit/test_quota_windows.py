"""Quota windows and the periods of allowances: how they are written, and what they give at which time."""

import json
import random
import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import yaml
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.amounts import as_strings
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.schedule import DAYS, calendar_period
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.stored import decode, encode
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.status.report.figures import timetable_overview
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.status.rules.timetable import timetable_results
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.timekeeper import meter
from ansible_collections.gatehouse.kueue.plugins.module_utils._inventory.declaration import Declaration
from ansible_collections.gatehouse.kueue.plugins.module_utils._kueue.scheduling.forecast import StartsIn
from ansible_collections.gatehouse.kueue.plugins.module_utils._live.work.forecast_horizon import Horizon
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.allowances import Count, Ledger
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.time_rules import TimeRules
from ansible_collections.gatehouse.kueue.plugins.module_utils._records.timetable import Timetable

from tests.support.docs import example

GPU = "nvidia.com/gpu"
MINUTE = timedelta(minutes=1)
QUEUES = {
    "vision": {"cpu": 64, GPU: 16, "cohort": "lab", "lending_limit": {GPU: 12}},
    "speech": {"cpu": 64, GPU: 16},
    "mixed": {
        "flavors": [
            {"name": "a100", "budget": {"cpu": 8, GPU: 8}},
            {"name": "h100", "budget": {"cpu": 8, GPU: 4}},
            {"name": "plain", "budget": {"cpu": 100, "memory": "1Ti"}},
        ]
    },
}
LOAN = {"name": "loan", "from": "2027-03-01T09:00Z", "until": "2027-03-05T18:00Z", "queues": {"speech": {GPU: 32}}}
NIGHTS = {
    "name": "nights",
    "days": ["mon", "Tuesday"],
    "start": "19:00",
    "end": "7:00",
    "timezone": "Europe/Berlin",
    "queues": {"speech": {GPU: 24, "cpu": 96}},
}


def at(text):
    return datetime.fromisoformat(text)


def declared(*windows, queues=QUEUES):
    return Declaration.parse({"queues": queues, "quota_windows": [*windows]}, "kueue_")


@pytest.mark.parametrize(
    ("windows", "moment", "cpu", "gpus", "next_change"),
    [
        ([LOAN], "2027-03-01T08:59:59Z", "64", "16", "2027-03-01T09:00Z"),
        ([LOAN], "2027-03-01T09:00Z", "64", "32", "2027-03-05T18:00Z"),
        ([LOAN], "2027-03-05T18:00Z", "64", "16", None),
        ([NIGHTS], "2027-03-01T03:00Z", "64", "16", "2027-03-01T18:00Z"),
        ([NIGHTS], "2027-03-03T05:59Z", "96", "24", "2027-03-03T06:00Z"),
        ([NIGHTS], "2027-03-24T06:00Z", "64", "16", "2027-03-29T17:00Z"),
        ([NIGHTS, LOAN], "2027-03-01T20:00Z", "96", "32", "2027-03-02T06:00Z"),
        ([LOAN, NIGHTS], "2027-03-01T20:00Z", "96", "24", "2027-03-02T06:00Z"),
        ([NIGHTS | {"days": [*DAYS], "start": "00:00", "end": "24:00"}], "2027-03-01T00:00Z", "96", "24", None),
        (
            [LOAN | {"from": "2027-07-01 09:00", "until": "2027-07-02 09:00", "timezone": "America/New_York"}],
            "2027-07-01T13:00Z",
            "64",
            "32",
            "2027-07-02T13:00Z",
        ),
    ],
)
def test_quotas_are_a_function_of_the_time(windows, moment, cpu, gpus, next_change):
    declaration = declared(*windows)
    assert as_strings(declaration.at(at(moment)).queues["speech"].budget) == {"cpu": cpu, GPU: gpus}
    assert declaration.time_rules.next_change(at(moment)) == (next_change and at(next_change))


def test_a_window_sets_flavors_and_limits_and_a_lending_limit_never_exceeds_the_quota():
    queues = {
        "vision": {GPU: 4, "borrowing_limit": {"cpu": 10}},
        "mixed": {"flavors": [{"name": "h100", "budget": {GPU: 0}}]},
    }
    more = LOAN | {"name": "more", "queues": {"mixed": {"memory": "2Ti"}}}
    inside = declared(LOAN | {"queues": queues}, more).at(at("2027-03-02T00:00Z")).queues
    (vision,) = inside["vision"].quotas
    assert (as_strings(vision.borrowing_limit), as_strings(vision.lending_limit)) == ({"cpu": "10"}, {GPU: "4"})
    assert {name: as_strings(each) for name, each in inside["mixed"].budgets.items()} == {
        "a100": {"cpu": "8", "memory": "0", GPU: "8"},
        "h100": {"cpu": "8", "memory": "0", GPU: "0"},
        "plain": {"cpu": "100", "memory": "2Ti", GPU: "0"},
    }


@pytest.mark.parametrize(
    ("window", "fault"),
    [
        (NIGHTS | yaml.safe_load("start: 19:00"), "[0].start: found 1140, which is how YAML reads 19:00. Put the time"),
        (NIGHTS | {"end": 7}, "[0].end: found 7. Give a time of day"),
        (NIGHTS | {"end": "25:00"}, "[0].end: found '25:00'"),
        (NIGHTS | {"start": "24:00"}, "[0].start: found '24:00'"),
        (NIGHTS | {"days": ["thur"]}, "[0].days[0]: found 'thur'. Did you mean thu?"),
        (NIGHTS | {"days": []}, "[0].days: missing"),
        (NIGHTS | {"timezone": None}, "[0].timezone: missing"),
        (NIGHTS | {"timezone": "europe/berlim"}, "which is no time zone. Did you mean Europe/Berlin?"),
        (NIGHTS | {"timezone": "Europe"}, "which is no time zone"),
        (NIGHTS | {"timezone": "localtime"}, "which is no time zone"),
        (NIGHTS | {"until": "2027-03-05T18:00Z"}, "it has both until and days"),
        ({"name": "loan", "queues": LOAN["queues"]}, "it has no time"),
        (LOAN | {"until": None}, "[0].until: missing"),
        (LOAN | {"until": "2027-03-05"}, "[0].until: found '2027-03-05'. Give a day and a time"),
        (LOAN | {"until": "Friday"}, "[0].until: found 'Friday'. Give a day and a time"),
        (LOAN | {"until": "9999-12-31T23:59-05:00"}, "Give a day and a time"),
        (LOAN | {"until": "2027-03-05 18:00"}, "has no zone"),
        (LOAN | {"until": "2027-03-28 02:30", "timezone": "Europe/Berlin"}, "skip or repeat"),
        (LOAN | {"until": "2027-10-31 02:30", "timezone": "Europe/Berlin"}, "skip or repeat"),
        (LOAN | {"until": LOAN["from"]}, "Give a time after from"),
        (LOAN | {"untill": 1}, "Did you mean until?"),
        (LOAN | {"queues": {}}, "[0].queues: it is empty"),
        (LOAN | {"queues": {"speech": {}}}, "[0].queues.speech: it is empty"),
        (LOAN | {"queues": {"speech": None}}, "[0].queues.speech: found an empty value"),
        (LOAN | {"queues": {"speach": {GPU: 1}}}, "no queue is called 'speach'. Did you mean speech?"),
        (LOAN | {"queues": {"speech": {"gpu": 1}}}, f"Did you mean {GPU}?"),
        (LOAN | {"queues": {"speech": {GPU: -8}}}, "is negative"),
        (LOAN | {"queues": {"speech": {GPU: "+16"}}}, "'+16' would not be added"),
        (LOAN | {"queues": {"speech": {"memory": "1Gi"}}}, "speech has no quota for memory to change"),
        (LOAN | {"queues": {"speech": {"cohort": "lab"}}}, "'cohort' is not known here"),
        (LOAN | {"queues": {"speech": {"borrowing_limit": {GPU: 1}}}}, "a limit needs a cohort"),
        (LOAN | {"queues": {"mixed": {GPU: 1}}}, f"the flavors a100, h100 each have {GPU}"),
        (LOAN | {"queues": {"mixed": {"flavors": [{"name": "h10", "budget": {GPU: 1}}]}}}, "Did you mean h100?"),
        (
            LOAN | {"queues": {"mixed": {"flavors": 2 * [{"name": "plain", "budget": {"memory": "2Gi"}}]}}},
            "memory is given twice",
        ),
    ],
)
def test_a_bad_window_is_refused_with_its_place(window, fault):
    with pytest.raises(InvalidInput, match=re.escape(fault)) as raised:
        declared(window)
    assert str(raised.value).startswith("kueue_quota_windows[0]")


def test_a_name_is_for_one_window():
    with pytest.raises(InvalidInput, match="loan is given twice"):
        declared(LOAN, LOAN)


@pytest.mark.parametrize(
    ("allowance", "fault"),
    [
        (500, "allowance: found 500. Give a mapping"),
        ({}, "allowance.hours: missing"),
        ({"hours": {GPU: 500}}, "allowance.period: missing"),
        ({"hours": 500, "period": "week"}, "Give resources and their hours"),
        ({"hours": {GPU: 0}, "period": "week"}, "Give a number of hours above zero"),
        ({"hours": {GPU: "500h"}, "period": "week"}, "Give a number of hours above zero"),
        ({"hours": {"memory": "9Gi"}, "period": "week"}, "the queue has no quota for it"),
        ({"hours": {GPU: 1}, "period": "day"}, "Use one of week, month"),
        ({"hours": {GPU: 1}, "period": "week", "then": "evict"}, "Use one of warn, no_borrowing, hold"),
        ({"hours": {GPU: 1}, "period": "week", "then": "no_borrowing"}, "no cohort to borrow from"),
    ],
)
def test_a_bad_allowance_is_refused(allowance, fault):
    with pytest.raises(InvalidInput, match=re.escape(fault)):
        declared(queues={"speech": QUEUES["speech"] | {"allowance": allowance}})


@pytest.mark.parametrize(
    ("length", "zone", "moment", "start", "end"),
    [
        ("week", "UTC", "2027-03-07T23:59Z", "2027-03-01T00:00Z", "2027-03-08T00:00Z"),
        ("week", "Europe/Berlin", "2027-03-21T23:00Z", "2027-03-21T23:00Z", "2027-03-28T22:00Z"),
        ("month", "UTC", "2028-02-29T12:00Z", "2028-02-01T00:00Z", "2028-03-01T00:00Z"),
        ("month", "America/Los_Angeles", "2028-01-01T07:59Z", "2027-12-01T08:00Z", "2028-01-01T08:00Z"),
        ("month", "America/Asuncion", "2023-10-01T04:00Z", "2023-10-01T04:00Z", "2023-11-01T03:00Z"),
    ],
)
def test_a_period_follows_the_local_calendar(length, zone, moment, start, end):
    assert calendar_period(length, zone, at(moment)) == (at(start), at(end))


def test_the_record_gives_back_what_was_declared():
    allowance = {"hours": {GPU: 0.5}, "period": "month", "then": "hold"}
    rules = declared(LOAN, NIGHTS, queues={"speech": QUEUES["speech"] | {"allowance": allowance}}).time_rules
    assert rules.allowances["speech"].then == "hold"
    assert decode(TimeRules, encode(rules), "the record") == rules


# Each with a day on which its clocks change: by an hour, by half an hour, at midnight, by two hours, by a day, or not.
CLOCK_CHANGES = [
    ("Europe/Berlin", "2027-03-28"),
    ("Europe/Berlin", "2027-10-31"),
    ("America/New_York", "2027-03-14"),
    ("America/New_York", "2027-11-07"),
    ("Australia/Lord_Howe", "2027-04-04"),
    ("Australia/Lord_Howe", "2027-10-03"),
    ("America/Santiago", "2024-04-07"),
    ("America/Santiago", "2024-09-08"),
    ("Antarctica/Troll", "2027-10-31"),
    ("Pacific/Apia", "2011-12-30"),
    ("Asia/Kathmandu", "2027-01-01"),
]


def random_window(chance, index, zone, minutes):
    window = {"name": f"w{index}", "queues": {"speech": {GPU: 100 + index}}}
    if chance.random() < 0.2:
        bounds = sorted(chance.sample(minutes, 2))
        return window | {
            key: each.astimezone(ZoneInfo(zone)).isoformat()
            for key, each in zip(("from", "until"), bounds, strict=True)
        }
    hours = [23, 0, 1, 2, 2, 3, chance.randrange(24)]
    start, end = (f"{chance.choice(hours):02}:{chance.choice([0, 15, 30, 45]):02}" for _key in range(2))
    zone = chance.choice([zone, zone, zone, chance.choice(CLOCK_CHANGES)[0]])
    return window | {"days": chance.sample(DAYS, chance.randint(1, 7)), "start": start, "end": end, "timezone": zone}


def is_open_by_counting(window, minute):
    """Whether the minute is in the window, by its number in the local week."""
    if "from" in window:
        return at(window["from"]) <= minute < at(window["until"])
    local = minute.astimezone(ZoneInfo(window["timezone"]))
    start, end = (int(window[key][:2]) * 60 + int(window[key][3:]) for key in ("start", "end"))
    in_week = local.weekday() * 1440 + local.hour * 60 + local.minute
    length = (end - start) % 1440 or 1440
    return any((in_week - DAYS.index(day) * 1440 - start) % 10080 < length for day in window["days"])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("zone", "day"), CLOCK_CHANGES)
def test_windows_agree_with_a_calculation_minute_by_minute(zone, day, seed):
    chance = random.Random(f"{zone} {day} {seed}")
    first = at(day).replace(tzinfo=UTC) - timedelta(days=2)
    minutes = [first + count * MINUTE for count in range(4 * 1440)]
    windows = [random_window(chance, index, zone, minutes) for index in range(4)]
    declaration = declared(*windows)
    rules = declaration.time_rules

    expected = [[each["name"] for each in windows if is_open_by_counting(each, minute)] for minute in minutes]
    assert [[each.name for each in rules.open_windows(minute)] for minute in minutes] == expected

    changes = [minutes[index] for index in range(1, len(minutes)) if expected[index] != expected[index - 1]]
    assert changes
    for moment in [first, *changes[:-1], *(each - timedelta(seconds=1) for each in changes)]:
        assert rules.next_change(moment) == next(each for each in changes if each > moment)
        names = expected[(moment - first) // MINUTE]
        assert declaration.at(moment).queues["speech"].budget[GPU].value == (100 + int(names[-1][1:]) if names else 16)
    assert (rules.next_change(changes[-1]) or minutes[-1] + MINUTE) > minutes[-1]


def test_the_guides_allowance_is_taken():
    variables = yaml.safe_load(example("time-allowance"))
    allowance = declared(queues=variables["kueue_queues"]).time_rules.allowances["speech"]
    assert (allowance.hours, allowance.period, allowance.then) == ({GPU: "500"}, "week", "no_borrowing")


def test_each_later_phase_is_found_once_however_far_off():
    far = LOAN | {"from": "2127-03-05T12:00Z", "until": "2127-03-12T12:00Z"}
    timetable = Timetable(declared(NIGHTS, far).time_rules)
    found = [(begins, timetable.event_at(begins)) for begins, _phase in timetable.later_phases(at("2027-03-01T12:00Z"))]
    assert found == [
        (at("2027-03-01T18:00Z"), "the window nights opens"),
        (at("2127-03-05T12:00Z"), "the window loan opens"),
        (at("2127-03-10T18:00Z"), "the window nights opens"),
    ]


@pytest.mark.parametrize(
    ("forecast", "kept"),
    [
        ((10, 20, 100), (10, 20, 100)),
        ((10, 20, 101), (10, 20, None)),
        ((10, 200, 300), (10, None, None)),
        ((150, 200, None), (100, None, None)),
        ((None, None, None), (None, None, None)),
    ],
)
def test_a_forecast_ends_at_the_next_change_of_quota(forecast, kept):
    start, basis = Horizon(100, "Until then.").applied_to(StartsIn(*forecast), "Going by this.")
    assert (start, "Until then." in basis) == (kept, forecast != kept)


def test_the_cron_job_takes_prometheus_credentials_from_its_secret(tmp_path, monkeypatch):
    argument = json.dumps({"url": "https://prometheus.example.org", "username": "", "tenant": "a", "labels": {}})
    monkeypatch.setattr(meter, "SECRET_FOLDER", str(tmp_path))
    assert meter.Meter.in_pod(argument).prometheus.token == ""
    for name in ("token", "ca.crt"):
        (tmp_path / name).write_text("secret\n")
    found = meter.Meter.in_pod(argument)
    assert (found.prometheus.token, found.prometheus.ca_cert) == ("secret", str(tmp_path / "ca.crt"))
    assert [*found.faults()] == []


@pytest.mark.parametrize(
    ("url", "warning"),
    [
        ("http://localhost:9090", "on its own localhost"),
        ("https://aps-workspaces.eu-west-1.amazonaws.com/workspaces/a", "cannot sign"),
        ("http://prometheus.monitoring:9090", None),
    ],
)
def test_an_address_that_a_pod_cannot_use_is_warned_of(url, warning):
    warnings = [*meter.Meter.of({"url": url, "username": "", "tenant": "", "labels": {}}).cron_job_warnings()]
    assert [warning in each for each in warnings] == ([True] if warning else [])


@pytest.mark.parametrize(
    ("used", "moment", "told"),
    [
        (79.9, "2027-03-04T12:00Z", None),
        (80.0, "2027-03-04T12:00Z", "80% of its allowance of 100 hours of cpu for the week, which ends at 2027-03-08"),
        (100.0, "2027-03-04T12:00Z", "100% of its allowance of 100 hours of cpu for the week, so it admits nothing"),
        (100.0, "2027-03-08T00:00Z", None),
    ],
)
def test_a_crowded_status_names_open_windows_and_low_allowances(used, moment, told):
    allowance = {"hours": {GPU: 1000, "cpu": 100}, "period": "week", "then": "hold"}
    queues = QUEUES | {"speech": QUEUES["speech"] | {"allowance": allowance}}
    window = LOAN | {"until": "2027-04-01T00:00Z", "queues": {"speech": {GPU: 20}, "vision": {GPU: 12}}}
    count = Count("2027-03-01T00:00:00Z", "2027-03-04T12:00:00Z", {GPU: 500.0, "cpu": used})
    timetable = Timetable(declared(window, NIGHTS, queues=queues).time_rules, Ledger({"speech": count}))
    results = timetable_results(timetable, [*queues], at(moment))
    opened, *low = timetable_overview([each | {"name": name} for name, each in results.items()])
    assert opened == "The window loan is open until 2027-04-01T00:00:00Z for vision, speech."
    assert [each.startswith(f"speech has used {told}") for each in low] == ([True] if told else [])
