"""Trace files: what is read, what is refused, and how a cluster's finished work is added."""

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.replay.rules import history, trace
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.replay.rules.history import (
    as_equal_pods,
    merged_trace,
)
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.replay.rules.sheet import Sheet
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.replay.rules.trace import TracedJob, parse_trace

from tests.support.scheduling import demand, pod_set

HEADER = "name,queue,submitted,duration,cpu"
MARCH = 1_803_891_600  # 2027-03-01T09:00:00Z


def read(text, budgeted=()):
    return parse_trace(Sheet(text, "t.csv"), budgeted)


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}\na,q,60,5400,500m\n",
        f"{HEADER}\r\na,q,60,5400,0.5\r\n\r\n,,,,\r\n",
        f"{HEADER}\ra,q,60.0,5400.00,.5",
        "Name; Queue ;SUBMITTED;Duration;CPU\na;q;60;5400;0,5\n",
        "sep=;\nname;queue;submitted;duration;cpu;;\na;q;60;1:30:00;0,500;;\n",
        "name\tqueue\tsubmitted\tduration\tcpu\na\tq\t60\t1h30m\t500m\n",
        f'Jobs of "March",,,,\n\n{HEADER}\n"a", "q","60","5400","0,5"\n',
        "cpu,duration,submitted,queue,name,priority,pods,memory\n500m,90m,60,q\xa0,'a,,,0\n",
        f"{HEADER}\na,q,6.0E+01,5.400E+03,5.0E-01",
        f",{HEADER}\n0,a,q,60,5400,500m\n",
    ],
)
def test_a_job_is_the_same_however_it_is_saved(text):
    (job,) = read(text).jobs
    assert job._replace(row=0) == TracedJob("a", "q", "", 60, 5400, requests=(("cpu", "500m"),))


@pytest.mark.parametrize(
    "cell",
    [MARCH, "2027-03-01T09:00:00Z", "2027-03-01 09:00", "2027-03-01T10:00:00+01:00", "2027-03-01 09:00:00 UTC"],
)
def test_a_time_is_seconds_or_a_timestamp(cell):
    assert read(f"{HEADER}\na,q,{cell},1,1").jobs[0].submitted == MARCH


def test_jobs_are_sorted_by_submission_and_ties_keep_their_order():
    assert [job.name for job in read(f"{HEADER}\nc,q,9,1,1\nb,q,0,1,1\na,q,0,1,1").jobs] == ["b", "a", "c"]


def test_a_further_column_is_a_resource_only_if_it_could_be_one_and_is_otherwise_named():
    found = read(f"{HEADER},status,credits,example.org/fpga\na,q,0,1,1,done,3,2", ["credits"])
    assert found.jobs[0].requests == (("cpu", "1"), ("credits", "3"), ("example.org/fpga", "2"))
    assert found.left_out == ["The column 'status' of the trace, which is no resource."]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no header"),
        ("a,q,0,1,1", "has no header: its row 1 is 'a,q,0,1,1'"),
        (f"{HEADER},CPU", "row 1: cpu is there twice"),
        ("name,queue,submitted,cpu", "row 1: the column duration is missing"),
        ("name,submitted,duration,cpu", "no column queue or namespace"),
        ("name,queue,submitted,duration,notes", "no column is a resource"),
        (f"{HEADER},gpus", "'gpus' is not known. Did you mean nvidia.com/gpu?"),
        (f"{HEADER},priorty", "Did you mean priority?"),
        (f"{HEADER},memory (GB)", "Did you mean memory?"),
        (f"{HEADER}\n\na,q,0,1", "row 3: its cells do not match the 5 columns"),
        (f"{HEADER}\na,q,0,5,400,1", "row 2: its cells do not match"),
        (f'{HEADER}\n"a,q,0,1,1\nb,q,0,1,1', "row 2: unexpected end of data"),
        (f"{HEADER}\na,q,0,1,1\nTotal,,,1,1", "row 3, queue: it has no queue"),
        (f'{HEADER}\na,q,0,"5,400",1', "row 2, duration: '5,400' can be read in two ways. Write 5400, or 5.4000"),
        ("name;queue;submitted;duration;cpu\na;q;0;5.400;1", "'5.400' can be read in two ways"),
        (f"{HEADER}\na,q,1.80389E+09,1,1", "row 2, submitted: '1.80389E+09' has been rounded"),
        (f"{HEADER}\na,q,01/03/2027 09:00,1,1", "row 2, submitted: found '01/03/2027 09:00'"),
        (f"{HEADER}\na,q,2027-03-01,1,1", "row 2, submitted: found '2027-03-01'"),
        (f"{HEADER}\na,q,{MARCH}000,1,1", "Divide milliseconds by 1000"),
        (f"{HEADER}\na,q,46447.375,1,1", "row 2, submitted: 46447.375 looks like a spreadsheet's count of days"),
        (f"{HEADER}\na,q,{MARCH},1,1\nb,q,60,1,1", "row 3, submitted: 60 counts from the trace's beginning"),
        (f"{HEADER}\na,q,0,,1", "row 2, duration: found an empty value"),
        (f"{HEADER}\na,q,0,-5,1", "row 2, duration: found '-5'"),
        (f"{HEADER}\na,q,0,nan,1", "row 2, duration: found 'nan'"),
        (f"{HEADER}\na,q,0,1:30,1", "row 2, duration: found '1:30'"),
        (f"{HEADER}\na,q,0,{MARCH},1", "is over 10 years"),
        (f"{HEADER}\na,q,0,1,two", "row 2, cpu: 'two' is not a Kubernetes quantity"),
        (f"{HEADER},memory\na,q,0,1,1,16", "row 2, memory: '16' is a number of bytes. Give its unit, as in 16Gi"),
        (f"{HEADER},nvidia.com/gpu\na,q,0,1,1,0.5", "cannot be divided"),
        (f"{HEADER},pods\na,q,0,1,1,0", "row 2, pods: found '0'"),
        (f"{HEADER},priority\na,q,0,1,1,1.5", "row 2, priority: found '1.5'"),
    ],
)
def test_what_is_unclear_is_refused_with_its_row(text, message):
    with pytest.raises(InvalidInput) as caught:
        read(text)
    assert message in str(caught.value)


@pytest.mark.parametrize(("cell", "seconds"), [("5400", 5400), ("5.4000", 5.4)])
def test_the_advice_for_an_unclear_number_works(cell, seconds):
    assert read(f"name;queue;submitted;duration;cpu\na;q;0;{cell};1").jobs[0].duration == seconds


def test_a_trace_and_a_history_have_a_limit(monkeypatch):
    monkeypatch.setattr(trace, "MOST_JOBS", 2)
    monkeypatch.setattr(history, "MOST_JOBS", 2)
    full = HEADER + f"\na,q,{MARCH},1,1" * 2
    assert len(read(full).jobs) == 2
    with pytest.raises(InvalidInput, match="over 2 jobs"):
        read(f"{full}\nc,q,{MARCH},1,1")
    with pytest.raises(InvalidInput, match="too large to replay"):
        merged_trace(Sheet(full, "t.csv"), [finished("c")], ())


def finished(name, submitted=MARCH, **requests):
    return TracedJob(name, "q", "team", submitted, 60, -100, 2, "ada", (("cpu", "1"), *requests.items()))


def test_a_history_gets_each_job_once_and_gives_it_back_as_it_was():
    first, later = [finished("1e5"), finished("march-1")], [finished("march-1", MARCH + 5, memory="1Gi")]
    text, added = merged_trace(None, first, ())
    again, added_again = merged_trace(Sheet(text, "t.csv"), first + later, ())
    assert (added, added_again) == (2, 1)
    assert "\n'1e5,q,team,2027-03-01T09:00:00Z,60,-100,2,ada,1\n" in text
    assert [job._replace(row=0) for job in read(again).jobs] == first + later
    assert merged_trace(Sheet(again, "t.csv"), first + later, ()) == (again, 0)


def test_a_history_keeps_what_a_person_wrote_into_it():
    old = "Our jobs\nName;Queue;Submitted;Duration;CPU;Notes\na;q;2027-03-01 09:00;1h;0,5;slow, again\n"
    text, added = merged_trace(Sheet(old, "t.csv"), [finished("a"), finished("b")], ())
    assert added == 1
    assert text.splitlines() == [
        "Our jobs",
        "Name;Queue;Submitted;Duration;CPU;Notes;namespace;user;priority;pods",
        "a;q;2027-03-01 09:00;1h;0,5;slow, again;;;;",
        "b;q;2027-03-01T09:00:00Z;60;1;;team;ada;-100;2",
    ]


def test_dates_are_not_added_to_a_trace_that_has_none():
    with pytest.raises(InvalidInput, match="counts seconds from its beginning"):
        merged_trace(Sheet(f"{HEADER}\na,q,0,1,1", "t.csv"), [finished("b")], ())


@pytest.mark.parametrize(
    ("pod_sets", "expected"),
    [
        ([pod_set({"cpu": "500m", "memory": "1Gi"}, 3)], (3, (("cpu", "500m"), ("memory", "1Gi")))),
        ([pod_set(1), pod_set(4, 2)], (3, (("cpu", "3"),))),
        ([pod_set(1), pod_set({"cpu": 1, "nvidia.com/gpu": 4}, 2)], (1, (("cpu", "3"), ("nvidia.com/gpu", "8")))),
    ],
)
def test_work_of_several_pod_sets_keeps_its_sum(pod_sets, expected):
    assert as_equal_pods(demand(*pod_sets)) == expected
