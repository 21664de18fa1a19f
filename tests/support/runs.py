"""The outcome of an ansible-playbook run, read from its ordinary output."""

import json
import re
from dataclasses import dataclass

# What Ansible may print of a result besides its message: the host, the verdict and a few flags.
_MOST_BESIDE_A_MESSAGE = 200


@dataclass(frozen=True)
class Run:
    code: int
    output: str

    @property
    def stats(self):
        """What the playbook published with set_stats."""
        published = re.search(r"^\s*RUN: (\{.*\})$", self.output, re.MULTILINE)
        return json.loads(published[1]) if published else {}

    @property
    def changed(self):
        return sum(map(int, re.findall(r" changed=(\d+) ", self.output)))

    @property
    def failures(self):
        """The message of each task that failed."""
        results = re.findall(r"^fatal: \[.*?\]: FAILED! => (\{.*\})$", self.output, re.MULTILINE)
        return [json.loads(result).get("msg") for result in results]

    @property
    def walls(self):
        """Each result that was printed as JSON, and is more than a message or the lines of a report."""
        walls = []
        for start in re.finditer(r"^\w+: \[.*? => (?=\{)", self.output, re.MULTILINE):
            result, _ = json.JSONDecoder().raw_decode(self.output, start.end())
            message = result.get("msg")
            if all(isinstance(line, str) for line in (message if isinstance(message, list) else [message])):
                del result["msg"]
            if len(rest := start[0] + json.dumps(result)) > _MOST_BESIDE_A_MESSAGE:
                walls.append(rest)
        return walls

    @property
    def is_verbose(self):
        return bool(re.search(r"^(Using .* as config file|No config file found)", self.output, re.MULTILINE))

    def succeeded(self):
        assert self.code == 0, self.output
        return self

    def failed_with(self, *words):
        """Fail unless the run failed with a message that has all the words, and without a traceback."""
        assert self.code != 0, self.output
        assert "Traceback" not in self.output, self.output
        assert any(all(word in message for word in words) for message in self.failures), self.output
        return self
