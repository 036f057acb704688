import json
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

import oddwatch
from oddwatch.errors import ModelError
from oddwatch.store import bundles


def rewritten(source, target, **changes):
    """A copy of a bundle with some members passed through a function, which gets the manifest as a dict."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            data, change = old.read(name), changes.get(name.split(".")[0])
            if change and name == bundles.MANIFEST:
                change(manifest := json.loads(data))
                data = json.dumps(manifest)
            elif change:
                data = change(data)
            new.writestr(name, data)
    return target


def test_a_bundle_is_a_manifest_and_safetensors_and_survives_a_round_trip(ped2_bundle, tmp_path):
    bundles.write(bundles.read(ped2_bundle), tmp_path / "copy")

    assert (tmp_path / "copy").read_bytes() == ped2_bundle.read_bytes()
    assert [path.name for path in tmp_path.iterdir()] == ["copy"]
    names = zipfile.ZipFile(ped2_bundle).namelist()
    assert [name for name in names if not name.endswith(".safetensors")] == ["manifest.json"]


@given(share=st.floats(0, 0.999))
def test_a_half_written_bundle_is_refused(plaza_bundle, tmp_path_factory, share):
    data, path = plaza_bundle.read_bytes(), tmp_path_factory.getbasetemp() / "cut.oddwatch"
    path.write_bytes(data[: int(share * len(data))])
    with pytest.raises(ModelError, match="half-written"):
        bundles.read(path)


def test_changed_weights_fail_their_checksum(plaza_bundle, tmp_path):
    path = rewritten(plaza_bundle, tmp_path / "b", gmm_dae=lambda data: data[:-4] + b"\x00\x00\x80\x7f")
    with pytest.raises(ModelError, match=r"gmm_dae\.safetensors does not match its checksum"):
        bundles.read(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: manifest.update(format_version=3), "format 3.*upgrade"),
        (lambda manifest: manifest["preset"]["cues"].append("smell"), '"smell".*upgrade'),
        (lambda manifest: manifest.update(size=[100_000, 10]), 'damaged at "size.0"'),
        (lambda manifest: manifest.update(size=[64, 64]), "damaged"),
        (lambda manifest: manifest["calibration"].update(threshold=0), "calibration"),
        (lambda manifest: manifest["detector"]["architecture"].update(activation="exit()"), "not a layer"),
        (lambda manifest: manifest["detector"]["architecture"].update(nc=3), "can't be built"),
    ],
)
def test_a_manifest_that_makes_no_sense_is_refused_with_its_reason(ped2_bundle, tmp_path, change, message):
    with pytest.raises(ModelError, match=message):
        oddwatch.load(rewritten(ped2_bundle, tmp_path / "b", manifest=change))
