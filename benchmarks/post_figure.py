"""Draws the README's picture from a run of `examples/post.py`: post_figure.py RUN PICTURE.png"""

import sys
import textwrap

import matplotlib.pyplot as plt
import numpy as np

from tapm.agents import load_model, load_policy
from tapm.envs import make_domain
from tapm.store.rundir import RunDir

BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#9AA5B1"


def ring_of(facts: set[tuple[str, ...]]) -> dict[str, float]:
    """Each town's angle, with the van's at the top."""
    towns = [next(x[1] for x in facts if x[0] == "here")]
    while onward := sorted(
        x[2] for x in facts if x[:2] == ("road", towns[-1]) and x[2] not in towns
    ):
        towns.append(onward[0])
    return {town: 2 * np.pi * n / len(towns) for n, town in enumerate(towns)}


def draw(axes: plt.Axes, run: str, title: str, **size: int) -> None:
    """An episode in a world of this size. The van's way winds inward as time goes by."""
    world = make_domain(RunDir.open(run).settings()["env"], **size)
    env, policy = world.make_env(), load_policy(run, seed=0, env=world)
    (observation, info), way, verbs, over = env.reset(seed=0), [0.0], [], False
    angle = ring_of(info["facts"])
    while not over:
        observation, _, *ends, info = env.step(policy.act(observation, info))
        way.append(angle[next(x[1] for x in info["facts"] if x[0] == "here")])
        verbs.append(str(policy.option).partition("(")[0])
        over = any(ends)
    assert info["goal"] <= info["facts"]
    turned, radius = np.unwrap(way), np.linspace(0.9, 0.35, len(way))
    fine = np.linspace(0, len(way) - 1, 20 * len(way))
    axes.plot(np.linspace(0, 2 * np.pi, 200), np.ones(200), color=GREY, lw=1)
    axes.scatter(list(angle.values()), np.ones(len(angle)), 30, "#323F4B", zorder=3, label="town")
    smooth = (np.interp(fine, np.arange(len(way)), x) for x in (turned, radius))
    axes.plot(*smooth, color=GREY, lw=1.5, label="the van's way")
    for verb, marker, colour in (("load", "^", BLUE), ("unload", "v", ORANGE)):
        at = np.flatnonzero(np.array(verbs) == verb) + 1
        axes.scatter(turned[at], radius[at], 36, colour, marker=marker, zorder=3, label=verb)
    axes.set(ylim=(0, 1.06), theta_offset=np.pi / 2, theta_direction=-1)
    axes.set_title(title.format(calls=len(verbs), **size), fontsize=11)
    axes.set_axis_off()


def main(run: str, picture: str) -> None:
    figure = plt.figure(figsize=(10, 4))
    figure.subplots_adjust(left=0.01, right=0.99, top=0.82, bottom=0.1, wspace=0.12)
    small, rules, large = (figure.add_subplot(1, 3, n, polar=n != 2) for n in (1, 2, 3))
    draw(small, run, "It learns among\n{towns} towns and {parcels} parcels", towns=4, parcels=2)
    title = "and delivers {parcels} parcels among\n{towns} towns, in {calls} calls"
    draw(large, run, title, towns=30, parcels=20)
    lines = []
    for rule in load_model(run).rules:
        outcome = next(x for x in rule.outcomes if x.completes)
        where = textwrap.fill(rule.where, 32, subsequent_indent=" " * 5)
        lines.append(f"{rule.option}\n  if {where}\n  {outcome.chance:.0%}: {outcome.what}")
    rules.text(0.08, 0.5, "\n\n".join(lines), family="monospace", fontsize=9.5, va="center")
    rules.set_title("where each skill works,\nand what it does there,", fontsize=11, y=1.05)
    rules.set_axis_off()
    figure.legend(*large.get_legend_handles_labels(), loc="lower center", ncols=4, frameon=False)
    figure.savefig(picture, dpi=130)


if __name__ == "__main__":
    main(*sys.argv[1:])
