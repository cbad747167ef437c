"""A report as its tests read it, and small inputs for one."""

import base64
import io
import re
from html.parser import HTMLParser

import cv2
import numpy as np
import pandas as pd
from PIL import Image


class Page(HTMLParser):
    def __init__(self, folder, name="report.html"):
        super().__init__()
        self.source = (folder / name).read_text(encoding="utf-8")
        self.tags, self._texts = [], []
        self.feed(self.source)
        self.text = " ".join("".join(self._texts).split())
        self.cards = re.findall(r"<article.*?</article>", self.source, re.DOTALL)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self._texts.append(data * (self.lasttag != "style"))

    def pictures(self, alt):
        sources = (own["src"] for tag, own in self.tags if tag == "img" and own["alt"] == alt)
        return [Image.open(io.BytesIO(base64.b64decode(each.split(",")[1]))) for each in sources]


def grains(size, seed, shape=(96, 128)):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=shape), (0, 0), size)
    return (128 + 60 * np.tanh(2 * noise / noise.std())).astype(np.uint8)


def sheet_of(sections, **columns):
    folders = sorted(sections.glob("*/*"))
    paths = [folder.relative_to(sections).as_posix() for folder in folders]
    return pd.DataFrame({"path": paths, "label": [f.parent.name for f in folders]} | columns)
