"""Find the images or scans under a folder, and the ones that a typed path means."""

import difflib
import os
import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from pathlib import Path, PurePosixPath, PureWindowsPath

from natsort import natsorted

from microfacies.catalog.objectives import find_objectives
from microfacies.catalog.specimen import Kind, Source, spelling_key
from microfacies.catalog.unused_files import WRONG_KIND, explain_unread, is_unread_format
from microfacies.errors import UnreadableError, join_names
from microfacies.readers.ct.find import find_scans
from microfacies.readers.images import IMAGE_SUFFIXES, is_litter

_MOST_HINTS = 200
_EXPORTED = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff")
_NO_HINT = "Correct the path or delete the row."
_STRAY = "Move it out of this folder, or add `_preview` to its name."


class UnreadFileError(UnreadableError):
    """A sheet names a file that cannot be used, or a folder that holds only such files."""

    def __init__(self, name: str, problem: str, meant: str) -> None:
        super().__init__(f"{name}: {problem}")
        #: The true names of that file, and of what the sheet names.
        self.names = {name, meant}


@dataclass(frozen=True)
class Listing:
    """The images or scans under a folder, and the files that are left out."""

    root: Path
    #: The user's folder. It is the root, unless it is itself a scan and so needs a name.
    folder: Path
    kind: Kind
    sources: list[Source]
    #: The files that need no answer, each with the reason.
    skipped: list[tuple[str, str]]
    #: The pictures and scans that cannot be used, each with the cause and the remedy.
    unread: dict[str, str] = field(default_factory=dict)
    #: Counts the typed paths that named nothing.
    _faults: Iterator[int] = field(default_factory=count)

    def match(self, typed: str) -> tuple[str, list[Source]]:
        """The true name of the file or folder that a sheet calls `typed`, and its sources.

        Letter case, backslashes, a missing extension and missing leading folders are forgiven
        where they leave one candidate. So are a full path from another computer, and the zeros
        that a spreadsheet drops from a name that is a number.
        """
        path = PurePosixPath(typed.strip('"').replace("\\", "/"))
        known = self._by_name.get(str(path), [])
        if self.kind == "ct" and all(source.name != str(path) for source in known):
            # One slice of a series is a scan too, and a data file finds its header. A skipped
            # folder holds a scan that gave way to its copy in another format.
            is_skipped = not known and str(path) in self._skipped_folders
            is_scan = is_skipped or os.path.isfile(self.folder / path)  # noqa: PTH113
            if is_scan and (found := list_data(self.folder / path, "ct", self.root).sources):
                return found[0].name, found
        if known:
            return str(path), known
        elsewhere = path.is_absolute() or ".." in path.parts or bool(PureWindowsPath(typed).drive)
        if elsewhere:
            if os.path.exists(self.folder / path):  # noqa: PTH110 - never raises on a typed name
                other = list_data(self.folder / path, self.kind, self.root)
                self.unread.update(other.unread)
                if other.sources:
                    return _name_under(self.folder / path, self.root), other.sources
                for name, problem in other.unread.items():
                    raise UnreadFileError(name, problem, _name_under(self.folder / path, self.root))
            tails = _list_tails(path.parts)
        else:
            inside = path.parts[1:] if path.parts[:1] == (self.root.name,) else ()
            tails = [str(path), "/".join(inside)]
        for tail in tails:
            key = spelling_key(tail)
            if key not in self._by_spelling and re.fullmatch(r"\d+([.,]\d+)?", key):
                # A spreadsheet drops zeros and adds none: plug 1.10 is not the file 1.1.
                key = key.replace(",", ".") if re.search(r"[.,]\d*0$", key) else _strip_zeros(key)
            names = self._by_spelling.get(key, [])
            if elsewhere:  # D:/Well2/1.png is not Well1/1.png, so no folder may be left off.
                names = [name for name in names if name.count("/") == tail.count("/")]
            if self.kind != "ct" and len(set(map(strip_suffix, names))) == 1:
                # An export wins over its original.
                names = [name for name in names if name.lower().endswith(_EXPORTED)] or names
            if len(names) == 1:
                return names[0], self._by_name[names[0]]
            if names:
                raise UnreadableError(
                    f'"{typed}" could be any of {join_names(names)}. Give the whole path under '
                    f"{self.root.name}/, with its extension."
                )
        for key in (spelling_key(str(path)), spelling_key(path.name) * elsewhere):
            if key in self._unread_by_spelling:
                name, meant = self._unread_by_spelling[key]
                raise UnreadFileError(name, self.unread[name], meant)
        raise UnreadableError(
            f'no file or folder "{typed}" under {self.root.name}/. {self._suggest_name(path)}'
        )

    def has(self, typed: str) -> bool:
        """Whether `typed` means one file or folder."""
        try:
            return bool(typed.strip("./\\ ")) and bool(self.match(typed))
        except UnreadableError as error:
            return isinstance(error, UnreadFileError)

    def _suggest_name(self, path: PurePosixPath) -> str:
        # Only the first faults get one, and only neighbours in sorted order are compared, or a
        # sheet of wrong paths would take hours.
        if next(self._faults) >= _MOST_HINTS:
            return _NO_HINT
        key = spelling_key(str(path))[:300]
        at = bisect(self._spellings, key)
        near = difflib.get_close_matches(key, self._spellings[max(0, at - 100) : at + 100], 1, 0.7)
        return f'The nearest name is "{self._by_spelling[near[0]][0]}".' if near else _NO_HINT

    @cached_property
    def _skipped_folders(self) -> set[str]:
        return {name.rpartition("/")[0] for name, _ in self.skipped}

    @cached_property
    def _unread_by_spelling(self) -> dict[str, tuple[str, str]]:
        """An unread file, and itself or its folder, by each end of the path of the latter."""
        return {
            key: (name, meant)
            for name in reversed(self.unread)
            for meant in (name.rpartition("/")[0], name)
            for tail in _list_tails(spelling_key(meant).split("/"))
            for key in (tail, strip_suffix(tail))
            if key
        }

    @cached_property
    def _spellings(self) -> list[str]:
        return sorted(self._by_spelling)

    @cached_property
    def _by_name(self) -> dict[str, list[Source]]:
        """Sources by their own names, by their folders, and by the `_Rec` folder of a scan."""
        names: defaultdict[str, dict[str, Source]] = defaultdict(dict)
        for source in self.sources:
            own = [source.name]
            if self.kind == "ct":
                own += [_name_under(file.parent, self.root) for file in source.files[:1]]
            for name in own:
                while name:
                    names[name][source.name] = source
                    name = name.rpartition("/")[0]
        return {name: list(sources.values()) for name, sources in names.items()}

    @cached_property
    def _by_spelling(self) -> dict[str, list[str]]:
        whole: defaultdict[str, list[str]] = defaultdict(list)
        shortened: defaultdict[str, list[str]] = defaultdict(list)
        meant: set[tuple[str, tuple[str, ...]]] = set()
        for name, sources in self._by_name.items():
            parts = spelling_key(name).split("/")
            whole["/".join(parts)].append(name)
            inside = tuple(source.name for source in sources)
            for tail in _list_tails(parts):
                bare = strip_suffix(tail)
                for key in (tail, bare, _strip_zeros(bare)):
                    # `P1/` and `P1/P1.tif` are two names for one thing, not two candidates.
                    if (key, inside) not in meant:
                        meant.add((key, inside))
                        shortened[key].append(name)
        return shortened | whole


def _list_tails(parts: Sequence[str]) -> list[str]:
    """A path, then the same without its first folder, and so on."""
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _strip_zeros(name: str) -> str:
    """A key that 007 shares with 7, and 3012.50 with 3012,5. Any other name is its own key."""
    number = re.fullmatch(r"(\d+)(?:[.,](\d+))?", name)
    # No name has two slashes in a row, so the true name of a file wins over this.
    return f"//{number[1].lstrip('0')}.{(number[2] or '').rstrip('0')}" if number else name


def strip_suffix(name: str) -> str:
    """`name` less its file extension. The end of a depth such as "3012.45" is not one."""
    base, _, suffix = name.removesuffix(".gz").rpartition(".")
    is_suffix = base and suffix.isalnum() and suffix[0].isalpha() and len(suffix) <= 4
    return base if is_suffix else name


def list_data(data: Path, kind: Kind, root: Path | None = None) -> Listing:
    """List the file or folder `data`, in natural order, with names relative to `root`."""
    folder = data if data.is_dir() else data.parent
    root = root or folder
    if kind == "ct":
        found = find_scans(data)
        if any(scan.path == root for scan in found.scans):
            root = root.parent
        sources = [Source(_name_under(scan.path, root), scan) for scan in found.scans]
        skipped, strays = dict(found.skipped), set(found.strays)
        problems = {path: f"{why}. {_STRAY}" for path, why in skipped.items() if path in strays}
    else:
        images, skipped, problems = {}, {}, {}
        for path in _walk(data, problems) if data.is_dir() else [data]:
            if path.suffix.lower() in IMAGE_SUFFIXES or (
                path == data and not is_unread_format(path)
            ):
                images[_name_under(path, root)] = path
            else:
                skipped[path] = "not a picture that is read"
        powers = find_objectives(images)
        sources = [Source(n, images[n], objective=powers.get(n)) for n in natsorted(images)]

    read = {strip_suffix(source.name) for source in sources} if skipped else set()
    for path in skipped:
        if path in problems or not (problem := explain_unread(path, kind == "ct")):
            continue
        if problem != WRONG_KIND and _name_under(path.with_suffix(""), root) in read:
            skipped[path] = "its namesake in another format is used"
        else:
            problems[path] = problem
    unread = {_name_under(path, root): problems[path] for path in natsorted(problems, str)}
    others = [
        (_name_under(path, root), why) for path, why in skipped.items() if path not in problems
    ]
    return Listing(root, folder, kind, sources, others, unread)


def _walk(folder: Path, problems: dict[Path, str]) -> list[Path]:
    """The files under `folder`. A folder that cannot be listed goes into `problems`."""

    def note_refusal(error: OSError) -> None:
        cause = f"cannot be listed ({error.strerror}). Check its permissions."
        problems[Path(error.filename)] = cause

    files = []
    for parent, folders, names in os.walk(folder, onerror=note_refusal, followlinks=True):
        here = Path(parent)
        above = {path.resolve() for path in (here, *here.parents)} if folders else set()
        # A link back to a folder above would never end.
        folders[:] = [f for f in folders if not is_litter(f) and (here / f).resolve() not in above]
        files += [here / name for name in sorted(names) if not is_litter(name)]
    return files


def _name_under(path: Path, root: Path) -> str:
    try:
        return os.path.relpath(path, root).replace(os.sep, "/")
    except ValueError:  # On Windows, no relative path leads to another drive.
        return path.as_posix()
