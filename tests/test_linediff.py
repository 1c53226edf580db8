from console.linediff import changed_lines


def test_only_the_changed_words_are_marked():
    gone, come = changed_lines("SUM([a]) / 2", "SUM([a]) / 30")

    assert (gone.mark, [gone.text[a:b] for a, b in gone.spans]) == ("-", ["2"])
    assert (come.mark, [come.text[a:b] for a, b in come.spans]) == ("+", ["30"])


def test_distant_changes_leave_out_what_lies_between():
    before = "\n".join("abcdefghij")
    marks = [
        line.mark for line in changed_lines(before, before.replace("a", "x").replace("j", "y"))
    ]

    assert marks == ["-", "+", " ", " ", "...", " ", " ", "-", "+"]


def test_an_absent_side_is_all_added_or_all_removed():
    assert [line[:2] for line in changed_lines(None, "a\r\nb")] == [("+", "a"), ("+", "b")]
    assert list(changed_lines(None, None)) == []
