"""Applying CSS, so that an element's attributes are all that need be read."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from xml.etree.ElementTree import Element

import tinycss2
from tinycss2 import color4

from sketchexplain.common.errors import BadSketch
from sketchexplain.readers.svg.parsing import Document

MAX_STYLE_CHARACTERS = 500_000
MAX_MATCHES = 2_000_000  # selectors that name no class or id, times elements

INHERITED = (
    "color", "fill", "fill-opacity", "fill-rule", "font-size", "stroke", "stroke-opacity", "stroke-width", "visibility",
)  # fmt: skip
_PROPERTIES = {
    *INHERITED, "background", "background-color", "clip-path", "clip-rule", "display", "mask", "opacity", "overflow",
    "stop-color", "stroke-linecap", "stroke-linejoin", "transform", "transform-origin", "vector-effect",
}  # fmt: skip
_VARIABLE = re.compile(r"var\(\s*(--[\w-]+)\s*(?:,((?:[^()]|\([^()]*\))*))?\)")
_EMBEDDED_FILE = re.compile(r"""url\(["']?data:[^)]*\)""")
_LONGEST_VALUE = 1000

Declaration = tuple[str, str, bool]  # property, value, and whether it is !important
Rgba = tuple[float, float, float, float]


def apply_styles(document: Document) -> None:
    """Write what the style sheets and `style` attributes say of each element into its attributes."""
    from_sheets, waiting = _matches(document), [(document.root, dict[str, str]())]
    while waiting:
        element, variables = waiting.pop()
        declared = [*from_sheets.get(element, ()), *_declarations(element.attrib.pop("style", ""))]
        values = {name: value for name, value, _ in sorted(declared, key=lambda declaration: declaration[2])}
        if own_variables := {name: value for name, value in values.items() if name.startswith("--")}:
            variables = variables | {name: _substituted(value, variables) for name, value in own_variables.items()}
        for name in _PROPERTIES & (values.keys() | element.keys()):
            element.set(name, _substituted(values.get(name) or element.get(name, ""), variables).strip())
        waiting += [(child, variables) for child in element]


@lru_cache(1024)
def colour_of(value: str) -> Rgba | None:
    """Red, green, blue and alpha from 0 to 1, or None if the value is no colour."""
    colour = color4.parse_color(value) if len(value) < _LONGEST_VALUE else None
    if colour is None or isinstance(colour, str):
        return None
    try:
        red, green, blue = (channel or 0 for channel in colour.to("srgb").coordinates)
    except NotImplementedError:  # Lab and its kin; their first coordinate is lightness
        red = green = blue = (colour.coordinates[0] or 0) / (1 if colour.space.startswith("ok") else 100)
    return red, green, blue, colour.alpha


def _matches(document: Document) -> dict[Element, list[Declaration]]:
    """What the style sheets declare for each element, the weakest rule first."""
    text = _EMBEDDED_FILE.sub("none", "\n".join("".join(sheet.itertext()) for sheet in document.root.iter("style")))
    if not text.strip():
        return {}
    import cssselect2

    if len(text) > MAX_STYLE_CHARACTERS:
        raise BadSketch(f"{document.name}: its style sheets are past the limit of {MAX_STYLE_CHARACTERS:,} characters")
    matcher, general = cssselect2.Matcher(), 0
    for rule in _rules_for_screens(text):
        try:
            selectors = cssselect2.compile_selector_list(rule.prelude)
        except cssselect2.SelectorError:
            continue  # as a browser does
        declarations = _declarations(tinycss2.serialize(rule.content))
        for selector in selectors:
            if selector.pseudo_element is None:
                matcher.add_selector(selector, declarations)
                general += selector.id is None and selector.class_name is None
    if general * sum(1 for _ in document.root.iter()) > MAX_MATCHES:
        raise BadSketch(f"{document.name}: its selectors times its elements are past the limit of {MAX_MATCHES:,}")
    wrappers = cssselect2.ElementWrapper.from_xml_root(document.root).iter_subtree()
    return {each.etree_element: [one for *_, rule in matcher.match(each) for one in rule] for each in wrappers}


def _rules_for_screens(sheet: Any) -> Iterator[Any]:
    for rule in tinycss2.parse_stylesheet(sheet, skip_comments=True, skip_whitespace=True):
        is_media = rule.type == "at-rule" and rule.lower_at_keyword == "media"
        if rule.type == "qualified-rule":
            yield rule
        elif is_media and tinycss2.serialize(rule.prelude).strip() in ("all", "screen"):
            yield from _rules_for_screens(rule.content or "")


@lru_cache(1024)
def _declarations(text: str) -> tuple[Declaration, ...]:
    return tuple(
        (each.name if each.name.startswith("--") else each.lower_name, tinycss2.serialize(each.value), each.important)
        for each in tinycss2.parse_blocks_contents(text[:MAX_STYLE_CHARACTERS], skip_comments=True)
        if each.type == "declaration"
    )


def _substituted(value: str, variables: dict[str, str]) -> str:
    """With each `var(--name, fallback)` replaced."""
    if "var(" not in value:
        return value
    return _VARIABLE.sub(lambda use: variables.get(use[1], use[2] or "")[:_LONGEST_VALUE], value[:_LONGEST_VALUE])
