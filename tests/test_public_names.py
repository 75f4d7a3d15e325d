"""Every public name explains itself: its parameters, its result and an example, with real types."""

import inspect
import re

import pytest

import bayes_unfold as bu

PUBLIC = {name: getattr(bu, name) for name in bu.__all__ if name not in ("plots", "__version__")}
PUBLIC |= {name: getattr(bu.plots, name) for name in bu.plots.__all__}
CLASSES = {name: value for name, value in PUBLIC.items() if inspect.isclass(value)}
FUNCTIONS = {name: value for name, value in PUBLIC.items() if name not in CLASSES}


def documented_methods(root_page):
    """The methods that the API page names."""
    named = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]*)`", root_page))))
    for class_name, cls in CLASSES.items():
        for name in named & vars(cls).keys():
            if callable(method := getattr(cls, name)) and name != "to_dict":
                yield f"{class_name}.{name}", method


def faults(function):
    text, signature = inspect.getdoc(function) or "", inspect.signature(function)
    parameters = {name: parameter for name, parameter in signature.parameters.items() if name != "self"}
    described = re.findall(r"\w+", " ".join(re.findall(r"^(\w[\w, ]*?)(?: :.*)?$", text, re.M)))
    found = [f"{name} is not described" for name in parameters if name not in described]
    found += [f"{name} is typed Any" for name, p in parameters.items() if re.search(r"\bAny\b", str(p.annotation))]
    if signature.return_annotation is not None and "Returns\n-------" not in text:
        found.append("no Returns section")
    if ">>>" not in text:
        found.append("no example")
    return found


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_is_described(name):
    assert faults(FUNCTIONS[name]) == []


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_and_its_methods_are_described(name, root):
    assert ">>>" in CLASSES[name].__doc__
    methods = dict(documented_methods((root / "docs" / "api.md").read_text(encoding="utf-8")))
    found = {key: faults(method) for key, method in methods.items() if key.startswith(f"{name}.")}
    assert {key: value for key, value in found.items() if value} == {}
