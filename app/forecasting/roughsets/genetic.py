"""The genetic search for a rough-set reduct of Kong et al. (2012)."""

import numpy as np

from app.forecasting.history import Flags, Floats
from app.forecasting.roughsets.decision_table import DecisionTable

# Each rate runs from a floor, for the fittest individual, to a ceiling, for any at or below the mean fitness.
CROSSOVER_RATES = (0.5, 1.0)
# Counted in bits for each child, so that the search behaves alike on narrow and wide tables.
MUTATION_RATES = (1.0, 3.0)


def genetic_reduct(
    table: DecisionTable, *, population: int = 60, generations: int = 300, patience: int = 40, seed: int = 0
) -> Flags:
    """The attributes P, as a mask, with the highest fitness 1 − |P|/|C| + γ(P, D) that the search meets.

    It stops after `patience` generations without a gain, or after `generations` in all. The mask is empty when no
    attribute pays for itself, as with a constant decision.
    """
    rng = np.random.default_rng(seed)
    # Reducts are short, so even a table of a thousand attributes must start with some short individuals.
    densities = np.geomspace(0.5 / table.attributes, 0.5, population)
    individuals = rng.random((population, table.attributes)) < densities[:, None]
    fitness = _fitness(table, individuals)
    stalled = 0
    for _ in range(generations):
        elite, best_fitness = individuals[fitness.argmax()], fitness.max()
        individuals = _breed(individuals, fitness, rng)
        individuals[0] = elite
        fitness = _fitness(table, individuals)
        stalled = 0 if fitness.max() > best_fitness else stalled + 1
        if stalled == patience:
            break
    fittest: Flags = individuals[fitness.argmax()]
    return fittest


def adaptive_rates(fitness: Floats, population_fitness: Floats, floor: float, ceiling: float) -> Floats:
    """The rule of Srinivas and Patnaik (1994): ceiling × (f_max − f) / (f_max − f_mean), kept within the limits."""
    best = population_fitness.max()
    margin = max(best - population_fitness.mean(), 1e-12)
    rates: Floats = np.clip(ceiling * (best - fitness) / margin, floor, ceiling)
    return rates


def _fitness(table: DecisionTable, individuals: Flags) -> Floats:
    # Full dependency is the paper's constraint, so it wins a tie with brevity.
    fitness: Floats = 1 - individuals.mean(axis=1) + table.dependency(individuals) * (1 + 1e-9)
    return fitness


def _breed(individuals: Flags, fitness: Floats, rng: np.random.Generator) -> Flags:
    size, attributes = individuals.shape
    # Tournaments, since one attribute moves the fitness too little for a roulette wheel to notice.
    first, second = rng.integers(size, size=(2, 2, size))
    mothers, fathers = np.where(fitness[first] >= fitness[second], first, second)

    fitter_parent = np.maximum(fitness[mothers], fitness[fathers])
    crosses = rng.random(size) < adaptive_rates(fitter_parent, fitness, *CROSSOVER_RATES)
    from_father = crosses[:, None] & (np.arange(attributes) >= rng.integers(attributes, size=(size, 1)))
    children = np.where(from_father, individuals[fathers], individuals[mothers])

    flip_chance = np.minimum(adaptive_rates(fitness[mothers], fitness, *MUTATION_RATES) / attributes, 0.5)
    mutated: Flags = children ^ (rng.random(children.shape) < flip_chance[:, None])
    return mutated
