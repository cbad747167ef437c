"""What the PDF log says, as a PDF reader finds it."""

import pypdf
from reading_reports import sheet_of
from reviewing import decide

import microfacies


def read_overview(path, page):
    """Each text on a page, with how far across the page and how far up it starts."""
    found = []

    def keep(text, matrix, *_):
        found.append((text.strip(), matrix[4], matrix[5]))

    pypdf.PdfReader(path).pages[page].extract_text(visitor_text=keep)
    return found


def list_classes(texts):
    """Those that have a column, and so a specimen in this well."""
    return [text for text, _, _ in texts if text.endswith("stone")]


def test_the_pdf_has_each_well_with_its_depths_its_classes_and_a_correction(
    sections, model_path, tmp_path
):
    sheet = sheet_of(sections, specimen=list("abcdefghijkl"), well=["A-1"] * 8 + ["B-2"] * 4)
    sheet["depth (m)"] = [3000 + 0.5 * at for at in range(12)]
    sheet.drop(columns="label").to_csv(labels := tmp_path / "sheet.csv", index=False)
    out, pdf = tmp_path / "out", tmp_path / "log.pdf"
    microfacies.predict(model_path, sections, out, labels=labels, report=False)
    microfacies.export(out, pdf)
    first, second = (read_overview(pdf, page) for page in range(2))
    heights = {text: y for text, _, y in first}
    assert {"A-1", "8 specimens, 3000 to 3003.5 m", "Mudstone (code 1)"} <= heights.keys()
    assert {"B-2", "4 specimens, 3004 to 3005.5 m"} <= {text for text, _, _ in second}
    for name, depth in (("a", "3000"), ("c", "3001"), ("g", "3003")):
        assert abs(heights[name] - heights[depth]) < 2
    assert (list_classes(first), list_classes(second)) == (
        ["Mudstone", "Grainstone"],
        ["Wackestone"],
    )

    decide(out, "l", "Boundstone")
    code = microfacies.export(out, pdf).attrs["legend"]["Boundstone"]
    first, second = (read_overview(pdf, page) for page in range(2))
    assert list_classes(first) == ["Mudstone", "Grainstone"]
    assert list_classes(second) == ["Wackestone", "Boundstone"]
    assert f"Boundstone (code {code})" in {text for text, _, _ in second}
