"""Choosing a class's most suspect pieces, with few runs of the model."""

from __future__ import annotations

import numpy as np

import sketchexplain as sx
from sketchexplain_plugins.audit.repeats import STAMP_VARIETY, Repeats

# Each round pastes the best pieces of the round before on more sketches: (sketches, pieces that go on).
_ROUNDS = ((2, 20), (6, 6), (16, 6))
_MOST_STAMPS = 24
_SURE = 3.0  # a lead in log-probability past which a sketch counts as wholly turned
_WORTH_CONFIRMING, _STAMP_WORTH_CONFIRMING = 0.2, 0.08  # shares of the searched sketches turned
_NO_STAMP = -1


def suspects(job: sx.AuditJob, number: int, repeats: Repeats, hosts: sx.AuditSample, ordinary: int) -> list[int]:
    """The pieces that turn enough `hosts` into the class to be worth confirming: stamps first, the strongest first.

    Beside the stamps, it tries `ordinary` other small pieces.
    """
    pieces, families = _candidates(repeats, ordinary, job.rng(number, 1))
    marks = {piece: repeats.mark(piece) for piece in pieces.tolist()}
    # A mark may turn some classes and not others, so the first few hosts are all of different ones.
    waiting = list(hosts.sketches[np.argsort(_earlier_alike(hosts.labels), kind="stable")])
    leads = np.zeros((len(pieces), 0))
    for round_number, (host_count, going_on) in enumerate(_ROUNDS):
        new_hosts, waiting = waiting[:host_count], waiting[host_count:]
        if not (new_hosts and len(pieces)):
            break
        scores = job.log_probabilities([marks[piece].pasted_on(host) for piece in pieces for host in new_hosts])
        lead = scores[:, number] - np.delete(scores, number, axis=1).max(1)
        leads = np.column_stack([leads, np.nan_to_num(lead, nan=-_SURE).reshape(len(pieces), -1)])
        kept = _best(leads, families, going_on, must_have_turned=round_number > 0)
        pieces, families, leads = pieces[kept], families[kept], leads[kept]
    needed = np.where(families == _NO_STAMP, _WORTH_CONFIRMING, _STAMP_WORTH_CONFIRMING)
    return pieces[(leads > 0).sum(1) >= needed * leads.shape[1]].tolist()


def _candidates(repeats: Repeats, ordinary: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Pieces to try, and a number for each that is shared by the copies of one stamp.

    They are the most exact stamps, some others, and small pieces at random, the more repeated the likelier.
    """
    stamps, half = repeats.stamps(), _MOST_STAMPS // 2
    pieces = [*stamps[:half], *rng.permutation(stamps[half:])[:half]]
    families = np.full(len(pieces), _NO_STAMP)
    for place, piece in enumerate(pieces):
        if families[place] == _NO_STAMP:
            is_copy = repeats.strokes_like(piece)[repeats.own.start[pieces]]
            families[is_copy & (families == _NO_STAMP)] = place
    weights = repeats.is_small / repeats.own.length / repeats.variety.clip(STAMP_VARIETY, 1)
    weights[stamps] = 0
    if count := min(ordinary, int(np.count_nonzero(weights))):
        pieces += rng.choice(len(weights), count, replace=False, p=weights / weights.sum()).tolist()
    return np.array(pieces, int), np.append(families, np.full(count, _NO_STAMP))


def _best(leads: np.ndarray, families: np.ndarray, count: int, must_have_turned: bool) -> np.ndarray:
    """The `count` pieces that go on, from their `leads` [pieces, hosts] over the best other class.

    Half of the places are kept for stamps, of as many families as possible. Otherwise a class's strongest honest part,
    in its many copies, could crowd out a weaker stamp.
    """
    ranked = np.argsort(-leads.clip(max=_SURE).mean(1), kind="stable")
    stamps, others = ranked[families[ranked] != _NO_STAMP], ranked[families[ranked] == _NO_STAMP]
    stamps = stamps[np.argsort(_earlier_alike(families[stamps]), kind="stable")]
    if must_have_turned:
        others = others[(leads[others] > 0).any(1)]
    return np.concatenate([stamps[: count // 2], others])[:count]


def _earlier_alike(values: np.ndarray) -> np.ndarray:
    """For each value, how many equal ones come before it."""
    return np.tril(values[:, None] == values, -1).sum(1)
