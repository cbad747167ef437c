"""Pages of thumbnails, on which a user checks what will be analysed."""

from collections.abc import Mapping
from pathlib import Path

from PIL import Image

from microfacies.outputs.drawing import Captioned, draw_grid, write_png
from microfacies.runtime.writing import remove
from microfacies.views.preview import THUMBNAIL

_COLUMNS, _ROWS = 6, 8


class ContactSheet:
    """Writes `contact-sheet.png`, `contact-sheet-2.png` and so on, each as it fills."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._waiting: list[Captioned] = []
        self.pages: list[str] = []

    def add(self, thumbnails: Mapping[str, Image.Image], name: str, detail: str) -> None:
        for caption, picture in thumbnails.items():
            self._waiting.append((picture, name, ", ".join(filter(None, (caption, detail)))))
            if len(self._waiting) == _COLUMNS * _ROWS:
                self._write_page()

    def finish(self) -> None:
        """Write the last page, and remove those left over from a longer run."""
        if self._waiting:
            self._write_page()
        number = len(self.pages) + 1
        while (stale := self._folder / _name_page(number)).exists():
            remove(stale)
            number += 1

    def _write_page(self) -> None:
        self.pages.append(_name_page(len(self.pages) + 1))
        write_png(draw_grid(self._waiting, THUMBNAIL, _COLUMNS), self._folder / self.pages[-1])
        self._waiting = []


def _name_page(number: int) -> str:
    return "contact-sheet.png" if number == 1 else f"contact-sheet-{number}.png"
