"""A run's findings, the most important first. They come from its files, so a live run has them."""

from contextlib import suppress

from ...envs.inputs import UsageError
from ...envs.references import is_reference
from ...models.discovery.abstraction import Abstraction
from ...models.rules.rulebook import Rulebook
from ...store.code import changed_code
from ...store.domain import VOCABULARY
from ...store.logs import read_log
from ...store.rundir import CHOICES, RunDir
from ...store.summary import LAST, FinalPolicy, addressed
from . import experience, progress


def findings(run: RunDir, live: bool = False, shown_as: str | None = None) -> list[str]:
    """Empty for a healthy run. A damaged file gives none, and others report the damage.

    Args:
        run: Of any format; an older one has less evidence.
        live: Whether it is still going, so that being on its way is nothing to report.
        shown_as: What commands are to call its directory. Default: its path.
    """
    with suppress(UsageError):
        steps = run.settings()["steps"]
        return [addressed(x, shown_as or str(run.path), steps) for x in _findings(run, live)]
    return []


def _findings(run: RunDir, live: bool) -> list[str]:
    settings, policy = run.settings(), run.policy() if run.has_policy() else {}
    rows = [x for x in _of_first_set(run, "evaluator") if progress.is_number(x["mean_return"])]
    if not rows:  # a log has no returns, and only its evaluator's notes
        return list(map(str, policy.get("notes", ()))) if VOCABULARY in policy else []
    judged = (
        "aliasing",
        "memory",
        "search",
        "loops",
        "notes",
        "domain_notes",
    )  # the evaluator's sentences
    stored = {key: list(map(str, policy.get(key, ()))) for key in judged}
    if not rows[-1]["env_steps"]:  # nothing has been learned, and nobody expects it
        return stored["notes"]
    # One episode has no interval, and so shows no trend.
    telling = [x for x in rows if x.get("episodes") != 1 or x is rows[0] or x is rows[-1]]
    curve = progress.Curve(telling, run.summary().get("limits", {}), "start_from" in settings)
    options = [x for x in _of_first_set(run, "options") if x["env_steps"] == rows[-1]["env_steps"]]
    tried = experience.Tried(policy, {row["option"]: row for row in options})
    # Users can mend what they wrote. Of a built-in domain, only what may be in the way is news.
    # Nobody can mend the options and intents that a run has found for itself.
    is_given = not Abstraction.of(policy).discoveries
    written = is_given and is_reference(settings["env"])
    matters = written or (is_given and not curve.is_solved)
    # An interval shows nothing if it is of one episode, or has missed a rare reward.
    is_blind = policy.get("kind") != CHOICES and 1 in (
        settings["eval_episodes"],
        rows[-1].get("episodes"),
    )
    is_blind |= rows[-1]["success_rate"] is None and tried.may_have_missed_rewards()
    final, handed_over = FinalPolicy.of(policy), []
    trends = [*([] if live else curve.still_improving())] or [*curve.unsolved()]
    if not (final and final.episodes):  # or else fresh episodes have compared the two
        trends += curve.fallen(run.has_policy(best=True))
    has_changed = "rulebook" in policy and Rulebook.of(policy["rulebook"].item()).changes
    may_hide = written and not (curve.is_solved or has_changed)
    if final and final.policy != LAST:
        if not (curve.is_solved or curve.has_improved) or [*curve.fallen(True)]:
            handed_over = [final.sentence()]  # or else it is only a little better
        if final.env_steps:  # what is wrong with the last policy is not wrong with this one
            trends, stored["search"], stored["loops"] = [], [], []
    return [
        *handed_over,
        *progress.diverged(read_log(run, "learner"), settings["learning_rate"]),
        *([] if curve.is_solved else tried.no_reward()),
        *([] if curve.is_solved or curve.has_improved else stored["memory"]),
        *([] if is_blind else trends),
        *((stored["aliasing"] or tried.aliasing()) if may_hide else []),
        *([] if curve.is_solved else stored["domain_notes"]),
        *stored["notes"],
        *([] if curve.is_solved else stored["search"]),
        *stored["loops"],
        *(tried.capped() if matters else []),
        *(tried.hardly_tried() if is_given and not curve.is_solved else []),
        *(tried.never_completed() if matters else []),
        *(tried.constant_features(curve.has_improved) if written else []),
        *curve.unconverged(),
        *changed_code(run),
    ]


def _of_first_set(run: RunDir, log: str) -> list:
    rows = read_log(run, log)
    return [x for x in rows if x.get("plan_affordances") == rows[0].get("plan_affordances")]
