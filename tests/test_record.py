import json
import math
import os
import pickle

import numpy as np
import pytest

from microfacies.record import Note, Run


def test_a_record_comes_back_from_json_with_codes_nan_and_any_file_name():
    name = os.fsdecode(b"caf\xe9.jpg")
    run = Run(
        notes=["Plain.", Note("Drawn.", "synthetic")],
        failed={name: f"{name} is blank."},
        metrics={"texture": {"r2": np.float64("nan")}},
    )
    stored = run.to_dict()
    assert [type(note) for note in stored["notes"]] == [str, str]
    assert stored["note_codes"] == [None, "synthetic"]
    again = Run.from_dict(json.loads(json.dumps(stored)))
    assert again.failed == run.failed
    assert math.isnan(again.metrics["texture"]["r2"])
    for each in (again, pickle.loads(pickle.dumps(again))):
        assert each.find_notes("synthetic") == ["Drawn."]
        assert each.omit_notes("synthetic") == ["Plain."]


def test_a_value_of_the_wrong_type_is_refused_by_name():
    with pytest.raises(ValueError, match=r"target\.log"):
        Run.from_dict(Run().to_dict() | {"target": {"name": "k", "task": "number", "log": "yes"}})
