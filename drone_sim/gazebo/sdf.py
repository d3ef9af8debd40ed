"""Fills the SDF templates. Whatever goes into one is escaped."""

from typing import Any
from xml.etree.ElementTree import Element, fromstring

import jinja2

from drone_sim.gazebo.sidecar import records

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("drone_sim.gazebo"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)
_TEMPLATES.globals |= {name: value for name, value in vars(records).items() if name.isupper()}


def element(template: str, **values: Any) -> Element:
    return fromstring(_TEMPLATES.get_template(template).render(values).strip())
