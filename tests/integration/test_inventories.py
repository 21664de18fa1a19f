"""The example inventory, and inventories as people write them, against a bare cluster in check mode."""

import json

import yaml

from tests.support.ansible import CHECKOUT
from tests.support.cluster import lab_cluster


def test_the_example_fleet_plans_a_rollout(bare, tmp_path):
    with lab_cluster(tmp_path) as other:
        # The cluster without Kueue is played by staging's: it only has to be reachable.
        for context, cluster in (("production", other), ("staging", bare), ("reporting", bare)):
            (tmp_path / context).write_text(yaml.safe_dump(cluster.kubeconfig_with(context=context)))
        run = bare.ansible.playbook(
            "rollout",
            "--check",
            inventory=CHECKOUT / "inventories" / "example",
            kueue_kubeconfig=f"{tmp_path}/{{{{ kueue_context }}}}",
            kueue_chart_ref=bare.env["KUEUE_LAB_CHART_REF"],
            kueue_chart_version=bare.env["KUEUE_LAB_CHART_VERSION"],
            kueue_acknowledge_limits=True,
        ).succeeded()
    deployments = run.stats["gatehouse_rollout"]["deployments"]
    assert [host for host, result in deployments.items() if not result["admission_enabled"]] == ["reporting"]


def test_an_ini_inventory_with_windows_line_ends_and_quoted_values(bare, tmp_path):
    queues = {"runners": {"cpu": "0.5", "memory": "8Gi"}, "sandboxes": {"cpu": 4, "memory": "8Gi"}}
    lines = [
        "staging kueue_cluster_owner=yes kueue_enabled='true' kueue_production=no",
        "[all:vars]",
        "ansible_python_interpreter={{ ansible_playbook_python }}",
        f"kueue_chart_ref={bare.env['KUEUE_LAB_CHART_REF']}",
        f"kueue_chart_version={bare.env['KUEUE_LAB_CHART_VERSION']}",
        f"kueue_queues={json.dumps(queues)}",
    ]
    (tmp_path / "hosts.ini").write_bytes("\r\n".join(lines).encode())
    strings = ["-e", "kueue_controller_replicas=2 kueue_integrations=Job,Pod kueue_admission_enabled=false"]
    run = bare.ansible.playbook("rollout", "--check", "--diff", *strings, inventory=tmp_path / "hosts.ini").succeeded()
    assert "nominalQuota: 500m" in run.output
    assert "replicas: 2" in run.output
    assert "deployment-staging" not in run.output
