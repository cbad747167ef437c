"""Pages of thumbnails, with the analysed region drawn on each."""

from pathlib import Path

from PIL import Image, ImageDraw

from microfacies.outputs.fonts import font
from microfacies.runtime.atomic import remove, replacing
from microfacies.views.preview import THUMBNAIL, Thumbnail

_COLUMNS, _ROWS = 6, 8
_GAP, _CAPTION = 10, 36
_ORANGE = (230, 159, 0)


class ContactSheet:
    """Writes `contact-sheet.png`, `contact-sheet-2.png` and so on, each as it fills."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._font = font(12)
        self._tiles: list[tuple[Thumbnail, str, str]] = []
        self.pages: list[str] = []

    def add(self, thumbnails: list[Thumbnail], name: str, detail: str) -> None:
        for thumbnail in thumbnails:
            self._tiles.append(
                (thumbnail, name, ", ".join(filter(None, (thumbnail.caption, detail))))
            )
            if len(self._tiles) == _COLUMNS * _ROWS:
                self._write()

    def finish(self) -> None:
        """Write the last page, and remove those left over from a longer run."""
        if self._tiles:
            self._write()
        number = len(self.pages) + 1
        while (stale := self._folder / _page_name(number)).exists():
            remove(stale)
            number += 1

    def _write(self) -> None:
        across = THUMBNAIL + _GAP
        down = max(len(tile.pixels) for tile, _, _ in self._tiles) + _CAPTION + _GAP
        rows = -(-len(self._tiles) // _COLUMNS)
        size = (min(len(self._tiles), _COLUMNS) * across + _GAP, rows * down + _GAP)
        page = Image.new("RGB", size, "white")
        draw = ImageDraw.Draw(page)
        for at, (thumbnail, *lines) in enumerate(self._tiles):
            left, top = _GAP + at % _COLUMNS * across, _GAP + at // _COLUMNS * down
            page.paste(Image.fromarray(thumbnail.pixels), (left, top))
            x, y, width, height = thumbnail.box
            corners = (
                left + x,
                top + y,
                left + x + max(width - 1, 0),
                top + y + max(height - 1, 0),
            )
            draw.rectangle(corners, outline=_ORANGE, width=2)
            for number, line in enumerate(lines):
                place = (left, top + len(thumbnail.pixels) + 3 + 16 * number)
                draw.text(place, self._fitted(line), "dimgray" if number else "black", self._font)
        self.pages.append(_page_name(len(self.pages) + 1))
        with replacing(self._folder / self.pages[-1]) as partial:
            page.save(partial, "PNG", compress_level=1)
        self._tiles = []

    def _fitted(self, text: str) -> str:
        """The end of `text` that fits a tile."""
        text = " ".join(text.split())[-80:]
        while self._font.getlength(text) > THUMBNAIL:
            text = "..." + text.removeprefix("...")[2:]
        return text


def _page_name(number: int) -> str:
    return "contact-sheet.png" if number == 1 else f"contact-sheet-{number}.png"
