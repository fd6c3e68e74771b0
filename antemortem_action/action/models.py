"""The model that a job may ask, or why it may ask none."""

from contextlib import suppress

from antemortem_action.action.job import Job
from antemortem_action.errors import SetupError
from antemortem_action.keyless import Keyless
from antemortem_action.ports import Model

# Masking a placeholder such as "ollama" would shred the log, and the runner drops outputs that hold a masked value.
_SHORTEST_SECRET = 12

_NOT_STORED = Keyless(
    "No earlier job has stored all of this plan's answers.",
    "See why the job that analyses it failed or did not run, and re-run that. It needs `checks: write`, and the same "
    "`documents`, `premortem`, `critic` and `check-name` as this job.",
)


def model_for(job: Job) -> Model:
    stored_only = job.inputs.mode == "merge"
    if not (advice := restricted_advice(job)):
        return _NOT_STORED if stored_only else _connect(job)
    # A model's settings can come from secrets too, and those are empty here.
    with suppress(SetupError):
        if not stored_only and (model := _connect(job)).available:
            return model
    return Keyless("This run has no key, and no stored answers fit this plan as it is now.", advice)


def restricted_advice(job: Job) -> str | None:
    if not (job.target and job.target.restricted and job.target.pull):
        return None
    return (
        "Runs for forks and Dependabot get none of the repository's secrets. A maintainer starts this Action by hand "
        f"(workflow_dispatch) with `pull-request: {job.target.pull.number}`, and then re-runs this job."
    )


def _connect(job: Job) -> Model:
    from antemortem_action import llm

    inputs = job.inputs
    choice = llm.ModelChoice(
        inputs.provider, inputs.model, inputs.base_url, inputs.api_key, inputs.max_tokens, inputs.effort
    )
    job.log.mask(secret for secret in llm.secrets(choice, job.env) if len(secret) >= _SHORTEST_SECRET)
    return llm.connect(choice, job.env)
