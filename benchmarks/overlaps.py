"""How many pairs, overlaps and copies are found from the pixels, how many wrongly, and how fast.

    python benchmarks/overlaps.py [VIEWS...]

It needs `pre-salt`, `minerals`, `sycamore` and `gulf`. The search is given no names, and the views
in a shuffled order. Collections are filled up to each number of VIEWS with warped fields.
"""

import sys
import time
from collections import Counter
from itertools import cycle, islice

import cv2
import numpy as np
import pandas as pd
from measuring import sycamore

from microfacies.catalog.specimen import Source
from microfacies.embedding.groups import Identity, find_likeness
from microfacies.embedding.overlaps import find_components
from microfacies.views.fingerprint import take_fingerprint, thin_fingerprint
from microfacies.views.reading import read_views
from microfacies.views.view import Recipe, View

RNG = np.random.default_rng(0)


def read(path):
    return next(read_views(Source(path.name, path), Recipe("thin-section", 512 * 512)))


def view_of(pixels, mask=None):
    return View(np.ascontiguousarray(pixels), (0, 0, *pixels.shape[1::-1]), mask=mask)


def cut(view, where):
    return view_of(view.pixels[where], None if view.mask is None else view.mask[where])


def mirrored(view):
    """No overlap is sought in a mirror image, so one field can serve twice in a collection."""
    return cut(view, np.s_[:, ::-1])


def moved(one, other):
    """As if the stage had moved by a tenth of the field, both down and across."""
    ends = [RNG.permutation([np.s_[n // 10 :], np.s_[: -(n // 10)]]) for n in one.pixels.shape[:2]]
    return [cut(view, tuple(where)) for view, *where in zip((one, other), *ends, strict=True)]


def saved(pixels, quality):
    return cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], -1)


def tiles(view, share):
    across = round(320 * (1 - share))
    return [
        view_of(saved(view.pixels[y : y + 320, x : x + 320], 85)) for y, x in ((0, 0), (3, across))
    ]


def copy(view):
    small = cv2.resize(np.rot90(view.pixels), None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA)
    return view_of(saved((255 * (small / 255) ** 0.8).astype(np.uint8), 60))


def warped(view):
    grey = view.to_grey()
    matrix = cv2.getRotationMatrix2D(
        grey.shape[::-1] * RNG.uniform(0.4, 0.6, 2), RNG.uniform(0, 360), RNG.uniform(1.3, 2)
    )
    return view_of(cv2.warpAffine(grey, matrix, (646, 484), borderMode=cv2.BORDER_REFLECT))


def through_one_bad_camera(views):
    """Out of focus, and with one vignette, dust, sensor pattern, caption and JPEG grid."""
    y, x = np.mgrid[-1:1:484j, -1:1:646j]
    gain = (1 - 0.3 * (x * x + y * y)) * (1 + 0.04 * RNG.standard_normal(x.shape))
    gain *= 1 + 0.02 * RNG.standard_normal(646)
    for speck in RNG.integers(0, (646, 484), (60, 2)).tolist():
        cv2.circle(gain, speck, int(RNG.integers(2, 7)), 0.3, cv2.FILLED)
    for view in views:
        pixels = (cv2.GaussianBlur(view.to_grey(), (0, 0), 2) * gain).clip(0, 255).astype(np.uint8)
        cv2.putText(pixels, "|--- 500 um ---|", (300, 460), cv2.FONT_HERSHEY_SIMPLEX, 1, 255, 2)
        yield view_of(saved(pixels, 30))


def planted(folder, fields, gulf):
    """Each kind of case: the rock that each of its pairs shows, and the two views."""
    table = pd.read_csv(folder / "pre-salt/pairs.csv").drop_duplicates(["specimen", "light"])
    paths = {
        "pre-salt": [
            [folder / "pre-salt/images" / p for p in t.path]
            for _, t in table.groupby("specimen")
            if len(t) == 2
        ],
        "minerals": [
            [p, p.with_name(p.name.replace("ppl", "xpl"))]
            for p in sorted(folder.glob("minerals/images/*ppl.jpg"))
        ],
    }
    cases = {}
    for name, pairs in paths.items():
        views = [(str(pair[0]), [read(path) for path in pair]) for pair in pairs]
        cases[name] = views
        cases[f"{name}, moved"] = [(rock, moved(*map(mirrored, pair))) for rock, pair in views]
    for at, share in enumerate((0.75, 0.5, 0.25)):
        cases[f"{share:.0%} overlap"] = [(rock, tiles(v, share)) for rock, v in fields[at::8]]
    cases["crop"] = [(rock, [v, cut(v, np.s_[101:343, 55:378])]) for rock, v in fields[3::8]]
    cases["copy"] = [(rock, [v, copy(v)]) for rock, v in gulf[::16]]
    return {
        name: [(rock, [take_fingerprint(view) for view in pair]) for rock, pair in pairs]
        for name, pairs in cases.items()
    }


def search(title, cases, others=()):
    """`others` and the pairs in `cases` come with their rock. Joining two rocks is wrong."""
    views = [(rock, each) for pairs in cases.values() for rock, pair in pairs for each in pair]
    views += others
    order = RNG.permutation(len(views))
    members = [Identity("", "", False, ("",), (str(at),), (views[at][1],)) for at in order]
    start = time.process_time()
    copies, overlaps = find_likeness(members)
    seconds = time.process_time() - start
    wrong = sum(views[order[a]][0] != views[order[b]][0] for a, b in copies + overlaps)
    groups = find_components(len(views), copies + overlaps)[np.argsort(order)]
    names = [name for name, pairs in cases.items() for _ in pairs]
    found = Counter(name for at, name in enumerate(names) if groups[2 * at] == groups[2 * at + 1])
    print(f"{title}: {len(views)} views, {seconds:.1f} s, {wrong} wrong joins", flush=True)
    for name, pairs in cases.items():
        print(f"    {name}: {found[name]} of {len(pairs)}")


def search_as_a_model(cases):
    """One of each pair is in a model, which keeps it thinned, and the other is new."""
    for name, pairs in cases.items():
        views = [thin_fingerprint(pair[0]) for _, pair in pairs] + [pair[1] for _, pair in pairs]
        members = [Identity("", "", False, ("",), (str(at),), (v,)) for at, v in enumerate(views)]
        found = {pair for kind in find_likeness(members, len(pairs)) for pair in kind}
        count = sum((at, at + len(pairs)) in found for at in range(len(pairs)))
        print(f"By a model, {name}: {count} of {len(pairs)}")


def main(sizes):
    folder, sheet = sycamore()
    fields = [(row.specimen, read(folder / row.path)) for row in pd.read_csv(sheet).itertuples()]
    gulf = [(str(path), read(path)) for path in sorted(folder.parent.glob("gulf/*/*.jpg"))]
    cases = planted(folder.parent, fields, gulf)
    for name, pairs in cases.items():
        search("Alone", {name: pairs})
    search_as_a_model(cases)
    rocks, views = zip(*fields, strict=True)
    spoilt = list(zip(rocks, through_one_bad_camera(views), strict=True))
    for title, some in ("sycamore", fields), ("gulf", gulf), ("One bad camera", spoilt):
        search(title, {}, [(rock, take_fingerprint(view)) for rock, view in some])
    count = 2 * sum(map(len, cases.values()))
    filling = [
        (r, take_fingerprint(warped(v)))
        for r, v in islice(cycle(gulf + fields), max(*sizes, count) - count)
    ]
    for size in sizes:
        search("Together", cases, filling[: max(0, size - count)])


if __name__ == "__main__":
    main([int(each) for each in sys.argv[1:]] or [800, 2000, 8000, 20000])
