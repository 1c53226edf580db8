import pytest

from console.config.secrets import SecretRef, hand_over, mask
from console.errors import InputError
from console.files import write_private


@pytest.mark.parametrize(
    "saved", [b"s3cret==:x", b"s3cret==:x\r\n", "s3cret==:x\n".encode("utf-16")]
)
def test_a_secret_file_reads_however_it_was_saved(tmp_path, saved):
    write_private(tmp_path / "token", saved)
    secret = SecretRef("token", file=str(tmp_path / "token")).read()
    assert secret.reveal() == "s3cret==:x"
    assert f"{secret} {secret!r}" == "******** ********"
    assert mask("sent s3cret==:x twice") == "sent ******** twice"


@pytest.mark.parametrize("mode", [0o640, 0o604, 0o620])
def test_a_file_open_to_others_is_refused(tmp_path, mode):
    write_private(tmp_path / "token", b"value")
    (tmp_path / "token").chmod(mode)
    with pytest.raises(InputError, match="chmod 600"):
        SecretRef("token", file=str(tmp_path / "token")).read()


def test_a_command_gives_the_secret_and_its_failure_shows_no_output():
    assert SecretRef("token", command="echo from-vault").read().reveal() == "from-vault"
    with pytest.raises(InputError, match="token_command exited with 4") as error:
        SecretRef("token", command="echo leaked; echo leaked >&2; exit 4").read()
    assert "leaked" not in str(error.value)


def test_a_variable_can_be_handed_over_and_taken_back():
    reference = SecretRef("token", env="TABOPS_TEST_UNSET")
    undo = hand_over({"TABOPS_TEST_UNSET": "handed-over"})
    assert reference.read().reveal() == "handed-over"
    undo()
    with pytest.raises(InputError, match="not set in the engine"):
        reference.read()


@pytest.mark.parametrize("start", ["BM", "MZ", "ID3", "PAR1"])
def test_a_secret_may_start_like_a_binary_format(tmp_path, start):
    write_private(tmp_path / "token", f"{start}s3cret==:x".encode())
    assert SecretRef("token", file=str(tmp_path / "token")).read().reveal() == f"{start}s3cret==:x"
