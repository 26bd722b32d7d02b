import os
import select
import signal

import pytest

import perftap


def test_a_command_takes_an_environment_a_folder_and_files(tmp_path):
    with open(tmp_path / "out", "w") as out:
        script = 'echo "$WORD"; pwd -P'
        environment = {"WORD": "héllo", "PATH": os.defpath}
        command = perftap.Command(["sh", "-c", script], env=environment, cwd=tmp_path, stdout=out)
    assert command.wait() == 0
    assert (tmp_path / "out").read_text() == f"héllo\n{tmp_path.resolve()}\n"


def test_runtimes_are_asked_through_the_environment():
    script = 'test "$PYTHONPERFSUPPORT $WORD" = "1 kept"'
    assert (
        perftap.Command(["/bin/sh", "-c", script], env={"WORD": "kept"}, runtimes=True).wait() == 0
    )


def test_a_command_does_not_ignore_sigpipe_as_python_does():
    assert perftap.Command(["sh", "-c", "kill -PIPE $$"]).wait() == -signal.SIGPIPE


def test_a_wait_times_out_and_the_descriptor_tells_of_the_end():
    with perftap.Command(["sleep", "60"]) as command:
        with pytest.raises(TimeoutError):
            command.wait(0.01)
        assert select.select([command], [], [], 0)[0] == []
        os.kill(command.pid, signal.SIGTERM)
        assert select.select([command], [], [], 60)[0] == [command]
        assert command.wait() == -signal.SIGTERM


def test_a_command_that_cannot_run_says_why():
    with pytest.raises(perftap.Error, match="PATH"):
        perftap.Command(["no-such-program"]).wait()
    with pytest.raises(TypeError, match="list"):
        perftap.Command("ls -l")
