"""The report's pictures, as data URLs."""

import base64
import io
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.manifold import TSNE
from sklearn.metrics import roc_curve

from oddwatch.jobs.evaluation.runs import ScoredClip
from oddwatch.jobs.evaluation.specimens import Label, Specimen
from oddwatch.jobs.plots import ALERT, FAINT, INK, LABEL, SCORE, Timeline, tidy
from oddwatch.types import Floats, Image
from oddwatch.video.writing import encode_jpeg

LABEL_COLOURS: Mapping[Label, str] = {
    "normal": "#9db4cc",
    "in a labelled frame": "#e0a21b",
    "on a labelled region": ALERT,
}
PERPLEXITY = 30


def timeline(clip: ScoredClip) -> str:
    figure, axes = _figure(4.4, 1.45)
    for start_s, end_s in clip.events:
        axes.axvspan(start_s, end_s, color=LABEL, alpha=0.7, linewidth=0, zorder=0)
    line = Timeline()
    for result in clip.results:
        line.add(result)
    line.draw(axes)
    axes.xaxis.set_major_formatter("{x:g} s")
    axes.locator_params("x", nbins=6)
    return _svg(figure)


def roc(truth: NDArray[np.bool_], causal: Floats, centred: Floats) -> str:
    figure, axes = _figure(4.4, 3.7)
    axes.plot([0, 1], [0, 1], color=FAINT, linewidth=1)
    for name, scores, colour, dashes in (("Causal", causal, SCORE, "-"), ("Centred", centred, INK, ":")):
        false_rate, true_rate, _ = roc_curve(truth, scores)
        axes.plot(false_rate, true_rate, dashes, color=colour, linewidth=1.6, label=name)
    axes.set_xlabel("Share of normal frames flagged", color=INK)
    axes.set_ylabel("Share of abnormal frames flagged", color=INK)
    axes.legend(frameon=False, loc="lower right", labelcolor=INK)
    tidy(axes)
    return _svg(figure)


def latent_map(specimens: Sequence[Specimen], stream: int, seed: int) -> str:
    """Needs more specimens than `PERPLEXITY`."""
    latents = np.array([specimen.latents[stream] for specimen in specimens])
    points = TSNE(perplexity=PERPLEXITY, init="random", max_iter=500, random_state=seed).fit_transform(
        latents
    )
    figure, axes = _figure(4.4, 3.5)
    for label, colour in LABEL_COLOURS.items():
        x, y = points[[specimen.label == label for specimen in specimens]].T
        axes.scatter(x, y, s=12, c=colour, linewidths=0)
    axes.set_axis_off()
    return _svg(figure)


def patch_square(specimen: Specimen) -> str:
    """Appearance above motion, each with its reconstruction on the right."""
    tiles = np.stack([specimen.patches, specimen.reconstructions], axis=1).clip(0, 1)
    framed = np.pad(tiles, ((0, 0), (0, 0), (0, 1), (0, 1)), constant_values=1)
    square = np.vstack([np.hstack(list(pair)) for pair in framed])[:-1, :-1]
    return jpeg((255 * square).round().astype(np.uint8))


def jpeg(image: Image) -> str:
    return _data_url("image/jpeg", encode_jpeg(image))


def _figure(width_in: float, height_in: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width_in, height_in), layout="constrained")
    return figure, figure.subplots()


def _svg(figure: Figure) -> str:
    file = io.BytesIO()
    figure.savefig(file, format="svg", transparent=True)
    return _data_url("image/svg+xml", file.getvalue())


def _data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
