from microfacies.outputs.report import words
from microfacies.record import Run


def test_paths_are_cut_from_messages():
    run = Run(data="/home/me/My rocks")
    text = 'No "/home/me/My rocks/a.jpg" or /srv/lab/b.jpg or C:\\lab\\c.jpg in W/P/x'
    assert words.hide_paths(text, run) == 'No "My rocks/a.jpg" or …/b.jpg or …/c.jpg in W/P/x'
