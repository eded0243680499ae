"""Fits the weights with which search adds its signals."""

from collections.abc import Sequence

import numpy as np

from rag_chat.learning.examples import Example
from rag_chat.retrieval.fusion import WEIGHTS, Candidate

TEMPERATURE = 2.1  # at which the built-in weights give true probabilities
PULL = 0.1  # towards the built-in weights, which came from far more questions
NEWTON_STEPS = 10


def fit_weights(examples: Sequence[Example], candidates: Sequence[Sequence[Candidate]]) -> tuple[float, ...]:
    """A softmax over each question's candidates, so its negatives are the passages that search ranks highest."""
    lists = []
    for example, found in zip(examples, candidates, strict=True):
        holders = np.array([[candidate.passage.id in wanted for candidate in found] for wanted in example.wanted])
        if holders.any():
            rows, bonuses = np.array([c.row for c in found]), np.array([c.bonus for c in found])
            lists.append((rows / TEMPERATURE, bonuses / TEMPERATURE, holders[holders.any(axis=1)]))
    weights = np.array(WEIGHTS)
    for _ in range(NEWTON_STEPS):
        slope, curve = PULL * (weights - WEIGHTS), PULL * np.eye(len(weights))
        for rows, bonuses, holders in lists:
            scores = rows @ weights + bonuses
            shares = np.exp(scores - np.logaddexp.reduce(scores))
            # Any one passage that holds a wanted thing will do, so each counts by its present share among them.
            target = (holders * shares / (holders @ shares)[:, None]).mean(axis=0)
            centred = rows - shares @ rows
            slope += rows.T @ (shares - target)
            curve += centred.T @ (centred * shares[:, None])
        weights -= 0.5 * np.linalg.solve(curve, slope)  # a full step can overshoot
    return tuple(weights.round(3).tolist())
