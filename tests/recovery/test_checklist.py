"""The plan in the app."""

from driving import using
from support import as_json
from test_planning import lose


async def test_each_command_is_whole_on_80_columns_and_y_copies_it():
    steps = as_json("steps", "--demo")["steps"]
    async with using("--demo") as user:
        await user.press("d")
        for number, step in enumerate(steps, 1):
            await user.press("j")
            assert f"[ ] {number}. " in user.cursor_line
            assert (
                "\n".join(f"    {line}" for line in step["command"].split("\n")).strip()
                in user.screen
            )
            await user.press("y")
            assert user.app.clipboard == (step["command"] or step["text"])


async def test_a_question_is_answered_there_and_ticks_and_answers_are_saved(cluster, tmp_path):
    lose(cluster, "bc", {"a": (2, 40)})
    saved = tmp_path / "night.etcdtui"
    async with using(*cluster.files()) as user:
        await user.press("d", "j")
        assert "Are b and c gone for good" in user.cursor_line
        await user.answer("enter", "b c")
        await user.press("j")
        assert "What runs this etcd?" in user.cursor_line
        await user.answer("enter", "mesos")
        assert "the platform is one of" in user.screen
        await user.press("j")
        await user.answer("enter", "systemd")
        assert "Go on from a" in user.screen and "You said: gone for good: b, c" in user.screen
        await user.press("j", "j", "j", "space", "space")
        assert "Plan: 2 of " in user.screen and "[ ] 3. " in user.cursor_line
        await user.answer("I", str(saved))
    async with using(saved) as user:
        await user.press("d")
        assert "Go on from a" in user.screen and "Plan: 2 of " in user.screen
    assert as_json("steps", saved)["summary"] == "There is no quorum. Go on from a."
