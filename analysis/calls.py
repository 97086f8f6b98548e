"""An episode in a world of objects as text: its goal, and each call with the facts it changes."""

from collections.abc import Iterable, Iterator

from rich.text import Text

from ..envs.simulators.objects import unmet
from .episodes import Moment, RenderedMoment, goal_in_words
from .wording import printable

CALL_COLUMNS = 26
MOST_CHANGES = 16  # on one line
STYLES = {"+": "green", "−": "red"}  # of a change, by its first character


def call_lines(scenes: Iterable[RenderedMoment]) -> Iterator[tuple[Moment, Text]]:
    """The lines that tell some episodes, each with the moment at which it is known.

    Steps of one call that change nothing share a line with the step that follows them. So a skill
    that lasts long takes one line, and so does a call that is tried until it works.
    """
    first, waiting = 1, None  # the line's first step, and its last so far if nothing has changed
    for scene in scenes:
        moment = scene.moment
        if not moment.steps:
            first = 1
            yield moment, _heading(scene)
            continue
        if waiting and waiting.moment.option != moment.option:
            yield waiting.moment, _line(first, waiting)
            first = moment.steps
        waiting = None if scene.changes or moment.outcome else scene
        if not waiting:
            yield moment, _line(first, scene) + _ending(scene)
            first = moment.steps + 1


def _heading(scene: RenderedMoment) -> Text:
    state = scene.state
    assert state is not None
    heading = Text.assemble(
        (f"episode {scene.moment.episode}", "bold"),
        f": {len(state.objects):,} objects, {len(state.facts):,} facts",
    )
    return heading.append(f"\n{printable(goal_in_words(state) or 'no goal')}")


def _line(first: int, scene: RenderedMoment) -> Text:
    last, changes, state = scene.moment.steps, scene.changes, scene.state
    line = Text.assemble((f"{f'{first}–' * (first < last) + str(last):>7}  ", "dim"))
    line.append(f"{printable(scene.moment.option):{CALL_COLUMNS}}", "bold")
    for change in changes[:MOST_CHANGES]:
        line.append(f"  {printable(change)}", STYLES.get(change[0], "cyan"))
    if (more := len(changes) - MOST_CHANGES) > 0:
        line.append(f"  and {more:,} more")
    if not changes:
        line.append("  nothing changes", "dim")
    elif state is not None and state.goal:
        met = len(state.goal) - len(unmet(state.goal, state.facts))
        line.append(f"  (goal {met}/{len(state.goal)})", "dim")
    return line


def _ending(scene: RenderedMoment) -> Text:
    if not scene.moment.outcome or scene.state is None:
        return Text()
    left = printable(goal_in_words(scene.state, only_unmet=True))
    return Text.assemble("\n", (scene.moment.caption(), "bold"), f"\n{left}" * bool(left), "\n")
