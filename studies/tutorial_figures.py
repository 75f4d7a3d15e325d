"""Draw the tutorials' figures by running their own code: `./run python -m studies.tutorial_figures`.

Each image in a tutorial is the last figure that the code above it drew. Run this from the top folder.
"""

import re
from pathlib import Path

from matplotlib import pyplot

from bayes_unfold.plots.canvas import save

DOCS = Path(__file__).parent.parent / "docs"
CODE_OR_IMAGE = re.compile(r"^```python\n(?P<code>.*?)^```|^!\[[^]]*\]\((?P<image>[^)]+)\)", re.MULTILINE | re.DOTALL)
DOTS_PER_INCH = 110
"""Wide enough for a page of the manual, in a small file."""


def draw_figures(page: Path) -> None:
    names: dict[str, object] = {}
    for part in CODE_OR_IMAGE.finditer(page.read_text(encoding="utf-8")):
        if part["code"]:
            exec(compile(part["code"], page.name, "exec"), names)
        else:
            save(pyplot.gcf(), DOCS / part["image"])
            pyplot.close("all")


if __name__ == "__main__":
    pyplot.switch_backend("agg")
    pyplot.rcParams["savefig.dpi"] = DOTS_PER_INCH
    for tutorial in sorted(DOCS.glob("tutorial_*.md")):
        draw_figures(tutorial)
