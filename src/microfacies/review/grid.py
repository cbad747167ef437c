"""The grid's groups of look-alikes, the specimens most like one, and its thumbnails."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from starlette.responses import Response

from microfacies.embedding.neighbours import Neighbours
from microfacies.review.labelling import Labelling
from microfacies.review.session import Session
from microfacies.review.web import Routes, pick, send_jpeg

_TYPICAL_SIZE = 6
#: The other groups average this size or, in a large collection, more. Each odd one costs a click.
_LEAST_SIZE = 3
_THUMBNAIL_SIDE = 320
#: At about 20 kB each.
_MOST_THUMBNAILS = 2000


@dataclass(frozen=True)
class Group:
    title: str
    numbers: list[int]
    #: Whether it is offered before the model's doubt chooses among the rest.
    is_first: bool = False


def group_look_alikes(neighbours: Neighbours, class_count: int) -> list[Group]:
    """The most typical specimens of one broad cluster a class, then the others in small clusters.

    A broad cluster is mixed at its edge, but its middle is nearly always of one class. So a few
    keys teach the model every class.
    """
    everyone = range(len(neighbours.points))
    typical = [each[:_TYPICAL_SIZE] for each in neighbours.cluster(everyone, max(2, class_count))]
    others = sorted(set(everyone).difference(*typical))
    size = max(_LEAST_SIZE, math.sqrt(len(everyone)) / 3)
    small = neighbours.cluster(others, max(1, int(len(others) / size)))
    return [
        *(Group(f"Typical {at} of {len(typical)}", g, True) for at, g in enumerate(typical, 1)),
        *(Group("Look-alikes", members) for members in small),
    ]


def group_by_answer(session: Session) -> list[Group]:
    """By the label or else the model's class, with the doubtful apart, in the queue's order."""
    groups: defaultdict[str, list[int]] = defaultdict(list)
    advice, labels = session.advice, session.list_labels()
    for number in advice.order:
        guess = advice.guesses[number] or {}
        if guess["disagrees"]:
            title = "Disputed"
        elif label := labels.get(number):
            title = f"Labelled {label}"
        elif guess["status"] in ("accepted", "review") and guess["predicted"]:
            title = f"{guess['predicted']}{', doubtful' * (guess['status'] == 'review')}"
        else:
            title = "No answer"
        groups[title].append(number)
    return [Group(title, numbers) for title, numbers in groups.items()]


def sort_by_answer(session: Session, number: int) -> list[int]:
    """The other specimens, those whose two likeliest classes have most nearly its shares first."""
    columns = {name: at for at, name in enumerate(session.list_classes())}
    shares = np.zeros((len(session.cards), len(columns)))
    for row, guess in zip(shares, session.advice.guesses, strict=True):
        for name, share in (
            [(guess["predicted"], guess["confidence"]), guess["second"]] if guess else ()
        ):
            if name in columns:
                row[columns[name]] = share
    order = np.argsort(np.linalg.norm(shares - shares[number], axis=1), kind="stable")
    return [int(other) for other in order if other != number]


def add_grid(routes: Routes, session: Session) -> None:
    """Only labelling has the specimens' vectors. Results go by the model's answers instead."""
    neighbours, readable = (
        session.get_neighbours() if isinstance(session, Labelling) else (None, [])
    )

    @lru_cache(1)
    def find_look_alikes(neighbours: Neighbours, class_count: int) -> list[Group]:
        groups = group_look_alikes(neighbours, class_count)
        unread = sorted(set(session.numbers.values()).difference(readable))
        return [
            *(Group(g.title, [readable[at] for at in g.numbers], g.is_first) for g in groups),
            Group("Unreadable", unread),
        ]

    @routes.add("/api/groups")
    def list_groups() -> list[Group]:
        if neighbours is None:
            return group_by_answer(session)
        return find_look_alikes(neighbours, len(session.list_classes()))

    @routes.add("/api/alike/{number}")
    def list_alike(number: int) -> list[int]:
        pick(session.cards, number)
        if neighbours is None:
            return sort_by_answer(session, number)
        if number not in readable:
            return []
        nearest = neighbours.find_nearest(readable.index(number), range(len(readable)))
        return [readable[at] for at in nearest]

    @routes.add("/thumbnails/{number}/{view}")
    @lru_cache(_MOST_THUMBNAILS)
    def draw_thumbnail(number: int, view: int) -> Response:
        row = pick(pick(session.cards, number).views, view)
        return send_jpeg(session.draw(row, _THUMBNAIL_SIDE), 85)
