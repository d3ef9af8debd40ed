"""Reads SDF, and fills our templates of it. Whatever goes into one is escaped."""

from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import jinja2

from drone_sim.gazebo.sidecar import records

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("drone_sim.gazebo"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)
_TEMPLATES.globals |= {name: value for name, value in vars(records).items() if name.isupper()}


def parse(text: str) -> Element:
    """Without XML's namespaces: SDF uses prefixes, such as gz:, that it never declares."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    parser.Parse(text.strip(), True)
    return builder.close()


def element(template: str, **values: Any) -> Element:
    return parse(_TEMPLATES.get_template(template).render(values))
