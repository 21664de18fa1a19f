"""An Inspect evaluation of one sample, which runs a command in its sandbox. It runs in the runner's container."""

import asyncio
import os
from pathlib import Path

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import includes
from inspect_ai.solver import Generate, Solver, TaskState, generate, solver
from inspect_ai.util import sandbox


def ask_the_sandbox() -> Solver:
    async def solve(state: TaskState, _generate: Generate) -> TaskState:
        said = await sandbox().exec(["echo", "42"])
        print("The sandbox says", said.stdout.strip(), flush=True)
        await asyncio.sleep(int(os.environ["LINGER_SECONDS"]))
        state.output.completion += said.stdout
        return state

    return solve


reply = ModelOutput.from_content("mockllm/model", "The answer is ")
reply.usage = ModelUsage()  # Or the mock would download a tokenizer to count with.
task = Task(
    dataset=[Sample("What does the sandbox say?", target="42")],
    solver=[generate(), solver(ask_the_sandbox)()],
    scorer=includes(),
    sandbox=("k8s", str(Path(__file__).with_name("values.yaml"))),
)
(log,) = eval(task, model=get_model("mockllm/model", custom_outputs=[reply]), display="none", log_dir="/tmp/logs")
if log.status != "success":
    raise SystemExit(log.error.message if log.error else log.status)
print("accuracy", log.results.scores[0].metrics["accuracy"].value)
