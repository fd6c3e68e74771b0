"""Where an agent is to save a plan that is in no file yet."""

import re
from itertools import count

from antemortem_action.cli.project import Project
from antemortem_action.plan.places import is_plan_path
from antemortem_action.policy.secrets import why_private


def how_to_save(project: Project, plan: str) -> str:
    """For the agent: what to do so that the gate holds the code to this plan."""
    if not (path := _place(project, plan)):
        return "Tell the user that the gate cannot check the code: `documents` has no place that git tracks."
    return (
        f"Before you write code, save the plan as `{project.tree.root / path}`, word for word, with its guards. If it "
        "replaces a plan that you saved for this work, write over that one instead. Commit it together with the code: "
        "the gate checks that the code keeps each guard."
    )


def _place(project: Project, plan: str) -> str | None:
    """A free path, named after the title, in the first of the policy's places that git does not ignore."""
    title = re.search(r"^#+ (.*)", plan, re.MULTILINE)
    name = "-".join(re.findall(r"[^\W_]+", title[1].lower() if title else "")[:8])[:50] or "plan"
    tree, policy = project.tree, project.policy
    for pattern in policy.documents:
        form = re.sub(r"^\.?/|\*\*/", "", pattern).replace("**", "*.md")
        if form.endswith(("*/", "/*")):
            form = form.rstrip("/") + "/plan.md"
        elif "." not in form.rpartition("/")[2][1:]:
            form = form.rstrip("/") + "/*.md"
        if "*" not in form or re.search(r"[!?[]", form):
            continue
        paths = (form.replace("*", f"{name}-{number}" if number > 1 else name) for number in count(1))
        path = next(path for path in paths if not (tree.root / path).exists())
        ignored = tree.in_git and tree.git.maybe("check-ignore", "--", path)
        if is_plan_path(policy)(path) and not (ignored or why_private(path, policy)):
            return path
    return None
