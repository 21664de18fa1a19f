"""The story: Kueue goes in, work queues, and Kueue comes out again."""

from lab.demo.jobs import plain_job, show_when, submission
from lab.demo.terminal import Terminal

_STAGING = ("-l", "staging")
_AN_HOUR = 3600


def tell(terminal: Terminal) -> None:
    terminal.chapter(
        "Roll out",
        "Install Kueue and two queues of 4 CPUs, check them with a few tiny Pods, and switch admission on for the "
        "deployments staging and dev.",
    )
    terminal.playbook("rollout")

    terminal.chapter("Enrol a namespace", "From now on, even a plain Job in team-a waits its turn.")
    team = terminal.write("team-a.json", {"kueue_namespaces": [{"name": "team-a", "role": "runner"}]})
    terminal.playbook("enroll", *_STAGING, "-e", f"@{team}")

    terminal.chapter("Submit more than fits", "Each Job needs 3 of the 4 CPUs. The urgent one is submitted last.")
    _submit(terminal, "long", "medium", _AN_HOUR)
    show_when(terminal, long="running")
    terminal.kubectl("create", "-f", terminal.write("nightly.json", plain_job("nightly", "team-a", 5)))
    _submit(terminal, "routine", "low", 5)
    _submit(terminal, "urgent", "high", 25)
    show_when(terminal, long="running", nightly="waiting", routine="waiting", urgent="waiting")

    terminal.chapter("The guard refuses a burst", "This user has three jobs outstanding, and the limit is three.")
    limit = {"kueue_submission_guard_enabled": True, "kueue_max_outstanding_jobs_per_user": 3}
    _submit(terminal, "another", "low", 5, "-e", f"@{terminal.write('limit.json', limit)}", refused=True)

    terminal.chapter("High priority goes first", "Deleting the long job frees its quota for the best of the rest.")
    terminal.playbook("delete_job", *_STAGING, "-e", "kueue_job_ids=long")
    show_when(terminal, urgent="running or done", routine="waiting")

    terminal.chapter("Roll back", "New work no longer queues. What waits already keeps its place.")
    terminal.playbook("rollback", *_STAGING)
    terminal.kubectl("create", "-f", terminal.write("hotfix.json", plain_job("hotfix", "team-a", 5)))
    show_when(terminal, hotfix="running or done")

    terminal.chapter("The queue drains by itself", "The drain playbook only watches. It cancels nothing.")
    terminal.playbook("drain", *_STAGING)
    show_when(terminal, urgent="done", nightly="done", routine="done")

    terminal.chapter("Take Kueue out", "Roll the other deployment back, remove the finished jobs, and uninstall.")
    terminal.playbook("rollback", "-l", "dev")
    terminal.playbook("delete_job", *_STAGING, "-e", "kueue_job_ids=routine,urgent")
    terminal.playbook("uninstall", *_STAGING, "-e", "kueue_uninstall_confirm=staging")
    print("\nThat is the whole life of Kueue in a cluster. `make lab` gives you one to try things on.")


def _submit(terminal: Terminal, name: str, priority: str, seconds: int, *arguments: str, refused: bool = False) -> None:
    job_file = terminal.write(f"{name}.json", submission(name, priority, seconds))
    terminal.playbook("submit", *_STAGING, "-e", f"kueue_job_file={job_file}", *arguments, refused=refused)
