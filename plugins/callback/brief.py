# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: brief
type: stdout
short_description: Show stages, progress, changes, warnings and the result, and nothing else
version_added: 0.2.0
author: The gatehouse.kueue contributors (!UNKNOWN)
description:
  - Tasks that change nothing are left out. A task that changes something takes one line, whatever the number of hosts.
  - Reports and other C(debug) messages are printed as plain text, and once for all hosts that say the same.
  - A failure is printed once, as its message and next step.
  - With C(-v), the output is that of P(ansible.builtin.default#callback). Most options apply only then.
  - At any verbosity, control characters in results are written out, so that a terminal does not obey them.
extends_documentation_fragment:
  - ansible.builtin.default_callback
  - ansible.builtin.result_format_callback
requirements:
  - Set as C(stdout_callback) in C(ansible.cfg), or in E(ANSIBLE_STDOUT_CALLBACK).
"""

import copy
import functools
from collections.abc import Callable
from typing import Any

from ansible import constants, context
from ansible.executor.stats import AggregateStats
from ansible.executor.task_result import CallbackTaskResult
from ansible.playbook.play import Play
from ansible.playbook.task import Task
from ansible.plugins.callback import default
from ansible.utils.display import Display

from ..module_utils._base.errors import printable, some_of
from ..plugin_utils._failures import is_in_our_role, unfolded
from ..plugin_utils._wording import change_line, escaped, failure_text, message_text, said_by, without

_DEBUG = ("debug", "ansible.builtin.debug", "ansible.legacy.debug")


def _unless_verbose(method: Callable[..., None]) -> Callable[..., None]:
    """Send the event to the default callback instead, if -v is given."""

    @functools.wraps(method)
    def handle(self: CallbackModule, *arguments: object, **options: object) -> None:
        chosen = getattr(default.CallbackModule, method.__name__) if self._display.verbosity else method
        chosen(self, *arguments, **options)

    return handle


def _escaping(display: Display) -> Display:
    """A display that writes control characters out. Its banners, warnings and errors all pass through `display`."""
    escaping = copy.copy(display)
    escaping.display = lambda msg, *arguments, **options: display.display(printable(msg), *arguments, **options)
    return escaping


class CallbackModule(default.CallbackModule):  # type: ignore[misc]
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "gatehouse.kueue.brief"

    _display: Display

    def __init__(self) -> None:
        super().__init__()
        # Diffs and the recap bring their own colours, so they are escaped before they get them.
        self._terminal, self._display = self._display, _escaping(self._display)
        self._stage: str | None = None
        self._headings: list[str] = []
        self._failures: dict[str, list[str]] = {}
        # What the present task has changed and said. It is printed when all of its hosts are done.
        self._changes: dict[tuple[str, bool], dict[str, object]] = {}
        self._messages: dict[str, list[str]] = {}

    @_unless_verbose
    def v2_playbook_on_play_start(self, play: Play) -> None:
        self._flush()
        self._play, self._stage = play, None

    @_unless_verbose
    def v2_playbook_on_task_start(self, task: Task, is_conditional: bool) -> None:
        self._flush()

    @_unless_verbose
    def v2_playbook_on_handler_task_start(self, task: Task) -> None:
        self._flush()

    @_unless_verbose
    def v2_runner_on_ok(self, result: CallbackTaskResult) -> None:
        if stage := result.task.vars.get("__kueue_stage"):
            self._stage = stage
            if self._stage not in self._headings:
                self._name_the_stage()
        if is_in_our_role(result.task) and not result.task.action.startswith("gatehouse.kueue."):
            result.result.pop("deprecations", None)  # A user can do nothing about the modules that the roles call.
        self._handle_warnings(result.result)
        if result.is_changed():
            changes = self._changes.setdefault((_name_of(result.task), bool(result.task.check_mode)), {})
            changes[result.host.get_name()] = result.result.get("changes")
        if "results" not in result.result:
            self._note_message(result)

    @_unless_verbose
    def v2_runner_item_on_ok(self, result: CallbackTaskResult) -> None:
        self._handle_warnings(result.result)
        self._note_message(result)

    @_unless_verbose
    def v2_runner_on_failed(self, result: CallbackTaskResult, ignore_errors: bool = False) -> None:
        self._handle_warnings(result.result)
        # Each item of a loop has been reported already.
        if not (result.task.loop and "results" in result.result):
            self._report_failure(result, "failed, ignored" if ignore_errors else "FAILED")

    @_unless_verbose
    def v2_runner_item_on_failed(self, result: CallbackTaskResult) -> None:
        self._handle_warnings(result.result)
        self._report_failure(result, f"FAILED for {self._get_item_label(result.result)}")

    @_unless_verbose
    def v2_runner_on_unreachable(self, result: CallbackTaskResult) -> None:
        self._report_failure(result, "UNREACHABLE")

    @_unless_verbose
    def v2_runner_on_skipped(self, result: CallbackTaskResult) -> None:
        self._handle_warnings(result.result)

    @_unless_verbose
    def v2_runner_item_on_skipped(self, result: CallbackTaskResult) -> None:
        self._handle_warnings(result.result)

    @_unless_verbose
    def v2_playbook_on_include(self, included_file: object) -> None:
        """Print nothing for an included file."""

    @_unless_verbose
    def v2_playbook_on_no_hosts_remaining(self) -> None:
        """Print nothing, since the last line says who failed."""

    @_unless_verbose
    def v2_playbook_on_no_hosts_matched(self) -> None:
        """Print nothing, since a rollout that stops early has such plays. Ansible warns of a wrong pattern."""

    def v2_on_file_diff(self, result: CallbackTaskResult) -> None:
        for each in result.result["results"] if result.task.loop and "results" in result.result else [result.result]:
            if each.get("changed") and each.get("diff") and (diff := self._get_diff(escaped(each["diff"]))):
                self._show(f"{result.host.get_name()}: {_name_of(result.task)}")
                self._terminal.display(diff)

    def v2_playbook_on_stats(self, stats: AggregateStats) -> None:
        self._flush()
        if self._display.verbosity or self.get_option("show_custom_stats"):
            self._display = self._terminal
            super().v2_playbook_on_stats(stats)
            self._display = _escaping(self._terminal)
            return
        hosts = sorted(stats.processed)
        if failed := [host for host in hosts if stats.failures.get(host) or stats.dark.get(host)]:
            self._display.display(f"\nFailed on {some_of(failed)}.", color=constants.COLOR_ERROR)
            return
        changed = sum(bool(stats.changed.get(host)) for host in hosts)
        verb = "would change" if context.CLIARGS.get("check") else "changed"
        line = f"\nDone: {changed} of {len(hosts)} {'host' if len(hosts) == 1 else 'hosts'} {verb}."
        self._display.display(line, color=constants.COLOR_CHANGED if changed else constants.COLOR_OK)

    def _dump_results(self, result: Any, *arguments: Any, **options: Any) -> Any:
        return escaped(super()._dump_results(result, *arguments, **options))

    def _handle_warnings_and_exception(self, result: CallbackTaskResult) -> None:
        """Hide a task's error under no_log, where the default callback prints it."""
        if "censored" in result.result:
            result.result.pop("exception", None)
        super()._handle_warnings_and_exception(result)

    def _note_message(self, result: CallbackTaskResult) -> None:
        if result.task.action not in _DEBUG or "censored" in result.result:
            return
        self._clean_results(result.result, result.task.action)
        text = message_text(result.result) or self._dump_results(result.result)
        self._messages.setdefault(text, []).extend([] if result.task.run_once else [result.host.get_name()])

    def _report_failure(self, result: CallbackTaskResult, verdict: str) -> None:
        host, said = result.host.get_name(), failure_text(result.result) or self._dump_results(result.result)
        if is_in_our_role(result.task):
            # A failure that numbers its findings gives a headline too, and the role's report lists them.
            said = unfolded(result.result).get("_headline", said)
        if text := self._without_repeats(result, said):
            self._flush()
            # The collection's messages name their subject. Other people's need their task's name.
            task = (
                "" if is_in_our_role(result.task) and "censored" not in result.result else f"{_name_of(result.task)}: "
            )
            lines = f"{host}: {verdict}: {task}{text}".replace(" Next: ", "\nNext: ")
            self._show(lines, color=constants.COLOR_ERROR, stderr=self.get_option("display_failed_stderr"))
        self._failures.setdefault(host, []).append(said)

    def _without_repeats(self, result: CallbackTaskResult, text: str) -> str:
        """Leave out earlier failures, which a rollout or rollback repeats so that other callbacks end with them."""
        return without(text, self._failures.get(result.host.get_name(), [])) if is_in_our_role(result.task) else text

    def _flush(self) -> None:
        for (task, check_mode), changes in self._changes.items():
            self._show(change_line(task, changes, check_mode=check_mode), color=constants.COLOR_CHANGED)
        for text, hosts in self._messages.items():
            self._show(said_by(hosts, text))
        self._changes, self._messages = {}, {}

    def _show(self, text: str, **options: object) -> None:
        """Print text under its stage. A stage that comes round for another cluster is named again only then."""
        if self._stage and self._headings[-1] != self._stage:
            self._name_the_stage()
        self._display.display(text, **options)

    def _name_the_stage(self) -> None:
        self._headings.append(str(self._stage))
        self._display.display(f"Stage {self._stage}", color=constants.COLOR_HIGHLIGHT)


def _name_of(task: Task) -> str:
    """A task's name, without the role's if that is one of the collection's."""
    return str(task.name if is_in_our_role(task) else task.get_name())
