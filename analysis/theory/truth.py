"""What the options of a domain really do: the distributions that intents are held against."""

from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np
from scipy.sparse import csr_matrix

from ...envs import Domain, UsageError
from ...envs.inputs import unknown
from ...models.truth.exact import SMDP, endings, exact_model, exact_model_is_cheap

MAX_STATES = 2_500
MAX_ENDINGS = 10_000_000
MAX_DURATION = 5_000


class Truth:
    """The exact distributions of where and when each option of a domain ends.

    Row s·O + o of each matrix is option o started in s.
    """

    def __init__(self, domain: Domain) -> None:
        if domain.num_states > MAX_STATES or not exact_model_is_cheap(domain):
            raise _too_large(
                domain,
                f"it has {domain.num_states:,} states and {domain.num_options:,} options. The "
                f"limits are {MAX_STATES:,} states, and a million pairs or, with stochastic "
                "dynamics, 20 million for states × states × options",
            )
        if domain.discount == 1:
            raise UsageError("The bounds divide by 1 − γ, so they need a discount below 1.")
        self.domain = domain
        self.horizon = min(domain.max_steps, MAX_DURATION)
        self.joint = self._joint()  # P(whether the episode ends, T, s′); see `decode`
        self.model = exact_model(domain)
        self.best_values = self.model.policy_values(self.model.best_policy())

    def decode(self, column: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Columns of `joint` as (whether the episode ends, duration, final state)."""
        rest, final = np.divmod(column, self.domain.num_states)
        terminal, time = np.divmod(rest, self.horizon)
        return terminal == 1, time + 1, final

    def column(self, duration: np.ndarray | int, final: np.ndarray) -> np.ndarray:
        """The column of `timed` for an ending.

        It is also that of `joint`, if the episode goes on.
        """
        return (duration - 1) * self.domain.num_states + final

    @cached_property
    def timed(self) -> csr_matrix:
        """P(T, s′), whether or not the episode ends."""
        half = self.horizon * self.domain.num_states
        return self.joint[:, :half] + self.joint[:, half:]

    @cached_property
    def arrival_discount(self) -> csr_matrix:
        """Σₜ γᵗ P(t, s′), whether or not the episode ends: the paper's γ_o(s, s′)."""
        return self.over_time(self.timed, self.domain.discount)

    def over_time(self, joint: csr_matrix, discount: float) -> csr_matrix:
        """Σₜ discountᵗ P(t, s′, the episode goes on), from a matrix with the columns of `joint`."""
        entries = joint.tocoo()
        terminal, duration, final = self.decode(entries.col)
        weight = entries.data * discount**duration * ~terminal
        return self.by_state(entries.row, final, weight)

    def by_state(self, row: np.ndarray, final: np.ndarray, value: np.ndarray) -> csr_matrix:
        """The [S·O, S] matrix of these entries; repeated ones add up."""
        count = self.domain.num_states
        return csr_matrix((value, (row, final)), (count * self.domain.num_options, count))

    @cached_property
    def ends_episode(self) -> np.ndarray:
        """[S]: the states that a running episode can enter, but only by ending."""
        dynamics, starts = self.domain.dynamics, self.domain.actor_starts
        possible, terminal = dynamics.probability[starts] > 0, dynamics.terminal[starts]
        arrival, states = dynamics.next_state[starts], np.arange(dynamics.num_states)
        ends, goes_on = arrival[possible & terminal], arrival[possible & ~terminal]
        return np.isin(states, ends) & ~np.isin(states, goes_on)

    @cached_property
    def worst_values(self) -> np.ndarray:
        """[S]: the least that any policy can earn."""
        spiteful = replace(self.model, discounted_reward=-self.model.discounted_reward)
        return self.model.policy_values(spiteful.best_policy())

    @cached_property
    def largest_return(self) -> np.ndarray:
        """[S, O]: the largest |G(τ)| over the trajectories that each pair can produce."""
        return np.maximum(self._best_return(+1), self._best_return(-1)).T

    def estimate(self, rows: np.ndarray, samples: int, rng: np.random.Generator) -> SMDP:
        """The certainty-equivalent model of these rows: known rewards, and sampled endings."""
        frequencies = _multinomial(self.joint, rows, samples, rng) / samples
        discounted = self.over_time(frequencies, self.domain.discount)
        model = self.model
        return SMDP(model.options, discounted, model.discount, model.discounted_reward)

    def _joint(self) -> csr_matrix:
        domain, parts, size = self.domain, [], 0
        count, half = domain.num_states, self.horizon * domain.num_states
        for time, ending, _ in endings(domain, np.arange(domain.num_options)):
            size += ending.nnz
            if size > MAX_ENDINGS or time > MAX_DURATION:
                raise _too_large(
                    domain,
                    f"after {time:,} steps its options still run, and have ended in {size:,} ways. "
                    f"The limits are {MAX_DURATION:,} steps and {MAX_ENDINGS:,} ways",
                )
            entries = ending.tocoo()
            terminal, final = np.divmod(entries.col, count)
            parts.append((entries.data, entries.row, terminal * half + self.column(time, final)))
        chance, row, column = map(np.concatenate, zip(*parts, strict=True))
        return csr_matrix((chance, (row, column)), (count * domain.num_options, 2 * half))

    def _best_return(self, sign: int) -> np.ndarray:
        """[O, S]: the largest sign·G(τ), by dynamic programming over the steps left."""
        domain = self.domain
        outcome, probability, stops = domain.chains(range(domain.num_options))
        reward = np.where(probability > 0, sign * domain.dynamics.reward.take(outcome), -np.inf)
        first_row = np.arange(domain.num_options)[:, None, None] * domain.num_states
        successor, weight = first_row + domain.dynamics.next_state.take(outcome), ~stops
        best = np.zeros(outcome.shape[:2])
        for _ in range(self.horizon):
            previous, best = best, (reward + domain.discount * weight * best.take(successor)).max(2)
            if np.array_equal(best, previous):
                break
        return best


truth_of = lru_cache(maxsize=2)(Truth)


def true_endings(domain: Domain, state: int, option: str) -> dict[tuple[int, int], float]:
    """The exact probability of each (final state, duration) of an option.

    Args:
        domain: One with a table.
        state: Where the option starts.
        option: Its name.
    """
    if option not in domain.option_names:
        raise unknown("option", option, domain.option_names)
    if not 0 <= state < domain.num_states:
        raise UsageError(f"States are 0 to {domain.num_states - 1}, not {state}.")
    truth = truth_of(domain)
    row = truth.timed[state * domain.num_options + domain.option_names.index(option)]
    _, duration, final = truth.decode(row.indices)
    return {(int(s), int(t)): float(p) for s, t, p in zip(final, duration, row.data, strict=True)}


def _multinomial(
    chances: csr_matrix, rows: np.ndarray, samples: int, rng: np.random.Generator
) -> csr_matrix:
    """The counts of `samples` draws from each of `rows`. Any number of draws costs the same."""
    widths, parts = np.diff(chances.indptr)[rows], []
    for width in np.unique(widths):
        alike = rows[widths == width]
        entries = chances.indptr[alike, None] + np.arange(width)
        chance = chances.data[entries]
        counts = rng.multinomial(samples, chance / chance.sum(axis=1, keepdims=True))
        drawn = counts.nonzero()
        parts.append((counts[drawn], alike[drawn[0]], chances.indices[entries[drawn]]))
    count, row, column = map(np.concatenate, zip(*parts, strict=True))
    return csr_matrix((count, (row, column)), chances.shape)


def _too_large(domain: Domain, cause: str) -> UsageError:
    return UsageError(
        f"{domain.name} is too large for exact option models: {cause}. Use a smaller version of "
        "the domain, with fewer states, fewer options or a lower max_steps."
    )
