import hashlib
import stat
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from angus_oct import ScanInfo, read_scan, write_scan
from angus_oct.io.identity import protected_key, same_patient, seal, unseal
from tests.io.samples import INFO, as_scan, bscans

OLD_KEY = f"key-{hashlib.sha256(b'1234567^').hexdigest()[:16]}"


@pytest.fixture
def move_to(tmp_path, monkeypatch):
    return lambda computer: monkeypatch.setenv("ANGUS_SECRET_FILE", str(tmp_path / computer / "secret"))


def key_in(path, patient_id):
    write_scan(path, as_scan(bscans(), replace(INFO, patient_key=patient_id)))
    return ScanInfo.of(read_scan(path)).patient_key


def test_a_key_depends_on_a_secret_that_only_its_owner_can_read(tmp_path, move_to):
    keys = []
    for computer in ("here", "there"):
        move_to(computer)
        keys.append(key_in(tmp_path / "scan.dcm", "1234567"))
    assert len({key[-16:] for key in (*keys, OLD_KEY)}) == 3
    assert same_patient(*keys) is None
    assert stat.S_IMODE((tmp_path / "here/secret").stat().st_mode) == 0o600


def test_keys_tell_patients_apart_also_against_those_of_version_0_1(tmp_path):
    first, second = (key_in(tmp_path / "scan.dcm", number) for number in ("1234567", "1234568"))
    assert [same_patient(first, key) for key in (OLD_KEY, first, second, None)] == [True, True, False, None]
    assert key_in(tmp_path / "old.nii", OLD_KEY) == key_in(tmp_path / "ours.dcm", first) == first


@pytest.mark.parametrize("stand_in", ["ANONYMOUS", "Anonymized", "0000000", "xxx"])
def test_an_anonymisers_stand_in_is_nobody(tmp_path, stand_in):
    assert key_in(tmp_path / "scan.dcm", stand_in) is None


def test_without_a_place_for_the_secret_keys_are_still_protected(tmp_path, move_to, caplog):
    (tmp_path / "file").touch()
    move_to("file")
    assert protected_key(OLD_KEY) == protected_key(OLD_KEY) != OLD_KEY
    assert "cannot be kept" in caplog.text


@given(st.text())
def test_a_sealed_text_comes_back(text):
    assert unseal(seal(text)) == text


def test_a_seal_opens_only_with_its_secret(move_to):
    sealed = seal("/data/Smith/scan.dcm")
    move_to("there")
    assert unseal(sealed) is None
