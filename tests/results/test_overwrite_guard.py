from microfacies.results.overwrite_guard import choose_own_path, write_own


def test_only_our_own_unedited_file_is_replaced(tmp_path):
    def write(text):
        with write_own(tmp_path, path := choose_own_path(tmp_path, "labels.csv")) as partial:
            partial.write_text(text)
        return path.name

    (tmp_path / "labels.csv").write_text("theirs")
    assert [write("one"), write("two")] == ["labels-2.csv"] * 2
    (tmp_path / "labels-2.csv").write_text("edited")
    assert write("three") == "labels-3.csv"
    texts = sorted(path.read_text() for path in tmp_path.glob("*.csv"))
    assert texts == ["edited", "theirs", "three"]
