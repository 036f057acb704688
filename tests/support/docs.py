"""The examples in the manual, so that tests run the very text that readers copy."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def example(page, language, containing=""):
    blocks = re.findall(rf"(?s)```{language}\n(.*?)```", (DOCS / page).read_text())
    (block,) = [block for block in blocks if containing in block]
    return block
