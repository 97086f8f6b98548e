"""A report's sections on what a simulator's run has learned of each option, and has discovered."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...models.discovery.abstraction import Discovery
from ...models.objects.schemas import schemas_of, signatures
from ...models.registry import Q_LEARNING, RULES
from ...models.rules.described import NamedOutcome, described
from ...models.rules.rulebook import Rulebook
from ...store.arrays import Arrays
from ...store.rundir import RunDir
from ..accounts import Account, accounts, gist, rulebook_of, skill_account
from ..runs import Run
from ..survey import Survey, discoveries_of
from ..wording import counted, first_few, percent
from .calls import call_sections
from .cards import deck_of
from .charts import Chart
from .labels import Labels
from .page import Fold, Section

MOST_RUNS, MOST_LINES = 3, 12
MOST_OUTCOMES, MOST_NAMED = 2, 6  # of a main rule, before it is unfolded; options in a sentence
MOST_IDLE = 10  # options without a rule that stay in the table; more are folded away
HOW_TO_READ = (
    "An option works if it completes an intent and changes or earns something. A condition with ? "
    "is in doubt, and has the chance that it is needed beside it, with that of its rivals. "
    "“Perhaps also” lists less likely ones that held whenever it worked. The outcomes are those of "
    "the rule that most successes fell under, without side effects. Tries are those of training. "
    "A rule's share of them is by weight, as repeats of a failure and the old tries of a learned "
    "option count for less."
)
HOW_TO_READ_SKILLS = (
    "A skill works if it completes an intent, which by default is to change the facts. A name "
    "that is no parameter of the skill is a variable, called by its type and perhaps a number. A "
    "fact defines which object it stands for. A condition with ? is in doubt, and has the "
    "chance that it is needed beside it, with that of its rivals. “Perhaps also” lists less likely "
    "ones that held whenever it worked. Tries are those of training. Beside a rule, repeats of a "
    "failure count for less. Reaching the goal is no effect of a skill, so rules leave out its "
    "reward."
)
SKILLS_IN_USE = "Where the rules allow no call at all, every skill counts as affordable."
PAYMENTS = "A reward comes whenever its condition turns true, whichever option brings that about."
FIRST_TIMES = (
    "Where an intent pays differently the first time in an episode, the state remembers whether it "
    "has been completed."
)
IN_USE = (
    "The last three columns are from the last evaluation: the share of choices at which it was "
    "chosen and was affordable, and of its tries that completed an intent. The reward's own option "
    "has no intent to complete."
)
NO_TRIES = (
    "This run is of an early format, which stored neither rules nor the outcomes of tries. To see "
    "what it has learned, continue it with tapm resume."
)
RELEARNED = (
    "This run is of an earlier format, and did not act by rules. These were learned from its "
    "stored tries, which do not say when an episode ended."
)

DISCOVERIES_NOTE = (
    "Each is named by its place in the observation, and each intent has an option of the same "
    "name. A long name gets a short label; to choose your own, use tapm report --rename OLD NEW. "
    "A feature is of no use if it helps to predict neither rewards nor other intents. It is "
    "superseded if more steps no longer suggest it. Its intents go with it."
)
ORDER = (
    "An arrow leads from an intent to one that needs it: no episode completed the second without "
    "having completed the first. The arrow is dashed if chance could explain that. A dashed "
    "box is an intent that has been retired."
)
UNSURVEYED = (
    "For pictures of the intents, and for what each needs, use tapm report --survey, which "
    "executes the run's domain."
)


def learned_sections(runs: Mapping[str, Run], names: Mapping[str, str] = {}) -> list[Section]:
    """The sections on the discoveries, the options' rules and the rewards, for the first few runs
    with any. `names` has the user's own names for discoveries."""
    sections, shown = [], 0
    for name, run in runs.items():
        stored = RunDir(run.path)
        if shown == MOST_RUNS or not stored.has_policy():
            continue
        policy, suffix, own = stored.policy(), f": {name}" * (len(runs) > 1), []
        labels = Labels.of(discoveries := discoveries_of(stored), names)
        if discoveries:
            own.append(_discovery_section(f"What was discovered{suffix}", stored, labels, shown))
            labels = own[0].labels
        if "schemas" in policy:
            own.append(_skill_section(f"What was learned{suffix}", run, policy, shown))
            own += call_sections(run, policy, suffix)
        elif _has_account(policy):
            book = rulebook_of(policy)
            own.append(_section(f"What was learned{suffix}", run, policy, book, shown, labels))
            if book and (book.payments or book.remembered):
                own.append(_reward_section(f"What is rewarded{suffix}", policy, book))
        sections += [replace(x, labels=labels) for x in own]
        shown += bool(own)
    return sections


def _has_account(policy: Arrays) -> bool:
    """Whether a policy has anything to tell of its options.

    A table's has not, and neither has one with a single option and a single state.
    """
    if "tries/option" not in policy and "learned/works" not in policy:
        return False
    has_states = np.any(policy.get("feature_sizes", 2) > 1)
    return len(policy["option_names"]) > 1 or bool(has_states)


def _option_log(run: Run, policy: Arrays) -> Any:
    """The rows of `options.csv` that are about the policy's planning set."""
    log = run.options
    return log[log["plan_affordances"] == str(policy["set_name"])] if len(log) else log


def _in_use(log: Any, names: Sequence[str]) -> dict[str, list[str]]:
    """The table's columns on how each option fared in the last evaluation."""
    last = {row["option"]: row for row in log.to_dict("records")}
    return {
        column.title(): [_share(last.get(x, {}).get(column, np.nan)) for x in names]
        for column in ("chosen", "affordable", "successful")
    }


def _skill_section(title: str, run: Run, policy: Arrays, number: int) -> Section:
    """A row for each skill of a world of objects."""
    log, names = _option_log(run, policy), policy["option_names"].tolist()
    schemas = schemas_of(policy["schemas"].item())
    skills = signatures(schemas, names)
    told = list(map(skill_account, schemas, skills))
    columns: dict[str, Any] = {
        "Skill": skills,
        "Works where": ["\n".join([x.where, *x.evidence]) for x in told],
        "Outcomes": list(map(_outcomes, told)),
        "Tries": policy["totals/tries"],
    }
    note = HOW_TO_READ_SKILLS
    if len(log):  # a run on a log of tries plays no episodes
        columns, note = columns | _in_use(log, names), f"{note} {IN_USE} {SKILLS_IN_USE}"
    return Section(
        title,
        f"After {int(policy['env_steps']):,} steps. The plan searches by these rules, with each "
        "episode's own objects in place of the variables.",
        _charts(log, number),
        pd.DataFrame(columns),
        note=note,
        row_details={place: x for place, x in enumerate(map(_all_rules, told)) if x},
        folded_rows=_idle_rows(told, "skills"),
    )


def _idle_rows(told: Sequence[Account], what: str) -> Fold[int]:
    """The rows without a rule, if they are so many that they would hide the others."""
    idle = [place for place, x in enumerate(told) if not x.main]
    hidden = idle if MOST_IDLE < len(idle) < len(told) else []
    return Fold(f"{len(hidden)} {what} that have not been seen to work", hidden)


def _section(
    title: str, run: Run, policy: Arrays, book: Rulebook | None, number: int, labels: Labels
) -> Section:
    log, names = _option_log(run, policy), policy["option_names"].tolist()
    in_use = _in_use(log, names)
    after = f"After {int(policy['env_steps']):,} steps."
    charts = _charts(
        log.assign(option=log["option"].map(labels.plain)) if len(log) else log, number
    )
    if book is None:
        table = pd.DataFrame({"Option": names} | in_use)
        return Section(title, f"{after} {NO_TRIES}", charts, table, note=IN_USE)
    told = list(accounts(policy, book))
    columns: dict[str, Any] = {"Option": names}
    columns["Works where"] = ["\n".join([x.where, *x.evidence]) for x in told]
    columns |= {"Truly needs": policy["recipes"]} if "recipes" in policy else {}
    columns |= {"Outcomes": list(map(_outcomes, told)), "Tries": policy["totals/tries"]}
    return Section(
        title,
        f"{after} {_use_of_rules(run, policy, told)}",
        charts,
        pd.DataFrame(columns | in_use),
        note=f"{HOW_TO_READ} {IN_USE}",
        row_details={place: x for place, x in enumerate(map(_all_rules, told)) if x},
        folded_rows=_idle_rows(told, "options"),
    )


def _use_of_rules(run: Run, policy: Arrays, told: Sequence[Account]) -> str:
    """Says whether the plan goes by these rules, and for which options it does not."""
    if "rulebook" not in policy:
        return RELEARNED
    if run.config["planner"] == Q_LEARNING:
        return "The rules only say what is affordable, as Q-learning plans with no model."
    if run.config["model"] != RULES:
        return "The rules only say what is affordable, as the plan goes by another model."
    has_table = "states" in policy
    how = "The plan searches by these rules."
    if has_table:
        how = "The plan goes by each state's own counts, and by these rules where those are few."
    names = policy["option_names"].tolist()
    unreliable = [name for name, x in zip(names, told, strict=True) if not x.is_reliable]
    if not unreliable:
        return how
    whose = "all options" if unreliable == names else first_few(unreliable, MOST_NAMED)
    if has_table:
        return f"{how} The rules of {whose} are not reliable, so there it goes by counts alone."
    return (
        f"{how} Those of {whose} are not reliable, as some features change in no regular way. "
        "The plan goes by them all the same, since too few states recur for counts."
    )


def _reward_section(title: str, policy: Arrays, book: Rulebook) -> Section:
    """The payments, the largest first, and the intents that pay differently the first time."""
    payments = described(book, policy["option_names"].tolist()).payments
    amounts = sorted((-float(f"{x:.3g}"), str(condition)) for condition, x in payments)
    facts = {condition: f"{-amount:+,g}" for amount, condition in amounts}
    names = policy["intent_names"].tolist()
    facts |= {f"the intent {names[x]!r}": "differs the first time" for x in book.remembered}
    text = " ".join([PAYMENTS] * bool(payments) + [FIRST_TIMES] * bool(book.remembered))
    return Section(title, text, facts=facts)


def _outcomes(account: Account) -> str:
    """The main rule's success, and in small print its figures and what else happens."""
    if not account.main:
        return "–"
    first, *rest = gist(account.main)
    lines = [_outcome(first), f"{first.duration:.3g} steps, reward {first.reward:.3g}"]
    if rest:
        lines.append(f"Else: {first_few(list(map(_outcome, rest)), MOST_OUTCOMES - 1)}")
    if account.only_if:
        lines.append(f"In the tries with {', '.join(map(str, account.only_if))}")
    return "\n".join(lines)


def _outcome(outcome: NamedOutcome) -> str:
    return outcome.what + f" ({_share(outcome.chance)})" * (outcome.chance < 1 - 1e-9)


def _all_rules(account: Account) -> Fold[str] | None:
    """The rules in full, with the main one first, unless the option's row says it all."""
    main = account.main
    is_brief = not main or len(gist(main)) == len(main.outcomes) <= MOST_OUTCOMES
    if is_brief and not account.others:
        return None
    rules = [*filter(None, [main]), *account.others]
    return Fold(
        f"{counted(len(rules), 'rule', 'rules')} in full", [x.text(account.weight) for x in rules]
    )


def _share(share: float) -> str:
    return "–" if np.isnan(share) else "<1%" if 0 < share <= 0.005 else percent(share, 0)


def _charts(log: Any, number: int) -> list[Chart]:
    """Charts of the success and the duration of every option that an evaluation chose.

    Only the options that were chosen most in the end are drawn, until the reader asks for others.
    """
    if log.empty:
        return []
    chosen = log[log["chosen"] > 0].sort_values(["env_steps", "chosen"], ascending=False)
    names = tuple(chosen["option"].unique())
    shown = log[log["option"].isin(names)].rename(columns={"option": "series", "env_steps": "x"})
    shown = shown.sort_values("series", key=lambda x: x.map(names.index), kind="stable")
    look: Any = {"order": names, "hidden": names[MOST_LINES:]}
    charts = []
    for column, title, unit in (
        ("successful", "Success of each option", "share of its tries"),
        ("duration", "Duration of each option", "mean steps"),
    ):
        data = shown.rename(columns={column: "y"}).reindex(columns=["series", "x", "y"])
        name = f"option_{column}" + f"_{number + 1}" * (number > 0)
        charts.append(Chart(name, title, "environment steps", unit, data, **look))
    return charts


def _discovery_section(title: str, run: RunDir, labels: Labels, number: int) -> Section:
    """Its labels link to its cards."""
    survey, discoveries = Survey.of(run), discoveries_of(run)
    table = _discovery_table(discoveries, labels)
    if survey is None or (deck := deck_of(discoveries, survey, f"intent-{number}")) is None:
        return Section(title, UNSURVEYED, table=table, note=DISCOVERIES_NOTE, labels=labels)
    text = (
        f"The options of step {survey.env_steps:,} played {len(survey.lengths):,} episodes, some "
        f"by the plan and some at random. {ORDER if deck.graph else ''}"
    )
    if survey.env_steps != run.policy()["env_steps"]:
        text += "\n\nThe run has gone on since. To play them anew, use tapm report --survey."
    cards = {x.name: f"{deck.key}-{place}" for place, x in enumerate(deck.cards)}
    labels = labels.linked(discoveries, cards)
    return Section(title, text, table=table, deck=deck, note=DISCOVERIES_NOTE, labels=labels)


def _discovery_table(discoveries: tuple[Discovery, ...], labels: Labels) -> pd.DataFrame:
    """A row for each discovered feature or intent. Those still in use come first."""
    rows = [
        {
            "Name": x.name + f"\n{x.name}" * (labels[x.name].text != x.name),
            "Kind": "feature" if x.rule.is_feature else "intent",
            "Found at step": x.found,
            "Retired at step": "–" if x.retired is None else f"{x.retired:,}",
            "Why": "–" if x.retired is None else "of no use" if x.useless else "superseded",
        }
        for x in sorted(discoveries, key=lambda x: x.retired is not None)
    ]
    return pd.DataFrame(rows)
