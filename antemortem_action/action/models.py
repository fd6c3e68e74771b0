"""The model that a job may ask, or why it may ask none."""

from contextlib import suppress

from antemortem_action.action.grants import override_of
from antemortem_action.action.job import ChangeContext, Job
from antemortem_action.errors import SetupError
from antemortem_action.github.event import DEPENDABOT
from antemortem_action.keyless import Keyless
from antemortem_action.ports import Model

# Masking a placeholder such as "ollama" would shred the log, and the runner drops outputs that hold a masked value.
_SHORTEST_SECRET = 12

_NOT_STORED = Keyless(
    "No earlier job has stored all of this plan's answers.",
    "See why the job that analyses it failed or did not run, and re-run that. It needs `checks: write`, and the same "
    "`documents`, `premortem`, `critic` and `check-name` as this job.",
)


def model_for(job: Job, context: ChangeContext) -> Model:
    if excused := _not_worth_asking(job, context):
        return excused
    stored_only = job.inputs.mode == "merge"
    if not (advice := restricted_advice(job)):
        return _NOT_STORED if stored_only else _connect(job)
    # A model's settings can come from secrets too, and those are empty here.
    with suppress(SetupError):
        if not stored_only and (model := _connect(job)).available:
            return model
    return Keyless("This run has no key, and no stored answers fit the change as it is now.", advice)


def restricted_advice(job: Job) -> str | None:
    if not (job.target and job.target.restricted and job.target.pull):
        return None
    cause = "A fork's run gets none of the repository's secrets."
    if job.env.get("GITHUB_ACTOR") == DEPENDABOT:
        cause = "Dependabot's runs get only Dependabot secrets, so store the key as one too, under the same name."
    return (
        f"{cause} To evaluate this head, a maintainer comments `/antemortem run`; or dispatches the workflow with "
        f"`pull-request: {job.target.pull.number}`, and then re-runs this job or closes and reopens the pull request."
    )


def _not_worth_asking(job: Job, context: ChangeContext) -> Keyless | None:
    """Stored answers are still used in these cases."""
    # Waiting for a provider that is down would hold up the very run that the override is for.
    if context.pull and override_of(job, context.pull, context.policy):
        return Keyless("No model is asked about a head with an override.", "Delete that comment to have it evaluated.")
    if not context.target.pull:
        return None
    pull = job.as_it_is_now(context.client, context.target.pull)
    if pull.closed:
        return Keyless("The pull request is closed, so no model is asked.", "Reopen it to have it evaluated.")
    asked_for = "pull_request" not in job.payload
    if pull.draft and not context.policy.drafts and not asked_for:
        return Keyless(
            "The pull request is a draft, and policy has `drafts = false`. Until it is examined, the check stays red.",
            "Mark it ready for review, and re-run this job if that starts none. Or comment `/antemortem run`.",
        )
    return None


def _connect(job: Job) -> Model:
    from antemortem_action import llm

    inputs = job.inputs
    choice = llm.ModelChoice(
        inputs.provider, inputs.model, inputs.base_url, inputs.api_key, inputs.max_tokens, inputs.effort, inputs.headers
    )
    job.log.mask(secret for secret in llm.secrets(choice, job.env) if len(secret) >= _SHORTEST_SECRET)
    return llm.connect(choice, job.env)
