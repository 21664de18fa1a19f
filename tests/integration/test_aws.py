"""What the collection asks of AWS and sends to it, against moto on loopback."""

import json
import os

import boto3
import pytest

from tests.support import manifests
from tests.support.ansible import Ansible, lab_inventory
from tests.support.servers import moto_server
from tests.support.sockets import closed_port

REGION = "eu-west-1"
QUEUES = {"runners": {"cpu": 4, "memory": "8Gi", "pods": 200}, "sandboxes": {"cpu": 4, "memory": "8Gi", "pods": 200}}
INSTANCE_TYPE = "node.kubernetes.io/instance-type"


@pytest.fixture(scope="module")
def moto(tmp_path_factory):
    """The variables that lead to moto. While it runs, this process has those, and none of the machine's own."""
    with moto_server(tmp_path_factory.mktemp("moto")) as env, pytest.MonkeyPatch.context() as patch:
        for name in filter(could_lead_elsewhere, [*os.environ]):
            patch.delenv(name)
        for name, value in env.items():
            patch.setenv(name, value)
        yield env


@pytest.fixture
def ansible(bare, moto):
    own = {name: value for name, value in bare.env.items() if not could_lead_elsewhere(name)}
    return Ansible(own | moto, bare.folder)


@pytest.fixture(scope="module")
def free_addresses(bare, moto):
    """The lab's nodes become instances in two subnets, beside a third subnet that has none."""
    ec2 = boto3.Session(region_name=REGION).client("ec2")
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    blocks = ("10.0.0.0/25", "10.0.1.0/26", "10.0.2.0/24")
    first, second, _ = (ec2.create_subnet(VpcId=vpc, CidrBlock=each)["Subnet"]["SubnetId"] for each in blocks)
    kinds = [("m7i.large", "ON_DEMAND", first), ("c6g.large", "ON_DEMAND", first), ("g5.xlarge", "SPOT", second)]
    for node, (kind, capacity_type, subnet) in zip(bare.kubectl.names("nodes"), kinds, strict=True):
        (instance,) = ec2.run_instances(ImageId="ami-12c6146b", MinCount=1, MaxCount=1, SubnetId=subnet)["Instances"]
        labels = {INSTANCE_TYPE: kind, "eks.amazonaws.com/capacityType": capacity_type}
        spec = {"providerID": f"aws:///{REGION}a/{instance['InstanceId']}"}
        bare.kubectl.patch("node", node, {"metadata": {"labels": labels}, "spec": spec})
    # AWS keeps five addresses of each subnet.
    return (128 - 5 - 2) + (64 - 5 - 1)


@pytest.fixture
def log_group(moto, request):
    """Its name, and a function that gives the events in it."""
    logs, name = boto3.Session(region_name=REGION).client("logs"), request.node.originalname
    logs.create_log_group(logGroupName=name)
    return name, lambda: [json.loads(each["message"]) for each in logs.filter_log_events(logGroupName=name)["events"]]


def could_lead_elsewhere(variable):
    return variable.startswith("AWS_") or variable.lower().endswith("_proxy")


def unreachable():
    return {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{closed_port()}"}


def limits(ansible, **options):
    result = ansible.succeeds(
        "budget_info", **{"queues": QUEUES, "check_cluster": True, "aws_region": REGION} | options
    )
    figures = result["account_limits"]
    return (
        figures["vcpus"],
        figures["subnet_addresses"],
        " ".join(each for each in result["unchecked"] if "AWS" in each),
    )


def test_validate_holds_the_budgets_against_what_aws_says(ansible, free_addresses):
    inventory = lab_inventory(staging={"kueue_queues": QUEUES, "kueue_shapes": {}}, dev=None)

    run = ansible.playbook("plan", inventory=inventory, kueue_aws_region=REGION).succeeded()

    said = " ".join(run.output.split())
    assert "allow 8 of cpu, and the account's vcpus limit is 6." in said
    assert f"400 Pods at once, and the account's subnet_addresses limit is {free_addresses}." in said


def test_typed_figures_win_and_without_a_region_nothing_is_asked(ansible, free_addresses):
    assert limits(ansible, account_limits={"vcpus": 64}) == (64, free_addresses, "")
    assert limits(ansible, account_limits={"vcpus": 64, "subnet_addresses": 0}, env=unreachable()) == (64, 0, "")
    assert limits(ansible, aws_region=None) == (None, None, "")


@pytest.mark.usefixtures("free_addresses")
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"env": unreachable()}, "Could not connect"),
        ({"env": {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}}, "Unable to locate credentials"),
        ({"aws_region": "us-east-2"}, "None of the nodes is an instance there"),
        ({"aws_region": "not a region"}, "doesn't match a supported format"),
        ({"check_cluster": False}, "nodes were not read"),
    ],
    ids=["unreachable", "no credentials", "another region", "no region", "no cluster"],
)
def test_a_failed_call_is_unchecked(ansible, options, words):
    vcpus, addresses, unchecked = limits(ansible, **options)
    assert (vcpus, addresses, unchecked.count(words)) == (None, None, 2)


def test_one_quota_that_cannot_be_read_leaves_the_sum_unchecked_and_not_the_subnets(bare, ansible, free_addresses):
    node = bare.kubectl.names("nodes")[0]
    bare.kubectl("label", "node", node, "--overwrite", f"{INSTANCE_TYPE}=trn1.2xlarge")
    vcpus, addresses, unchecked = limits(ansible)
    bare.kubectl("label", "node", node, "--overwrite", f"{INSTANCE_TYPE}=m7i.large")
    assert (vcpus, addresses, "vcpus limit was not read" in unchecked) == (None, free_addresses, True)


def test_the_guards_events_reach_the_log_group_and_a_failure_to_send_changes_no_decision(bare, ansible, log_group):
    name, events = log_group
    telemetry = {"kueue_telemetry_cloudwatch_log_group": name, "kueue_telemetry_cloudwatch_region": REGION}
    guard = {"kueue_submission_guard_enabled": True, "kueue_max_outstanding_jobs_per_user": 1}
    job = {"kueue_job_type": "scan", "kueue_job_subject": "eve", "kueue_job_template": manifests.pod_spec()}

    def submit(job_id, *arguments, **more):
        return ansible.playbook(
            "submit", "--limit", "staging", *arguments, kueue_job_id=job_id, **telemetry | guard | job | more
        )

    submit("first").succeeded()
    submit("second", "--check").failed_with("the limit is 1")
    assert events() == []
    submit("second").failed_with("the limit is 1")
    submit("second", kueue_job_force=True).succeeded()
    assert [(each["event"], each["decision"], each["deployment"]) for each in events()] == [
        ("hawk_submission_guard", decision, "staging") for decision in ("rejected", "forced")
    ]

    submit("third", kueue_job_force=True, env=unreachable()).succeeded()
    assert bare.kubectl.get("job", "third", "inspect-third")
    asked = {"deployment": "staging", "subject": "eve", "limit": 1, "cloudwatch_log_group": "absent"}
    rejected = ansible.fails("submission_guard", **asked)
    assert rejected["problem"]["status"] == 429
    assert "did not reach the CloudWatch log group absent" in str(rejected["warnings"])


def test_a_failed_check_of_a_projects_queue_reaches_the_hosts_log_group(ansible, log_group):
    name, events = log_group
    telemetry = {"kueue_telemetry_cloudwatch_log_group": name, "kueue_telemetry_cloudwatch_region": REGION}
    place = {"namespace": "default", "project": "maps"}
    dispatched = {"state": "open", "definition": manifests.job("train", "default")}
    tasks = [
        {"gatehouse.kueue.project_queue_info": place, "ignore_errors": True},
        {"gatehouse.kueue.gated_job": place | dispatched, "ignore_errors": True},
    ]

    play = {"hosts": "staging", "gather_facts": False, "tasks": tasks}
    ansible.playbook([play], inventory=lab_inventory(staging=telemetry)).succeeded()

    assert [(each["reason"], each["queue"]) for each in events()] == [("KueueQueueNotFound", "ma-maps")] * 2
    failed = ansible.fails("project_queue_info", cloudwatch_log_group=name, env=unreachable(), **place)
    assert (failed["reason"], failed["retryable"]) == ("KueueQueueNotFound", False)
