"""A crafting world as a table: eight skills, each of which works only after the one before."""

import numpy as np
from scipy.sparse import csr_array

from tapm.envs import Intent, from_arrays

SKILLS = 8


def crafting(places=11, trinkets=4, useless=24, chance=1.0, trinkets_count=False, walks=False):
    """A state is (skills done, place, trinkets held). An action that works ends at its own place.

    The first actions are the skills, the next pick up trinkets of no use, and the rest do nothing.
    """
    shape = SKILLS + 1, places, 2**trinkets
    done, place, held = (x.ravel() for x in np.indices(shape))
    states, over = np.arange(len(done)), done == SKILLS

    def leading_to(*parts):
        final = np.where(over, states, np.ravel_multi_index(parts, shape))
        return csr_array((np.ones(len(states)), (states, final)), shape=(len(states),) * 2)

    transitions = []
    for action in range(SKILLS + trinkets + useless):
        bit = 1 << action - SKILLS if SKILLS <= action < SKILLS + trinkets else 0
        goes = walks | (done == action) | (held | bit != held)
        there = np.where(goes, action % places, place)
        worked = leading_to(done + ((done == action) & ~over), there, held | bit)
        transitions.append(chance * worked + (1 - chance) * leading_to(done, there, held))

    def made(skill):
        return Intent(lambda before, option, after: done[before] == skill < done[after])

    intents = {f"item_{skill}": made(skill) for skill in range(SKILLS)}
    if trinkets_count:
        intents["trinket"] = Intent(lambda before, option, after: held[before] != held[after])
    return from_arrays(transitions, -1.0 * ~over, starts=0, intents=intents, success=over)
