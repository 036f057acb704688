"""The detector's weights: a file that the user names, or the official ones, fetched once and checked."""

import hashlib
import http.client
import os
import urllib.request
from dataclasses import replace
from pathlib import Path

import platformdirs

from oddwatch.errors import ModelError
from oddwatch.scoring.bundle import Detector

OFFICIAL_URL = "https://github.com/ultralytics/assets/releases/download/v8.3.0/yolo11n.pt"
OFFICIAL_SHA256 = "0ebbc80d4a7680d14987a577cd21342b65ecfd94632bd9a8da63ae6417644ee1"
OFFICIAL_BYTES = 5_613_764
TIMEOUT_S = 20


class WeightsUnreachableError(ModelError):
    """The official weights can't be downloaded or kept."""


def official_weights() -> Path:
    path = platformdirs.user_cache_path("oddwatch") / "yolo11n.pt"
    if path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == OFFICIAL_SHA256:
        return path
    way_out = "name a file of weights with --weights, or use --preset lite"
    try:
        with urllib.request.urlopen(OFFICIAL_URL, timeout=TIMEOUT_S) as reply:
            data = reply.read(OFFICIAL_BYTES + 1)
    except (OSError, http.client.HTTPException) as error:
        cause = getattr(error, "reason", error)
        raise WeightsUnreachableError(
            f"the detector's weights can't be downloaded ({cause}); {way_out}"
        ) from error
    if hashlib.sha256(data).hexdigest() != OFFICIAL_SHA256:
        raise ModelError(f"the download of {OFFICIAL_URL} does not match its checksum; try again, {way_out}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        staged = path.with_suffix(f".{os.getpid()}")
        staged.write_bytes(data)
        return staged.replace(path)
    except OSError as error:
        raise WeightsUnreachableError(
            f"{path}: the detector's weights can't be saved: {error.strerror}; {way_out}"
        ) from error


def read_detector(path: Path) -> Detector:
    # Ultralytics would download a missing file whose name it knows, with no checksum.
    if not path.is_file():
        raise ModelError(f"{path}: no such file of detector weights")
    from oddwatch.scoring.networks.yolo import load_checkpoint, measure_ranges

    try:
        network = load_checkpoint(path.resolve())[0]
        weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
        # Checkpoints hold half precision, which Ultralytics widens on loading.
        narrow = {
            name: array.astype("float16") for name, array in weights.items() if array.dtype == "float32"
        }
        weights |= {name: array for name, array in narrow.items() if (array == weights[name]).all()}
        architecture = {key: value for key, value in network.yaml.items() if key != "yaml_file"}
        detector = Detector(architecture, tuple(network.names.values()), weights)
        return replace(detector, ranges=measure_ranges(detector))
    except Exception as error:  # Unpickling and building fail in every way.
        raise ModelError(f"{path}: not the .pt weights of an Ultralytics YOLO detector") from error
