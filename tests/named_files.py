"""File names by a lab's pattern, with the specimens that they truly show."""

from itertools import product


def collection(pattern, specimens=12, fields=4):
    """Names, labels and true specimens. Three classes come from two wells, over two days."""
    names, labels, truth = [], [], []
    for n, f in product(range(1, specimens + 1), range(1, fields + 1)):
        values = {"n": n, "f": f, "w": 1 + n % 2, "d": 14 + n % 2, "e": 14 + f % 2}
        values |= {"i": len(names) + 1, "m": ("2.5X", "10X")[f % 2], "a": "abcd"[f - 1]}
        labels.append(f"class{n % 3}")
        names.append(f"{labels[-1]}/{pattern.format(**values)}.jpg")
        truth.append(n)
    return names, labels, truth


def same_partition(one, other):
    return len(set(one)) == len(set(other)) == len(set(zip(one, other, strict=True)))
