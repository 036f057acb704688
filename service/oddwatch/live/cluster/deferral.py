"""Models on a cluster's head, which hands most of them on and never runs them."""

from functools import cache
from pathlib import Path

from oddwatch.errors import ModelError
from oddwatch.jobs.model import Model
from oddwatch.jobs.runtimes import runtime_for
from oddwatch.scoring.networks.runner import Compiled, Network
from oddwatch.store import bundles


class _Deferring:
    def __init__(self, device: str) -> None:
        self._runtime = runtime_for(device)
        self.batch_frames, self.on_gpu = self._runtime.batch_frames, self._runtime.on_gpu

    def compile(self, network: Network) -> dict[tuple[int, ...], Compiled]:
        @cache
        def compiled() -> dict[tuple[int, ...], Compiled]:
            try:
                return self._runtime.compile(network)
            except Exception as error:  # Weights that don't fit their architecture fail in every way.
                raise ModelError("the bundle's networks can't be built; train it again") from error

        def deferred(shape: tuple[int, ...]) -> Compiled:
            return lambda batch: compiled()[shape](batch)

        return {shape: deferred(shape) for shape in network.shapes}


def load_uncompiled(bundle: Path, *, device: str) -> Model:
    """Its networks are compiled if an upload, a file or a webcam ever needs them here."""
    return Model(bundles.read(bundle), _Deferring(device))
