"""A bundle as one file: a zip of a JSON manifest and safetensors. `models/README.md` gives the format."""

import hashlib
import json
import os
import re
import secrets
import zipfile
import zlib
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, Field, ValidationError, field_validator

from oddwatch.errors import ModelError
from oddwatch.scoring.bundle import Bundle, Calibration, Detector
from oddwatch.scoring.grid import MAX_SIDE_PX
from oddwatch.scoring.presets import CUES, Preset
from oddwatch.types import Arrays, Size

SUFFIX = ".oddwatch"
FORMAT_VERSION = 2
MAX_BYTES = 1 << 30
"""Unpacked. The largest YOLO takes a quarter of this."""
MANIFEST = "manifest.json"

_Side = Annotated[int, Field(ge=16, le=MAX_SIDE_PX)]
_Rate = Annotated[float, Field(gt=0, le=1000)]


class _Preset(BaseModel):
    """The parts of a preset that affect a score, so that a bundle outlives changes to the presets."""

    name: str
    cues: list[str] = Field(min_length=1)
    track_hz: _Rate
    objects_hz: _Rate
    confidence: Annotated[float, Field(gt=0, lt=1)] | None
    classes: tuple[str, ...]
    still_objects: bool
    autoencoder: Annotated[str, Field(pattern="^(compact|paper)$")]
    patch_px: _Side
    dynamic_range: Annotated[float, Field(gt=0, le=1000)]
    psnr_peak: Literal["white", "patch"]
    components: Annotated[int, Field(ge=1, le=1000)]


class _Detector(BaseModel):
    architecture: dict[str, Any]
    class_names: tuple[str, ...]
    ranges: dict[str, tuple[Annotated[float, Field(le=0)], Annotated[float, Field(gt=0)]]]

    @field_validator("architecture")
    @classmethod
    def _names_no_code(cls, architecture: dict[str, Any]) -> dict[str, Any]:
        """Ultralytics evaluates the activation, and calls whatever the layers name."""
        layers = [layer[2] for part in ("backbone", "head") for layer in architecture[part]]
        activation = architecture.get("activation") or "nn.SiLU()"
        if not re.fullmatch(r"(torch\.)?nn\.[A-Z]\w*\([\d.]*\)", activation) or not all(
            re.fullmatch(r"((torch\.)?nn\.)?([A-Z]\w*|v10Detect)", layer) for layer in layers
        ):
            raise ValueError("it names something that is not a layer")
        return architecture


class _Version(BaseModel):
    format_version: int


class _Manifest(_Version):
    preset: _Preset
    size: tuple[_Side, _Side]
    rate_hz: _Rate
    detector: _Detector | None
    calibration: Calibration
    training: dict[str, Any]
    sha256: dict[str, str]


def write(bundle: Bundle, path: Path) -> None:
    """Write the whole file beside its place and rename it there, so that no reader sees half of one."""
    if bundle.size is None:
        raise ModelError("scoring with no model has nothing to save; train a model first")
    parts = {"gmm_dae": bundle.gmm_dae, "sample": bundle.sample}
    parts |= {f"cues/{name}": tally for name, tally in bundle.tallies.items()}
    parts |= {"detector": bundle.detector.weights} if bundle.detector else {}
    members = {
        f"{name}.safetensors": safetensors.numpy.save(
            {key: np.asarray(a, order="C") for key, a in arrays.items()}
        )
        for name, arrays in parts.items()
    }
    preset = {field.name: getattr(bundle.preset, field.name) for field in fields(Preset)}
    manifest = _Manifest(
        format_version=FORMAT_VERSION,
        preset=_Preset.model_validate(preset | {"cues": [cue.name for cue in bundle.preset.cues]}),
        size=bundle.size,
        rate_hz=bundle.rate_hz,
        detector=_Detector.model_validate(bundle.detector, from_attributes=True) if bundle.detector else None,
        calibration=bundle.calibration,
        training=dict(bundle.training),
        sha256={name: hashlib.sha256(data).hexdigest() for name, data in members.items()},
    )
    staged = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with staged.open("wb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                for name, data in {MANIFEST: manifest.model_dump_json(indent=1).encode(), **members}.items():
                    # A bare ZipInfo has a fixed date, so the same training gives the same bytes.
                    archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 1)
            file.flush()
            os.fsync(file.fileno())
        staged.replace(path)
    except OSError as error:
        raise ModelError(f"{path}: the bundle can't be written: {error.strerror}") from error
    finally:
        if staged.exists():
            staged.unlink()


def read(path: Path) -> Bundle:
    try:
        with zipfile.ZipFile(path) as archive:
            return _unpacked(archive)
    except OSError as error:
        problem = f"the bundle can't be read: {error.strerror or error}"
    except (zipfile.BadZipFile, zlib.error, EOFError):
        problem = "not a whole bundle: it is half-written, damaged or another kind of file; copy it again"
    except ValidationError as error:
        first = error.errors()[0]
        problem = f'the bundle\'s manifest is damaged at "{".".join(map(str, first["loc"]))}": {first["msg"]}'
    except ModelError as error:
        problem = str(error)
    except (LookupError, ValueError, TypeError, RuntimeError, safetensors.SafetensorError) as error:
        problem = f"the bundle is damaged ({error}); copy or train it again"
    raise ModelError(f"{path}: {problem}")


def _migrated(text: bytes) -> _Manifest:
    found = _Version.model_validate_json(text).format_version
    if not 1 <= found <= FORMAT_VERSION:
        raise ModelError(
            f"the bundle has format {found}, and this release reads up to {FORMAT_VERSION}; upgrade oddwatch"
        )
    stored = json.loads(text)
    if found == 1:  # Its networks and calibration were fitted with these, so it keeps them.
        stored["preset"] |= {"dynamic_range": 24, "psnr_peak": "patch"}
        stored["detector"] = stored["detector"] and stored["detector"] | {"ranges": {}}
    return _Manifest.model_validate(stored)


def _unpacked(archive: zipfile.ZipFile) -> Bundle:
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise ModelError(f"the bundle unpacks to more than the limit of {MAX_BYTES >> 20} MB")
    manifest = _migrated(archive.read(MANIFEST))
    if unknown := [name for name in manifest.preset.cues if name not in CUES]:
        raise ModelError(
            f'the bundle uses the cue "{unknown[0]}", which this release lacks; upgrade oddwatch'
        )
    scales = [manifest.calibration.scales[name] for name in manifest.preset.cues]
    if not all(
        0 < value < np.inf for value in (manifest.calibration.threshold, *(each.spread for each in scales))
    ):
        raise ValueError("its calibration is not positive")

    def arrays(part: str) -> Arrays:
        name = f"{part}.safetensors"
        data = archive.read(name)
        if hashlib.sha256(data).hexdigest() != manifest.sha256[name]:
            raise ValueError(f"{name} does not match its checksum")
        return safetensors.numpy.load(data)

    detector, size = manifest.detector, Size(*manifest.size)
    bundle = Bundle(
        Preset(
            cues=tuple(CUES[name] for name in manifest.preset.cues),
            **manifest.preset.model_dump(exclude={"cues"}),
        ),
        size,
        manifest.rate_hz,
        Detector(weights=arrays("detector"), **detector.model_dump()) if detector else None,
        arrays("gmm_dae"),
        {name: arrays(f"cues/{name}") for name in manifest.preset.cues},
        manifest.calibration,
        arrays("sample"),
        manifest.training,
    )
    # A tally that doesn't fit its cue fails here, and not on a camera.
    for cue in bundle.preset.cues:
        for name, empty in cue.tally([], bundle.scene(size)).items():
            if bundle.tallies[cue.name][name].shape != empty.shape:
                raise ValueError(f'the cue "{cue.name}" does not fit the working size')
    return bundle
