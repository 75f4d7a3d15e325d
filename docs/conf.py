"""How Sphinx builds these pages into a site: `./run sphinx-build -W docs build/site`."""

from bayes_unfold import __version__

project, release = "bayes_unfold", __version__
author = "The bayes_unfold developers"
copyright = f"2027, {author}"

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_title = project

# Dollar signs and heading anchors work as they do on GitHub, so the pages read the same in both places.
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4

default_role = "literal"  # docstrings mark code with single backticks
autodoc_default_options = {"members": True, "imported-members": True}
autodoc_typehints = "none"  # the docstrings give the types, in words
napoleon_use_ivar = True
napoleon_use_rtype = False
suppress_warnings = ["ref.python"]  # a word in a type, such as "classes" in a shape, may name several attributes
