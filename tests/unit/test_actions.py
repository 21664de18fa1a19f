"""A module behaves the same whether its action plugin calls it directly or ships it."""

import importlib
from unittest import mock

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._boundary.secrets import secrets_in
from ansible_collections.gatehouse.kueue.plugins.module_utils._boundary.task import CONNECTION_OPTIONS, Task
from ansible_collections.gatehouse.kueue.plugins.module_utils._kube import waiting
from ansible_collections.gatehouse.kueue.plugins.plugin_utils._polling_action import PollingAction

from tests.support.ansible import CHECKOUT

PLUGINS = "ansible_collections.gatehouse.kueue.plugins"
MODULES = sorted(
    {path.stem for path in (CHECKOUT / "plugins" / "modules").glob("*[a-z].py")} - {"_fleet_rollback", "_settings"}
)


@pytest.mark.parametrize("name", MODULES)
def test_both_ways_in_get_the_same_options_and_constraints(name):
    module = importlib.import_module(f"{PLUGINS}.modules.{name}")
    action = importlib.import_module(f"{PLUGINS}.action.{name}").ActionModule
    with mock.patch.object(module, "run_module") as run_module:
        module.main()
    run_module.assert_called_once_with(module.OPTIONS, module.run, **getattr(module, "CONSTRAINTS", {}))
    assert action.module is module
    assert issubclass(action, PollingAction) == ("cursor" in module.OPTIONS)


@pytest.mark.parametrize(("seconds", "times"), [(14, 0), (20, 1), (140, 3)])
def test_a_long_wait_says_what_it_waits_for_and_keeps_secrets(seconds, times):
    task = Task({"api_key": "s3cret-key"}, CONNECTION_OPTIONS, check_mode=False, diff=False, warn=print)
    pauses, shown = [], []
    with mock.patch.object(waiting, "time", mock.Mock(sleep=pauses.append, monotonic=lambda: sum(pauses))):
        task.outcome_of(lambda _: waiting.wait_until("a Pod", lambda: "s3cret-key is refused", seconds), shown.append)
    assert shown == ["Waiting for a Pod: ******** is refused."] * times


def kubeconfig(user):
    return {"kubeconfig": {"current-context": "staging", "users": [{"name": "admin", "user": user}]}}


@pytest.mark.parametrize(
    ("params", "secrets"),
    [
        ({"kubeconfig": "/etc/kubeconfig", "context": "staging", "api_key": None}, set()),
        ({"kubeconfig": ["one", "two"]}, set()),
        ({"kubeconfig": "users:\n- token: abc"}, {"users:\n- token: abc"}),
        ({"api_key": "abc", "password": 1234, "username": "admin"}, {"abc", "1234"}),
        ({"proxy_headers": {"basic_auth": "a:b", "user_agent": "agent"}}, {"a:b"}),
        (kubeconfig({"token": "abc", "client-key-data": "def"}), {"abc", "def"}),
        (kubeconfig({"auth-provider": {"config": {"refresh-token": "abc", "client-id": "id"}}}), {"abc"}),
        (
            kubeconfig({"exec": {"env": [{"name": "PROFILE", "value": "dev"}, {"name": "KEY", "value": "k" * 16}]}}),
            {"k" * 16},
        ),
    ],
)
def test_credentials_are_secret_and_names_are_not(params, secrets):
    assert secrets_in(params, CONNECTION_OPTIONS) == secrets
